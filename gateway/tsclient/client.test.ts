// Drives the sakur4d on PATH with the official TypeScript client, which checks each result against its schema.
// `go test ./cmd/sakur4d -run TypeScript` runs it.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempDisposableSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { type TestContext, test } from "node:test";
import { Client, StreamableHTTPClientTransport, type Transport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const tools = `code.get_repo_map code.impact_of_change code.query_symbol context.plan_eviction context.receipt
  context.record_usage memory.commit_episode memory.fold memory.pin memory.recall memory.recall_fold memory.staleness
  memory.unfold memory.unpin sakur4.dream sakur4.status session.restore session.snapshot`.split(/\s+/);

/** Starts a command that listens, and connects to the address in its banner. */
async function overHTTP(t: TestContext, args: string[], env: Record<string, string>): Promise<Transport> {
  const child = spawn("sakur4d", args, { env, stdio: ["ignore", "inherit", "pipe"] });
  const exited = once(child, "exit");
  t.after(async () => {
    child.kill();
    assert.deepEqual(await exited, [0, null]);
  });
  for await (const line of createInterface({ input: child.stderr })) {
    const url = /mcp (?:on)? *(http:\S+)/i.exec(line)?.[1];
    if (url) return new StreamableHTTPClientTransport(new URL(url));
  }
  throw new Error(`sakur4d ${args.join(" ")} printed no address`);
}

const transports: Record<string, (t: TestContext, env: Record<string, string>) => Promise<Transport>> = {
  stdio: async (_, env) => new StdioClientTransport({ command: "sakur4d", args: ["serve"], env }),
  http: (t, env) => overHTTP(t, ["serve", "--transport", "127.0.0.1:0"], env),
  proxy: (t, env) => overHTTP(t, ["proxy", "--bind", "127.0.0.1:0"], env),
};

async function exercise(client: Client): Promise<void> {
  const call = async (name: string, args: Record<string, unknown> = {}): Promise<Record<string, unknown>> => {
    const result = await client.callTool({ name, arguments: args });
    assert.ok(!result.isError, JSON.stringify(result.content));
    const [text] = result.content;
    assert.deepEqual(JSON.parse(text?.type === "text" ? text.text : ""), result.structuredContent);
    return result.structuredContent as Record<string, unknown>;
  };
  const read = async (uri: string): Promise<string> => JSON.stringify((await client.readResource({ uri })).contents);

  const listed = (await client.listTools()).tools;
  for (const name of tools) {
    assert.equal(listed.find((tool) => tool.name === name)?.outputSchema?.type, "object", name);
  }

  const { project_id, repo_files } = await call("sakur4.status");
  assert.equal(repo_files, 1);
  const { anchor_id } = await call("memory.pin", { content: "Never push to main.", kind: "safety_constraint" });
  assert.match(await read(`sakur4://anchors/${project_id}`), /\[SAFETY CONSTRAINT\] Never push to main\./);
  await call("memory.unpin", { anchor_id });

  const { fold_id } = await call("memory.fold", { description: "find the port", goal: "a number" });
  await call("memory.commit_episode", { role: "tool", tool_name: "cat", content: '{"staging_port": 54329}' });
  await call("memory.unfold", { fold_id, result_summary: "Staging listens on 54329." });
  assert.match(JSON.stringify(await call("memory.recall_fold", { fold_id })), /staging_port/);
  assert.match(String((await call("memory.recall", { query: "staging" })).rendered), /54329/);

  assert.ok(Number((await call("context.receipt")).total_tokens) > 0);
  assert.equal((await call("context.plan_eviction", { session_id: "default" })).pressure, "relaxed");
  assert.equal((await call("context.record_usage", { prompt_tokens: 100 })).verdict, "not-reported");
  assert.equal((await call("memory.staleness")).stale, 0);
  assert.equal((await call("sakur4.dream", { force: true })).ran, true);
  assert.match(String((await call("code.get_repo_map", { token_budget: 200 })).map), /greet/);
  assert.equal((await call("code.query_symbol", { qualified_name: "greet" })).found, true);
  assert.deepEqual((await call("code.impact_of_change", { qualified_name: "greet" })).callers, []);

  const refused = await client.callTool({ name: "memory.commit_episode", arguments: { role: "robot", content: "x" } });
  assert.ok(refused.isError);
  assert.match(JSON.stringify(refused.content), /system, user, assistant/);

  const { resources } = await client.listResources();
  assert.equal(resources.length, 4);
  for (const { uri } of resources) assert.match(await read(uri), /text\/plain/);
  assert.match(JSON.stringify(await client.getPrompt({ name: "sakur4_system_preamble" })), /memory\.recall/);
}

for (const [name, open] of Object.entries(transports)) {
  for (const [revision, mode] of [
    ["2025-11-25", "legacy"],
    ["2026-07-28", "auto"],
  ] as const) {
    test(`${name}, revision ${revision}`, async (t) => {
      const home = mkdtempDisposableSync(join(tmpdir(), "sakur4-"));
      writeFileSync(join(home.path, "main.py"), "def greet(name):\n    return name\n");
      const { PATH = "", GORACE = "", SAKUR4_LLAMA_URL = "" } = process.env;
      const env = { PATH, GORACE, SAKUR4_LLAMA_URL, HOME: home.path, SAKUR4_PROJECT_ROOT: home.path };
      execFileSync("sakur4d", ["index"], { env });
      const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
      t.after(() => client.close());
      const transport = await open(t, env);
      t.after(() => home.remove());
      await client.connect(transport);
      assert.equal(client.getNegotiatedProtocolVersion(), revision);
      await exercise(client);
    });
  }
}
