// Oh My Pi's messages, as the store and the model should see them.
import type { ContextEvent, ExtensionAPI, SessionEntry } from "@oh-my-pi/pi-coding-agent";

type Message = ContextEvent["messages"][number];

/** The customType of the messages that hold pins and memories. */
export const ADDITION = "sakur4-memory";

/** A message as host.record takes it. */
export interface Recorded {
  id: string;
  role: "user" | "assistant" | "tool";
  content: string;
  tool_name?: string;
  tool_call_id?: string;
  tool_calls?: { id: string; name: string; arguments: string }[];
}

function textOf(content: string | readonly { type: string; text?: string }[]): string {
  if (typeof content === "string") return content;
  return content.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n");
}

/** Returns what an entry says, if it is part of the chat. Only what the user typed is stored as the user's. */
export function recorded(pi: ExtensionAPI, entry: SessionEntry): Recorded | undefined {
  const { id } = entry;
  if (entry.type === "branch_summary") return { id, role: "tool", tool_name: entry.type, content: entry.summary };
  if (entry.type === "custom_message") {
    if (entry.customType === ADDITION || entry.excludeFromContext) return;
    return { id, role: "tool", tool_name: entry.customType, content: textOf(entry.content) };
  }
  if (entry.type !== "message") return;
  const { message } = entry;
  switch (message.role) {
    case "user":
      return { id, role: "user", content: textOf(message.content) };
    case "toolResult": {
      const { toolName, toolCallId, content } = message;
      return { id, role: "tool", tool_name: toolName, tool_call_id: toolCallId, content: textOf(content) };
    }
    case "assistant": {
      const content = textOf(message.content);
      const tool_calls = message.content
        .filter((part) => part.type === "toolCall")
        .map((call) => ({ id: call.id, name: call.name, arguments: JSON.stringify(call.arguments) }));
      return content || tool_calls.length > 0 ? { id, role: "assistant", content, tool_calls } : undefined;
    }
    default: {
      const parts = pi.pi.convertToLlm([message]).map((converted) => textOf(converted.content));
      return parts.length > 0 ? { id, role: "tool", tool_name: message.role, content: parts.join("\n") } : undefined;
    }
  }
}

/**
 * Moves each addition to the end of the user's message before it. On its own it would be sent as a system
 * message or as a second user message, and many chat templates refuse either.
 */
export function withAdditionsInPlace(messages: Message[]): Message[] {
  const result: Message[] = [];
  let asked = -1;
  for (const message of messages) {
    const ask = result[asked];
    if (message.role === "custom" && message.customType === ADDITION && ask?.role === "user") {
      const text = `\n\n${textOf(message.content)}`;
      const content =
        typeof ask.content === "string" ? ask.content + text : [...ask.content, { type: "text" as const, text }];
      result[asked] = { ...ask, content };
      continue;
    }
    if (message.role === "user") asked = result.length;
    else if (message.role === "assistant") asked = -1;
    result.push(message);
  }
  return result;
}

/** Leaves out the steps of closed folds. What the user typed stays, and so does the call that holds the summary. */
export function withoutFolded(messages: Message[]): Message[] {
  const opened = new Map<string, number>();
  const hidden = new Set<number>();
  const replies: number[] = [];
  for (const [i, message] of messages.entries()) {
    if (message.role === "assistant") replies.push(i);
    if (message.role !== "toolResult" || message.isError) continue;
    const fold = (message.details as { fold_id?: string } | undefined)?.fold_id ?? "";
    if (message.toolName === "sakur4_fold") opened.set(fold, replies.length);
    // Whole rounds go, from the reply after the one that opened it up to the one that closed it.
    const [from, to] = [replies[opened.get(fold) ?? -1], replies.at(-1)];
    if (message.toolName !== "sakur4_unfold" || from === undefined || to === undefined) continue;
    for (let step = from; step < to; step++) hidden.add(step);
  }
  return messages.filter(({ role }, i) => !hidden.has(i) || (role !== "assistant" && role !== "toolResult"));
}
