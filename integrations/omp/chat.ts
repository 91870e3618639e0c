import type { ExtensionAPI, ExtensionContext, SessionEntry } from "@oh-my-pi/pi-coding-agent";
import { Daemon, sessionOf } from "./daemon.mjs";
import { ADDITION, type Recorded, recorded } from "./messages.ts";

export interface Addition {
  text: string;
  refs: string[];
}

interface Cut {
  handoff: string;
  first_kept_episode_id: string;
  summary: string;
}

/** Episode ids by entry id, for each chat. After a restart the chat is sent again, and the store knows it. */
const episodes = new Map<string, Map<string, string>>();

/** One for each project's folder. */
const daemons = new Map<string, Daemon>();

/** Characters of text in one call, which may take 16 MiB. */
const BATCH = 1 << 20;

/** Oh My Pi gives a hook 30 seconds. */
const TIMEOUT_MS = 20_000;

/** The branch that Oh My Pi is on, and its copy in the store. */
export class Chat {
  readonly daemon: Daemon;
  readonly session: string;
  readonly #pi: ExtensionAPI;
  readonly #id: string;
  readonly #entries: SessionEntry[];
  readonly #episodes: Map<string, string>;
  #head: string | undefined;

  constructor(pi: ExtensionAPI, ctx: ExtensionContext) {
    const branch = ctx.sessionManager.getBranch();
    const cleared = branch.findLastIndex((entry) => entry.type === "reset_boundary");
    this.daemon = daemons.getOrInsertComputed(ctx.cwd, (cwd) => new Daemon({ cwd, timeout: TIMEOUT_MS }));
    this.session = sessionOf("omp", ctx.cwd);
    this.#pi = pi;
    this.#id = `${ctx.sessionManager.getSessionId()} ${branch[cleared]?.id ?? ""}`;
    this.#entries = branch.slice(cleared + 1);
    this.#episodes = episodes.getOrInsert(this.#id, new Map());
  }

  #call<Result>(tool: string, args: object): Promise<Result> {
    return this.daemon.call<Result>(tool, { session_id: this.session, chat_id: this.#id, after: this.#head, ...args });
  }

  /** Stores the messages that are new. */
  async record(): Promise<void> {
    const last = this.#entries.findLastIndex((entry) => this.#episodes.has(entry.id));
    this.#head = this.#episodes.get(this.#entries[last]?.id ?? "");
    const pending: Recorded[] = this.#entries.slice(last + 1).flatMap((entry) => recorded(this.#pi, entry) ?? []);
    do {
      let size = 0;
      const full = pending.findIndex((message, i) => {
        size += JSON.stringify(message).length;
        return i > 0 && size > BATCH;
      });
      const messages = pending.splice(0, full < 0 ? pending.length : full);
      const reply = await this.#call<{ episode_ids: string[]; lost: boolean }>("host.record", { messages });
      if (reply.lost) {
        this.#episodes.clear();
        return this.record();
      }
      for (const [i, episode] of reply.episode_ids.entries()) {
        this.#episodes.set(messages[i]?.id ?? "", episode);
        this.#head = episode;
      }
    } while (pending.length > 0);
  }

  /** Lists the episodes and additions of a prompt that keeps the entries from one on. */
  #shown(firstKept: string | undefined): string[] {
    const first = this.#entries.findIndex((entry) => entry.id === firstKept);
    return this.#entries.slice(Math.max(first, 0)).flatMap((entry) => {
      if (entry.type === "custom_message" && entry.customType === ADDITION) return refsOf(entry);
      if (entry.type === "message" && entry.message.role === "toolResult" && entry.message.prunedAt) return [];
      return this.#episodes.get(entry.id) ?? [];
    });
  }

  /** Returns the pins and memories that the prompt lacks. */
  async additions(ask: string, budget: number): Promise<Addition> {
    await this.record();
    const cut = this.#entries.findLast((entry) => entry.type === "compaction");
    const shown = [...this.#shown(cut?.firstKeptEntryId), ...(cut ? refsOf(cut) : [])];
    return this.#call("host.additions", { ask, shown, digest: cut?.summary, recall_budget: budget });
  }

  /** Returns the text that replaces all before an entry, or nothing if no such cut makes room. */
  async cut(window: number): Promise<(Addition & { firstKept: string; summary: string }) | undefined> {
    await this.record();
    const cut = await this.#call<Cut>("host.cut", { context_window: window });
    const firstKept = this.#entries.find((entry) => this.#episodes.get(entry.id) === cut.first_kept_episode_id)?.id;
    const before = this.#entries.findLast((entry) => entry.type === "compaction")?.firstKeptEntryId;
    const place = (id?: string): number => this.#entries.findIndex((entry) => entry.id === id);
    if (!firstKept || place(firstKept) <= place(before)) return;
    const pins = await this.#call<Addition>("host.additions", { shown: this.#shown(firstKept) });
    return { firstKept, text: cut.handoff + pins.text, refs: pins.refs, summary: cut.summary };
  }
}

export function closeDaemons(): void {
  for (const daemon of daemons.values()) daemon.close();
}

function refsOf(entry: { details?: unknown }): string[] {
  return (entry.details as Partial<Addition> | undefined)?.refs ?? [];
}
