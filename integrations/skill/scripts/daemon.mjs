// Runs sakur4d as a child process, so that the user has no server to start.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, resolve } from "node:path";
import { text } from "node:stream/consumers";

/**
 * @typedef {object} Connection
 * @property {import("node:child_process").ChildProcessWithoutNullStreams} child
 * @property {PromiseWithResolvers<string>[]} waiting
 */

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
  /** @type {Connection | undefined} */
  #connection;

  /** @param {{bin?: string, flags?: string[], cwd?: string, timeout?: number}} options timeout is for tools, in ms */
  constructor({ bin, flags = [], cwd, timeout }) {
    this.bin = expand(bin ?? variable("SAKUR4_BIN") ?? installer() ?? "sakur4d");
    this.flags = flags;
    this.cwd = cwd;
    this.timeout = timeout;
  }

  /**
   * Starts sakur4d. The promise settles when it has ended, and says why if it failed.
   * @param {string[]} args
   */
  #start(args) {
    const child = spawn(this.bin, [...this.flags, ...args], { cwd: this.cwd });
    child.stdin.on("error", () => {}); // its exit status says why it stopped reading
    const ended = Promise.all([once(child, "close"), text(child.stderr)]).then(
      ([[status], said]) => {
        if (status !== 0) throw new Error(said.trim().replace(/^sakur4d: /, "") || "sakur4d was stopped");
      },
      (error) => {
        throw new Error(`${this.bin} could not be run (${error.code}): set SAKUR4_BIN to sakur4d's path`);
      },
    );
    return { child, ended };
  }

  /**
   * Runs a command and returns what it printed.
   * @param {string[]} args
   */
  async run(args) {
    const { child, ended } = this.#start(args);
    child.stdin.end();
    const [printed] = await Promise.all([text(child.stdout).catch(() => ""), ended]);
    return printed;
  }

  #connect() {
    const { child, ended } = this.#start(["serve", "--transport", "stdio", "--no-dream"]);
    /** @type {Connection} */
    const connection = { child, waiting: [] };
    // It answers in order, a line each. node:readline would also end a line at U+2028, which JSON may hold.
    let line = "";
    child.stdout.setEncoding("utf8").on("data", (/** @type {string} */ chunk) => {
      for (const [i, part] of chunk.split("\n").entries()) {
        if (i > 0) connection.waiting.shift()?.resolve(line);
        line = i > 0 ? part : line + part;
      }
    });
    ended
      .then(
        () => new Error("sakur4d ended without an answer"),
        (error) => error,
      )
      .then((error) => {
        if (this.#connection === connection) this.#connection = undefined;
        for (const call of connection.waiting) call.reject(error);
      });
    return connection;
  }

  /**
   * Calls an MCP tool and returns its result. The server starts with the first call, and again if it has ended.
   * @template [Result=Record<string, unknown>]
   * @param {string} name
   * @param {object} args
   * @returns {Promise<Result>}
   */
  async call(name, args = {}) {
    this.#connection ??= this.#connect();
    const { child, waiting } = this.#connection;
    const params = { name, arguments: args, _meta: meta };
    const request = { jsonrpc: "2.0", id: randomUUID(), method: "tools/call", params };
    /** @type {PromiseWithResolvers<string>} */
    const answer = Promise.withResolvers();
    waiting.push(answer);
    // A host may have cut a text in the middle of a character.
    child.stdin.write(
      `${JSON.stringify(request, (_, value) => (typeof value === "string" ? value.toWellFormed() : value))}\n`,
    );
    const timer = this.timeout && setTimeout(() => child.kill("SIGKILL"), this.timeout);
    const { result, error } = JSON.parse(await answer.promise.finally(() => clearTimeout(timer)));
    if (error || result.isError) throw new Error(error?.message ?? result.content[0].text);
    return result.structuredContent;
  }

  /** Lets the server end, once it has answered. */
  close() {
    this.#connection?.child.stdin.end();
    this.#connection = undefined;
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
