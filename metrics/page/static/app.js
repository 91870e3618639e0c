// The page's state, and the polling that keeps it current.

import * as api from "./api.js";
import { drawChart } from "./chart.js";
import { part } from "./dom.js";
import { showPrompts } from "./prompts.js";
import { drawReceipt } from "./receipt.js";
import { drawSessions } from "./sessions.js";
import { drawTotals } from "./totals.js";
import { drawTurns } from "./turns.js";

const pollMS = 1000;

const keyField = part("key", HTMLInputElement);
const limit = part("limit", HTMLSelectElement);
const compare = part("compare", HTMLDetailsElement);
const errorLine = part("error", HTMLElement);

/** @type {Receipts | undefined} */
let shown;
/** The chosen turn's id. Without one, the page follows the newest turn. */
let chosen = 0;
/** Counts changes of session, key and limit, so that an answer to an earlier one is dropped. */
let view = 0;
let timer = 0;

/** @param {number} id */
function choose(id) {
  chosen = id;
  draw();
}

function draw() {
  const receipts = shown?.receipts ?? [];
  const current = receipts.find((r) => r.id === chosen) ?? receipts[0];
  part("content", HTMLElement).hidden = !current;
  part("empty", HTMLElement).hidden = !shown || Boolean(current);
  drawTotals(shown);
  // A prompt that is being read must not give way to the next turn's.
  if (compare.open && current) chosen = current.id;
  showPrompts(compare.open ? current?.id : undefined);
  if (!current) return;
  drawChart(receipts, current, choose);
  drawTurns(receipts, current, current.id !== chosen, choose);
  drawReceipt(current);
}

async function poll() {
  const [asked, query, start] = [view, location.hash.slice(1), performance.now()];
  try {
    const [sessions, newest] = await Promise.all([api.sessions(), api.receipts(query, "1")]);
    const current = shown && shown.receipts[0]?.id === newest.receipts[0]?.id;
    const fresh = current ? undefined : await api.receipts(query, limit.value);
    if (asked !== view) return;
    errorLine.hidden = true;
    drawSessions(sessions, query);
    if (fresh) {
      shown = fresh;
      draw();
    }
  } catch (error) {
    if (asked !== view) return;
    errorLine.textContent = api.explain(error);
    errorLine.hidden = false;
  }
  // Slow answers space the polls out, so a long session cannot keep the proxy busy.
  if (!document.hidden) timer = setTimeout(poll, Math.max(pollMS, 5 * (performance.now() - start)));
}

function restart() {
  view++;
  clearTimeout(timer);
  poll();
}

function reset() {
  shown = undefined;
  compare.open = false;
  choose(0);
  restart();
}

keyField.value = api.key.get();
keyField.addEventListener("change", () => {
  api.key.set(keyField.value.trim());
  drawSessions([], "");
  reset();
});
limit.addEventListener("change", reset);
compare.addEventListener("toggle", draw);
addEventListener("hashchange", reset);
addEventListener("resize", draw);
document.addEventListener("visibilitychange", restart);
restart();
