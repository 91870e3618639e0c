import { el, fill, part } from "./dom.js";
import { count, duration, percent, plural } from "./format.js";

const categories = {
  system_prompt: "System",
  tool_schemas: "Tools",
  pinned_anchors: "Anchors",
  retrieved_memory: "Memory",
  digests: "Digests",
  raw_recent_history: "History",
};

/**
 * Draws one turn's receipt.
 * @param {Receipt} r
 */
export function drawReceipt(r) {
  const heading = [r.session, r.model, r.mode, r.cache_status, r.simulated && "simulated"].filter(Boolean).join(" · ");
  fill(
    part("receipt", HTMLElement),
    el("header", "", el("h2", "", `Turn ${r.id}`), el("span", "note", heading)),
    figures(r),
    breakdown(r),
    ...events(r),
  );
}

/** @param {Receipt} r */
function figures(r) {
  const t = r.timing;
  const all = {
    Reused: count(r.tokens_reused),
    Prefilled: count(r.tokens_prefilled),
    Primed: count(r.tokens_primed),
    "In the pause": count(r.tokens_background),
    Generated: count(r.tokens_generated),
    "First token": duration(t.first_token_ms),
    "Prefill time": duration(r.prompt_eval_ms),
    Overhead: duration(t.overhead_ms),
    Counting: duration(t.counting_ms),
    Priming: t.priming_ms >= 1 && duration(t.priming_ms),
    Queued: t.queued_ms >= 1 && duration(t.queued_ms),
  };
  return el(
    "dl",
    "figures",
    ...Object.entries(all).map(([label, value]) => value && el("div", "", el("dt", "", label), el("dd", "", value))),
  );
}

/**
 * Draws the prompt's categories as shares of the window.
 * @param {Receipt} r
 */
function breakdown(r) {
  const parts = Object.entries(categories)
    .map(([name, label]) => ({ name, label, tokens: r.breakdown[name] ?? 0 }))
    .filter((p) => p.tokens > 0);
  const total = parts.reduce((sum, p) => sum + p.tokens, 0);
  if (!total) return null;

  const segments = parts.map((p) => {
    const segment = el("span", p.name);
    segment.style.width = percent(p.tokens / Math.max(total, r.context_window ?? 0));
    return segment;
  });
  const size = `${r.breakdown_estimated ? "An estimated " : ""}${count(total)}`;
  return el(
    "div",
    "breakdown",
    el("p", "note", r.context_window ? `${size} of the window's ${count(r.context_window)} tokens` : `${size} tokens`),
    el("div", "meter", ...segments),
    el("ul", "legend", ...parts.map((p) => el("li", p.name, `${p.label} ${count(p.tokens)}`))),
  );
}

/** @type {(kind: string, title: string, ...lines: string[]) => HTMLElement} */
const event = (kind, title, ...lines) =>
  el("div", `event ${kind}`, el("strong", "", title), ...lines.map((line) => line && el("p", "", line)));

/** @param {Receipt} r */
function events({ outcome, http_status, miss, cut, recall, shadow, window_stopped, faults = [] }) {
  return [
    outcome !== "complete" && event("fault", `The turn ended as ${outcome}, with status ${http_status}`),
    window_stopped && event("fault", "The reply stopped because the window was full"),
    ...faults.map((f) => event("fault", `Fault: ${f.part}`, f.detail)),
    miss &&
      event(
        "miss",
        `${plural(miss.tokens_read_again, "token")} read again: ${miss.cause}`,
        miss.detail,
        `Remedy: ${miss.remedy}`,
      ),
    cut && cutEvent(cut),
    recall &&
      event(
        "",
        `Added ${plural(recall.passages, "passage")} and ${plural(recall.anchors, "anchor")}, ${plural(recall.tokens, "token")}`,
      ),
    shadow &&
      event(
        "",
        `Estimate: ${plural(Math.abs(shadow.estimated_tokens_saved), "token")} ${shadow.estimated_tokens_saved < 0 ? "more" : "saved"}`,
        `Under the proxy's cuts, the server would have read about ${plural(shadow.estimated_tokens_prefilled, "token")}.`,
        shadow.would_cut ? "The proxy would have cut on this turn." : "",
      ),
  ];
}

/** @param {NonNullable<Receipt["cut"]>} cut */
function cutEvent(cut) {
  const dropped = (cut.typed_dropped ?? 0) + (cut.pasted_dropped ?? 0);
  const facts = [
    cut.reason,
    cut.digest_tokens && `a digest of ${plural(cut.digest_tokens, "token")}`,
    cut.digests_merged && "earlier digests merged",
    cut.results_clipped && `${plural(cut.results_clipped, "result")} shortened`,
    dropped && `no room in the digest for ${plural(dropped, "passage")} of the user's`,
  ];
  const what = `${plural(cut.messages_evicted, "message")}, ${plural(cut.tokens_reclaimed, "token")}`;
  return event(
    "cut",
    `Cut ${what} (${cut.method}${cut.in_pause ? ", in the pause" : ""})`,
    facts.filter(Boolean).join("; "),
  );
}
