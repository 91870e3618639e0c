import type { ExtensionAPI } from "@oh-my-pi/pi-coding-agent";
import { Chat } from "./chat.ts";
import { type Daemon, render } from "./daemon.mjs";

const actions: Record<string, (daemon: Daemon, text: string, session: string) => Promise<string>> = {
  status: (daemon) => daemon.call("sakur4.status").then(render),
  receipt: (daemon, _, session_id) => daemon.call("context.receipt", { session_id }).then(render),
  recall: (daemon, query) => daemon.run(["recall", "--", query]),
  pin: (daemon, content) => daemon.run(["pin", "--project=.", "--", content]),
  unpin: (daemon, id) => daemon.run(["unpin", "--", id]),
  anchors: (daemon, _, session) => daemon.run(["anchors", "--project=.", `--session=${session}`]),
  index: (daemon) => daemon.run(["index"]),
  map: (daemon, budget) => daemon.run(["repo-map", ...(budget ? [`--budget=${budget}`] : [])]),
  staleness: (daemon) => daemon.run(["staleness"]),
  dream: (daemon) => daemon.run(["dream"]),
};

export function registerCommand(pi: ExtensionAPI): void {
  const names = Object.keys(actions);
  pi.registerCommand("sakur4", {
    description: `Memory and the code index: ${names.join(", ")}`,
    getArgumentCompletions: (typed) =>
      names.filter((name) => name.startsWith(typed)).map((name) => ({ value: name, label: name })),
    async handler(line, ctx) {
      const [word = ""] = line.trim().split(/\s/, 1);
      const name = word.toLowerCase() || "status";
      try {
        const action = names.includes(name) && actions[name];
        if (!action) throw new Error(`unknown action "${word}": use ${names.join(", ")}`);
        const text = line.trim().slice(word.length).trim();
        const { daemon, session } = new Chat(pi, ctx);
        ctx.ui.notify((await action(daemon, text, session)).trimEnd());
      } catch (error) {
        ctx.ui.notify(`sakur4: ${Error.isError(error) ? error.message : error}`, "error");
      }
    },
  });
}
