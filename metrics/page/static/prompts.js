// A turn's prompt as it was sent and as it was forwarded. A chat can hold
// thousands of messages, so what is folded is not built until it is opened.

import * as api from "./api.js";
import { button, el, fill, part } from "./dom.js";
import { count, plural } from "./format.js";

const context = 2; // unchanged messages shown at each end of a run
const batch = 50;
const previewCharacters = 600;

const prompts = part("prompts", HTMLElement);
/** @type {number | undefined} */
let shown;

/** @param {number | undefined} turn undefined for none */
export async function showPrompts(turn) {
  if (turn === shown) return;
  shown = turn;
  fill(prompts, turn !== undefined && el("p", "note", "Loading…"));
  if (turn === undefined) return;
  const nodes = await api.prompts(turn).then(
    (messages) => [
      el("div", "row heads", el("span", "", `Sent by the client, turn ${turn}`), el("span", "", "Given to the model")),
      ...runs(messages).flatMap(drawRun),
    ],
    (error) => [el("p", "note", `No prompts for turn ${turn}: ${api.explain(error)}`)],
  );
  if (turn === shown) fill(prompts, ...nodes);
}

/** @typedef {{fate: string, messages: Message[]}} Run */

/**
 * Groups neighbours that had the same fate.
 * @param {Message[]} messages
 */
function runs(messages) {
  /** @type {Run[]} */
  const all = [];
  for (const m of messages) {
    const fate = m.evicted ? "evicted" : m.clipped || m.added ? "changed" : "unchanged";
    const last = all.at(-1);
    if (last?.fate === fate) last.messages.push(m);
    else all.push({ fate, messages: [m] });
  }
  return all;
}

/** @param {Run} run */
function drawRun({ fate, messages }) {
  if (fate === "evicted") return [fold(fate, messages)];
  if (fate === "changed" || messages.length <= 3 * context) return messages.map(row);
  return [
    ...messages.slice(0, context).map(row),
    fold(fate, messages.slice(context, -context)),
    ...messages.slice(-context).map(row),
  ];
}

/**
 * Makes a button that gives way to the next batch of messages.
 * @param {string} fate
 * @param {Message[]} messages
 * @returns {HTMLElement}
 */
function fold(fate, messages) {
  const node = button(plural(messages.length, `${fate} message`), () => {
    const rest = messages.slice(batch);
    node.replaceWith(...messages.slice(0, batch).map(row), ...(rest.length ? [fold(fate, rest)] : []));
  });
  node.className = `fold ${fate}`;
  return node;
}

/** @param {Message} m */
function row(m) {
  const forwarded = m.evicted
    ? [el("p", "note", "Evicted: it stays in the store")]
    : [
        m.clipped ? passage("clipped", `${m.role}, shortened`, m.clipped) : passage("", m.role, m.sent),
        ...(m.added ?? []).map((a) => passage("added", `added ${a.kind}`, a.text)),
      ];
  return el(
    "div",
    "row",
    el("div", "", passage(m.evicted ? "evicted" : "", m.role, m.sent)),
    el("div", "", ...forwarded),
  );
}

/** @type {(kind: string, label: string, text: string) => HTMLElement} */
function passage(kind, label, text) {
  const body = el("pre", "", text.slice(0, previewCharacters));
  const more = button(`Show all ${count(text.length)} characters`, () => {
    body.textContent = text;
    more.remove();
  });
  return el("div", `passage ${kind}`, el("small", "", label), body, text.length > previewCharacters && more);
}
