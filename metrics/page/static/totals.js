import { el, fill, part } from "./dom.js";
import { count, duration, percent, plural } from "./format.js";

/** @type {(label: string, value: string, note: string) => HTMLElement} */
const tile = (label, value, note) =>
  el("div", "card", el("dt", "", label), el("dd", "value", value), el("dd", "note", note));

/**
 * Draws the headline figures, and the badges that say how far to trust them.
 * @param {Receipts | undefined} shown
 */
export function drawTotals(shown) {
  const t = shown?.totals;
  const observed = Boolean(t?.turns_observed);
  fill(
    part("badges", HTMLElement),
    t?.simulated && el("span", "badge notice", "Simulated figures"),
    observed && el("span", "badge notice", "Observe-only"),
    Boolean(t?.turns_unknown) && el("span", "badge", `${plural(t?.turns_unknown ?? 0, "turn")} without figures`),
  );
  if (!t?.turns || !shown) return;

  const known = t.turns > t.turns_unknown;
  const turns = plural(t.turns, "turn");
  fill(
    part("totals", HTMLElement),
    tile("Reuse share", percent(shown.reuse_share), `of prompt tokens, in ${shown.more ? "the last " : ""}${turns}`),
    tile(
      "Tokens waited for",
      count(known ? t.tokens_prefilled + t.tokens_primed : null),
      known
        ? `${count(t.tokens_prefilled)} prefilled + ${count(t.tokens_primed)} primed`
        : "the server gave no figures",
    ),
    observed
      ? tile("Estimated saving", count(t.estimated_tokens_saved), "tokens, had the proxy made its cuts")
      : tile("Cuts", count(t.cuts), `${plural(t.tokens_background, "token")} prefilled in pauses`),
    tile("Proxy overhead", duration(t.overhead_ms / t.turns), "per turn, on average"),
  );
}
