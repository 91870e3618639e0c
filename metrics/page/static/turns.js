import { button, el, fill, part } from "./dom.js";
import { count, moment, waited } from "./format.js";

const pageSize = 10;

/**
 * Draws the page of turns that holds the current one.
 * @param {Receipt[]} receipts newest first
 * @param {Receipt} current
 * @param {boolean} following whether the page moves on to each new turn
 * @param {(id: number) => void} choose
 */
export function drawTurns(receipts, current, following, choose) {
  const index = receipts.indexOf(current);
  const first = index - (index % pageSize);

  const rows = receipts.slice(first, first + pageSize).map((r) => {
    const row = el(
      "tr",
      r === current ? "current" : "",
      el("td", "", el("button", "", String(r.id))), // lets the keyboard click the row
      el("td", "", moment(r.at)),
      el("td", "", count(r.tokens_reused)),
      el("td", "", count(waited(r))),
      el("td", "", verdict(r)),
    );
    row.addEventListener("click", () => choose(r.id));
    return row;
  });
  fill(part("turns", HTMLElement), ...rows);

  /** @type {(label: string, to: Receipt | undefined) => HTMLElement} */
  const jump = (label, to) => button(label, to ? () => choose(to.id) : false);
  fill(
    part("pager", HTMLElement),
    following ? el("span", "live", "Live") : button("Latest", () => choose(0)),
    jump("Newer", receipts[first - 1]),
    jump("Older", receipts[first + pageSize]),
  );
}

/**
 * Names what most needs saying about a turn.
 * @param {Receipt} r
 */
function verdict(r) {
  if (r.outcome !== "complete") return el("span", "badge fault", r.outcome);
  if (r.miss && r.miss.cause !== "cut") return el("span", "badge miss", r.miss.cause);
  if (r.cut) return el("span", "badge cut", "cut");
  return el("span", "note", r.cache_status);
}
