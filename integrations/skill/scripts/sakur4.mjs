#!/usr/bin/env node
// The skill's commands. Each names one tool or one command of sakur4d, which checks the values.
import { readFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { Daemon, expand, render, sessionOf } from "./daemon.mjs";

/**
 * @typedef {object} Command
 * @property {string} [tool] the MCP tool, or else
 * @property {string} [cli] the subcommand
 * @property {string[]} flags as "flag" or "flag:its name in sakur4d". The first may be given without its name.
 * @property {boolean} [inSession] whether it works in this folder's session, unless told another
 */

const counts = ["prompt", "completion", "total", "cache-read", "cache-write", "reasoning"];

/** @type {Record<string, Command>} */
const commands = {
  doctor: { cli: "doctor", flags: [] },
  commit: {
    tool: "memory.commit_episode",
    flags: ["content", "role", "tool:tool_name", "file:file_path", "corrects"],
    inSession: true,
  },
  pin: { tool: "memory.pin", flags: ["content", "kind"] },
  unpin: { tool: "memory.unpin", flags: ["anchor-id"] },
  anchors: { cli: "anchors", flags: [], inSession: true },
  recall: { tool: "memory.recall", flags: ["query", "k", "file:file_path", "include-folded"] },
  receipt: { tool: "context.receipt", flags: ["assemble"], inSession: true },
  usage: {
    tool: "context.record_usage",
    flags: [...counts.map((count) => `${count}-tokens`), "provider", "model"],
    inSession: true,
  },
  fold: { tool: "memory.fold", flags: ["description", "goal"], inSession: true },
  unfold: { tool: "memory.unfold", flags: ["fold-id", "summary:result_summary"] },
  "recall-fold": { tool: "memory.recall_fold", flags: ["fold-id"] },
  index: { cli: "index", flags: ["root:", "full"] },
  map: { cli: "repo-map", flags: ["focus", "budget", "names"] },
  symbol: { cli: "symbol", flags: ["name:"] },
  impact: { cli: "impact", flags: ["name:", "depth"] },
  staleness: { cli: "staleness", flags: ["limit"] },
  dream: { cli: "dream", flags: ["force"] },
};

const common = ["json", "session", "db", "bin", "help"];
const switches = ["json", "help", "include-folded", "assemble", "full", "names", "force"];

/** @typedef {Record<string, string | boolean | undefined>} Values */

/** @param {string} flag */
const nameOf = (flag) => flag.replace(/:.*/, "");

/** @param {string[]} flags */
const list = (flags) => flags.map((flag) => `--${nameOf(flag)}`).join(" ");

const help = `Usage: sakur4.mjs COMMAND [FLAGS]

${Object.entries(commands)
  .map(([name, { flags }]) => `  ${name.padEnd(12)}${list(flags)}`.trimEnd())
  .join("\n")}

Every command takes ${list(common)}.`;

/** @returns {{command?: Command, values: Values}} */
function parse() {
  const all = [...common, ...Object.values(commands).flatMap(({ flags }) => flags.map(nameOf))];
  /** @type {Record<string, {type: "boolean" | "string"}>} */
  const options = Object.fromEntries(
    all.map((flag) => [flag, { type: switches.includes(flag) ? "boolean" : "string" }]),
  );
  // Strict parsing would refuse a text that starts with a dash, such as a list or a diff.
  const { values, positionals } = parseArgs({ options, strict: false });
  const [name, ...words] = positionals;
  if (name === undefined || name === "help" || values.help) return { values };
  const command = Object.hasOwn(commands, name) ? commands[name] : undefined;
  if (!command) throw new Error(`unknown command "${name}"\n${help}`);
  const own = command.flags.map(nameOf);
  for (const [flag, value] of Object.entries(values)) {
    if (![...own, ...common].includes(flag))
      throw new Error(`${name} takes ${list([...own, ...common])}, not --${flag}`);
    if (typeof value !== options[flag]?.type) throw new Error(`--${flag} takes ${value === true ? "a" : "no"} value`);
  }
  if (words.length > 0) {
    if (!own[0] || own[0] in values) throw new Error(`unexpected "${words[0]}": quote a text that has spaces`);
    values[own[0]] = words.join(" ");
  }
  return { command, values };
}

/**
 * @param {Command} command
 * @param {Values} values
 */
function toolArguments({ tool, flags, inSession }, values) {
  if (tool === "memory.commit_episode") {
    values.role ??= (values.tool ?? values.file) ? "tool" : "user";
    if (typeof values.file === "string") values.content ??= readFileSync(expand(values.file), "utf8");
    else if (values.content === "-") values.content = readFileSync(0, "utf8");
  }
  const takesSession = inSession || tool === "memory.pin" || tool === "memory.recall";
  const args = flags.map((flag) => [flag.split(":")[1] ?? flag.replaceAll("-", "_"), values[nameOf(flag)]]);
  return { ...Object.fromEntries(args), session_id: takesSession ? values.session : undefined };
}

/**
 * @param {Command} command
 * @param {Values} values
 */
function commandLine({ flags, inSession }, values) {
  const given = [...flags, "json"].filter((flag) => nameOf(flag) in values);
  const [named, positional] = [given.filter((flag) => !flag.endsWith(":")), given.find((flag) => flag.endsWith(":"))];
  return [
    ...named.map((flag) => `--${flag}=${values[flag]}`),
    ...(inSession ? ["--project=.", `--session=${values.session}`] : []),
    ...(positional ? ["--", String(values[nameOf(positional)])] : []),
  ];
}

async function main() {
  const { command, values } = parse();
  if (!command) return help;
  if (command.inSession) values.session ??= sessionOf("skill", ".");
  const daemon = new Daemon({ bin: values.bin?.toString(), flags: values.db ? [`--db=${values.db}`] : [] });
  if (command.cli) return (await daemon.run([command.cli, ...commandLine(command, values)])).trimEnd();
  const result = await daemon.call(String(command.tool), toolArguments(command, values)).finally(() => daemon.close());
  // Recorded text must not drive a terminal.
  return values.json ? JSON.stringify(result, null, 2) : render(result).replace(/[^\P{Cc}\n\t]/gu, "");
}

try {
  console.log(await main());
} catch (error) {
  console.error(`sakur4: ${Error.isError(error) ? error.message : error}`);
  process.exitCode = 1;
}
