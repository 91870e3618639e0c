import { el, fill, part } from "./dom.js";
import { moment, plural } from "./format.js";

let drawn = "";

/**
 * Draws the list of sessions, and the title of the one that is open.
 * @param {Session[]} sessions
 * @param {string} open its query, or empty for all
 */
export function drawSessions(sessions, open) {
  const state = JSON.stringify([sessions, open]);
  if (state === drawn) return;
  drawn = state;

  /** @type {(query: string, name: string, note: string) => HTMLElement} */
  const link = (query, name, note) => {
    const a = el("a", "", el("strong", "", name), note && el("small", "", note));
    a.href = `#${query}`;
    a.title = name;
    if (query === open) a.ariaCurrent = "page";
    return a;
  };
  fill(
    part("sessions", HTMLElement),
    link("", "All sessions", ""),
    ...sessions.map((s) =>
      link(
        s.query,
        s.session || "Unnamed",
        [plural(s.turns, "turn"), moment(s.last), s.project].filter(Boolean).join(" · "),
      ),
    ),
  );
  part("title", HTMLElement).textContent = open
    ? new URLSearchParams(open).get("session") || "Unnamed"
    : "All sessions";
}
