const whole = new Intl.NumberFormat("en");
const short = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const rough = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

/** @param {number | null} n */
export const count = (n) => (n === null ? "unknown" : whole.format(n));

/** @param {number} n */
export const compact = (n) => short.format(n);

/**
 * @param {number} n
 * @param {string} noun
 */
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number | null} share */
export const percent = (share) => (share === null ? "unknown" : `${(share * 100).toFixed(1)}%`);

/** @param {number | null} ms */
export function duration(ms) {
  if (ms === null) return "unknown";
  return ms < 1000 ? `${rough.format(ms)} ms` : `${rough.format(ms / 1000)} s`;
}

/**
 * Gives the time, with the date for any day but today.
 * @param {string} timestamp
 */
export function moment(timestamp) {
  const at = new Date(timestamp);
  return at.toDateString() === new Date().toDateString()
    ? at.toLocaleTimeString("en", { hourCycle: "h23" })
    : at.toLocaleString("en", { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
}

/**
 * Returns the tokens prefilled while the client waited, by the server or for the proxy.
 * @param {Receipt} r
 */
export const waited = (r) => (r.tokens_prefilled === null ? null : r.tokens_prefilled + r.tokens_primed);
