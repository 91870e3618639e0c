// Runs sakur4d, once for each call, so that there is no server to start or to stop.
import { execFile } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, resolve } from "node:path";

/**
 * Returns a variable, or nothing if it is blank.
 * @param {string} name
 */
export const variable = (name) => process.env[name]?.trim() || undefined;

/** @param {string} path */
export const expand = (path) => path.replace(/^~(?=$|[/\\])/, homedir);

/**
 * Returns the session of a host's chats in a folder.
 * @param {string} host
 * @param {string} folder
 */
export const sessionOf = (host, folder) =>
  variable("SAKUR4_SESSION") ?? `${host}-${[...basename(resolve(folder))].slice(0, 48).join("")}`;

/** The sakur4d that placed this file, which need not be on PATH. */
function installer() {
  const note = new URL("sakur4d.path", import.meta.url);
  const path = existsSync(note) ? readFileSync(note, "utf8") : "";
  return existsSync(path) ? path : undefined;
}

const meta = {
  "io.modelcontextprotocol/protocolVersion": "2026-07-28",
  "io.modelcontextprotocol/clientCapabilities": {},
};

export class Daemon {
  /** @param {{bin?: string, flags?: string[], cwd?: string, signal?: AbortSignal, timeout?: number}} options */
  constructor({ bin, flags = [], ...options }) {
    this.bin = expand(bin ?? variable("SAKUR4_BIN") ?? installer() ?? "sakur4d");
    this.flags = flags;
    this.options = options;
  }

  /**
   * Runs a command and returns what it printed.
   * @param {string[]} args
   * @returns {Promise<string>}
   */
  run(args, input = "") {
    return new Promise((done, fail) => {
      const options = { ...this.options, maxBuffer: Infinity };
      const child = execFile(this.bin, [...this.flags, ...args], options, (error, stdout, stderr) => {
        if (!error) done(stdout);
        else if (error.code === "ENOENT")
          fail(new Error(`${this.bin} was not found: set SAKUR4_BIN to sakur4d's path`));
        else if (error.killed) fail(new Error("sakur4d did not answer in time"));
        else fail(new Error(stderr.trim().replace(/^sakur4d: /, "") || error.message));
      });
      child.stdin?.on("error", () => {}); // its exit status says why it stopped reading
      child.stdin?.end(input);
    });
  }

  /**
   * Calls an MCP tool and returns its result.
   * @template [Result=Record<string, unknown>]
   * @param {string} name
   * @param {object} args
   * @returns {Promise<Result>}
   */
  async call(name, args = {}) {
    const request = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: args, _meta: meta } };
    // A host may have cut a text in the middle of a character.
    const line = JSON.stringify(request, (_, value) => (typeof value === "string" ? value.toWellFormed() : value));
    const { result, error } = JSON.parse(await this.run(["serve", "--transport", "stdio", "--no-dream"], `${line}\n`));
    if (error || result.isError) throw new Error(error?.message ?? result.content[0].text);
    return result.structuredContent;
  }
}

/**
 * Returns a tool's result as text for a model or a person.
 * @param {Record<string, unknown>} result
 */
export function render(result) {
  if (typeof result.rendered === "string" && result.rendered) return result.rendered.trimEnd();
  return Object.entries(result)
    .filter(([, value]) => value !== null && value !== "")
    .map(([key, value]) => `${key}: ${typeof value === "object" ? JSON.stringify(value) : value}`)
    .join("\n");
}
