import { part } from "./dom.js";
import { compact, count, waited } from "./format.js";

const chart = part("chart", SVGSVGElement);
const margin = { left: 44, top: 18, bottom: 22 };
const narrowestSlot = 4;
const widestSlot = 36;

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...(Node | string)} children
 */
function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  node.append(...children);
  return node;
}

/**
 * Splits turns into at most so many runs. A run's bar is its costliest turn,
 * because an average would hide the misses that the chart is there to show.
 * @param {Receipt[]} turns oldest first
 * @param {number} most
 */
function runs(turns, most) {
  const size = Math.ceil(turns.length / most);
  return Array.from({ length: Math.ceil(turns.length / size) }, (_, i) => {
    const all = turns.slice(i * size, (i + 1) * size);
    return { all, bar: all.reduce((a, b) => ((waited(b) ?? -1) > (waited(a) ?? -1) ? b : a)) };
  });
}

/**
 * Returns a bar's layers from the bottom. The server counts primed tokens as
 * reused, so they come out of that layer.
 * @param {Receipt} r
 */
const layers = (r) => ({
  prefilled: r.tokens_prefilled ?? 0,
  primed: r.tokens_primed,
  reused: Math.max(0, (r.tokens_reused ?? 0) - r.tokens_primed),
});

/** @param {Receipt} r */
const height = (r) => Object.values(layers(r)).reduce((a, b) => a + b);

/**
 * Returns a round distance that gives at most five grid lines.
 * @param {number} top
 */
function gridStep(top) {
  const unit = 10 ** Math.floor(Math.log10(top / 5));
  return unit * ([1, 2, 5].find((n) => n * unit * 5 > top) ?? 10);
}

/**
 * Draws a stacked bar for each turn, and a mark over each cut.
 * @param {Receipt[]} receipts newest first
 * @param {Receipt} current
 * @param {(id: number) => void} choose
 */
export function drawChart(receipts, current, choose) {
  const box = chart.getBoundingClientRect();
  const [width, floor] = [Math.max(box.width - margin.left, widestSlot), box.height - margin.bottom];
  const columns = runs(receipts.toReversed(), Math.floor(width / narrowestSlot));
  const slot = Math.min(width / columns.length, widestSlot);
  const gap = Math.max(1, slot * 0.2);
  const top = Math.max(10, ...columns.map(({ bar }) => height(bar))) * 1.04;
  const y = (/** @type {number} */ tokens) => floor - (tokens / top) * (floor - margin.top);

  const nodes = [];
  for (let tokens = 0; tokens <= top; tokens += gridStep(top)) {
    nodes.push(
      svg("line", { class: "grid", x1: margin.left, x2: box.width, y1: y(tokens), y2: y(tokens) }),
      svg("text", { x: margin.left - 8, y: y(tokens) + 4, "text-anchor": "end" }, compact(tokens)),
    );
  }

  const labelEvery = Math.ceil(90 / slot);
  for (const [i, { all, bar }] of columns.entries()) {
    const x = margin.left + i * slot;
    const middle = x + slot / 2;
    const { tokens_reused: reused, tokens_prefilled: prefilled, tokens_primed: primed } = bar;
    const among = all.length > 1 ? `, the costliest of ${all.length}` : "";
    const column = svg(
      "g",
      { class: all.includes(current) ? "turn current" : "turn" },
      svg(
        "title",
        {},
        `Turn ${bar.id}${among}: ${count(reused)} reused, ${count(prefilled)} prefilled, ${count(primed)} primed`,
      ),
      svg("rect", { class: "slot", x, y: 0, width: slot, height: floor }),
    );
    column.addEventListener("click", () => choose(bar.id));

    let below = 0;
    for (const [name, tokens] of Object.entries(layers(bar))) {
      const [upper, lower] = [y(below + tokens), y(below)];
      if (tokens)
        column.append(svg("rect", { class: name, x: x + gap / 2, y: upper, width: slot - gap, height: lower - upper }));
      below += tokens;
    }
    if (prefilled === null) column.append(svg("circle", { class: "unknown", cx: middle, cy: floor - 5, r: 2 }));

    const made = all.some((r) => r.cut);
    if (made || all.some((r) => r.shadow?.would_cut)) {
      const half = Math.min(5, slot * 0.75);
      column.append(
        svg("path", { class: made ? "cut" : "cut estimated", d: `M${middle} 12l${-half} -8h${2 * half}z` }),
      );
      if (all.length === 1) column.append(svg("line", { class: "stem", x1: middle, x2: middle, y1: 12, y2: y(below) }));
    }
    if (i % labelEvery === 0 && middle < box.width - 20) {
      nodes.push(svg("text", { x: middle, y: floor + 16, "text-anchor": "middle" }, String(bar.id)));
    }
    nodes.push(column);
  }
  chart.replaceChildren(...nodes);
  part("cut-legend", HTMLElement).textContent = receipts.some((r) => r.shadow) ? "Cut (hollow: estimated)" : "Cut";
}
