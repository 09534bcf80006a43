import { fail } from "./problem.ts";

const UNIT_MS: Record<string, number> = { ns: 1e-6, us: 1e-3, µs: 1e-3, ms: 1, s: 1e3, m: 6e4, h: 3.6e6 };
const PART = /(\d+(?:\.\d*)?|\.\d+)(ns|us|µs|ms|s|m|h)/gy;
// Timers fire at once when given more than this.
const MAX_MS = 2 ** 31 - 1;

/** Reads a Go duration such as `90s` or `1h30m`, in milliseconds. Errors name the `setting` that gave it. */
export function parseDuration(text: string, setting?: string): number {
  const refuse = (why: string): never => fail("bad-duration", setting ? `${setting}: ${why}` : why);
  if (text === "0") return 0;
  const parts = [...text.matchAll(PART)];
  if (text === "" || parts.map(([part]) => part).join("") !== text) {
    refuse(`${JSON.stringify(text)} is not a duration. Give each number a unit, as in 90s, 5m or 1h30m.`);
  }
  const total = parts.reduce((sum, [, amount, unit = ""]) => sum + Number(amount) * (UNIT_MS[unit] ?? 0), 0);
  if (total > MAX_MS) refuse(`${text} is over the limit of 596h.`);
  return Math.round(total);
}
