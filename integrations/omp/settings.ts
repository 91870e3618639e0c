import { appendFileSync } from "node:fs";
import { expand, variable } from "./daemon.mjs";

/** What was wrong with the variables. Each of those keeps its default. */
export const complaints: string[] = [];

function setting<T>(name: string, fallback: T, expected: string, parse: (text: string) => T | undefined): T {
  const text = variable(name);
  const value = text === undefined ? fallback : parse(text);
  if (value === undefined) complaints.push(`${name} must be ${expected}, not "${text}"`);
  return value ?? fallback;
}

const toggle = (name: string): boolean =>
  setting(name, true, "true or false", (text) =>
    /^(true|1|yes|on)$/i.test(text) ? true : /^(false|0|no|off)$/i.test(text) ? false : undefined,
  );

const budget = setting("SAKUR4_RECALL_BUDGET", 1200, "a number of tokens below a million", (text) =>
  /^\d{1,6}$/.test(text) ? Number(text) : undefined,
);

export const recallBudget = toggle("SAKUR4_RETRIEVE") ? budget : 0;
export const reportsUsage = toggle("SAKUR4_REPORT_USAGE");
export const ownsCompaction = toggle("SAKUR4_OWN_COMPACTION");

let logFile = variable("SAKUR4_PLUGIN_LOG");

export function log(line: string): void {
  try {
    if (logFile) appendFileSync(expand(logFile), `${new Date().toISOString()} ${line}\n`, { mode: 0o600 });
  } catch (error) {
    logFile = undefined;
    complaints.push(`SAKUR4_PLUGIN_LOG: ${error}`);
  }
}
