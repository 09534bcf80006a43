import {
  describePhrase,
  fail,
  type Json,
  type Locale,
  type Lock,
  localeOf,
  type Masker,
  type ObjectChange,
  type Problem,
  problem,
  problemsOf,
  type Recording,
  type Target,
  type Trace,
  traceBlob,
} from "@fairlead/model";
import type { Job, Settings } from "./job.ts";
import type { Plan } from "./plan.ts";
import type { Finding } from "./present.ts";

const FORMAT = 1;
const MAX_ROOTS = 2000;
const MAX_CHANGES = 20_000;
const MAX_CHANGES_A_ROOT = 500;
const MAX_TEXT = 400;

interface StoredTraces {
  format: number;
  traces: Trace[];
  /** How many roots are left out. */
  omitted: number;
}

/** Masked first, since half a secret would not be found. */
function safeText(text: string, masker: Masker): string {
  const masked = masker.text(text);
  return masked.length > MAX_TEXT ? `${masked.slice(0, MAX_TEXT - 1)}…` : masked;
}

function safeChange(change: ObjectChange, masker: Masker): ObjectChange {
  const { phrase, eventAttributes: event } = change;
  if (!phrase.values) return change;
  const safe = { ...phrase, values: phrase.values.map((value) => safeText(value, masker)) };
  return {
    ...change,
    ...(event && { eventAttributes: { ...event, reason: safeText(event.reason, masker) } }),
    description: describePhrase(safe) as string,
    phrase: safe,
  };
}

/** Masked, and cut to its start, its end and its first failure. */
export function safeTrace(trace: Trace, masker: Masker, limit: number = MAX_CHANGES_A_ROOT): Trace {
  const { changes, message } = trace;
  const failure = changes.find((change) => change.failure);
  const kept = changes.filter((change, at) => at < limit / 2 || at >= changes.length - limit / 2 || change === failure);
  const omitted = (trace.omitted ?? 0) + changes.length - kept.length;
  return {
    ...trace,
    ...(message && { message: safeText(message, masker) }),
    changes: kept.map((change) => safeChange(change, masker)),
    ...(omitted > 0 && { omitted }),
  };
}

function bounded(traces: Trace[], masker: Masker): StoredTraces {
  const rank = ({ state, changes }: Trace): number => (state === "failed" ? 0 : changes.length > 1 ? 1 : 2);
  const kept = traces.toSorted((one, other) => rank(one) - rank(other)).slice(0, MAX_ROOTS);
  const busy = kept.filter((trace) => rank(trace) < 2).length;
  const limit = Math.min(MAX_CHANGES_A_ROOT, Math.floor(MAX_CHANGES / busy));
  return {
    format: FORMAT,
    traces: kept.map((trace) => safeTrace(trace, masker, limit)),
    omitted: traces.length - kept.length,
  };
}

export function localised<Item extends { changes: ObjectChange[] }>(cycle: Item, locale: Locale | undefined): Item {
  if (!locale) return cycle;
  const changes = cycle.changes.map((change) => ({
    ...change,
    localDescription: describePhrase(change.phrase, locale) ?? change.description,
  }));
  return { ...cycle, changes };
}

export function localeFor({ options }: Target, asked?: string): Locale | undefined {
  const tag = asked ?? options.trace?.locale;
  if (tag === undefined) return undefined;
  return localeOf(tag) ?? fail("usage", "Descriptions come in English and Simplified Chinese. Ask for en or zh-CN.");
}

function shown(
  { traces, omitted }: StoredTraces,
  locale: Locale | undefined,
): { traces: Trace[]; warnings: Problem[] } {
  const cut = `The trace holds ${MAX_ROOTS} root objects, and leaves ${omitted} out.`;
  return {
    traces: traces.map((trace) => localised(trace, locale)),
    warnings: omitted ? [problem("trace-cut", cut)] : [],
  };
}

/** The trace of one release. Whatever goes wrong with it is a warning. */
export class ReleaseTrace {
  readonly warnings: Problem[] = [];
  traces?: Trace[];
  readonly #recording: Promise<Recording | undefined>;

  constructor(plan: Plan, wait: boolean) {
    this.#recording = Promise.resolve(plan.runtime.trace?.(wait)).catch((error) => this.#lost("recorded", error));
  }

  async started(): Promise<void> {
    await this.#recording;
  }

  /** For a release that never began. */
  async discard(): Promise<void> {
    (await this.#recording)?.finish({ done: new Set(), errors: [] });
  }

  async store(
    outcome: Parameters<Recording["finish"]>[0] & { revision: number },
    { target, lock, masker }: { target: Target; lock: Lock; masker: Masker },
  ): Promise<void> {
    try {
      const stored = bounded((await this.#recording)?.finish(outcome) ?? [], masker);
      const { traces, warnings } = shown(stored, localeFor(target));
      this.traces = traces;
      this.warnings.push(...warnings);
      await lock.writeBlob(traceBlob(outcome.revision), stored as unknown as Json);
    } catch (error) {
      // A run that has lost its lock has said so.
      if (!lock.signal.aborted) this.#lost("stored", error);
    }
  }

  #lost(verb: string, error: unknown): undefined {
    const cause =
      (error as Error).name === "TimeoutError" ? "The backend was too slow." : problemsOf(error)[0]?.message;
    this.warnings.push(problem("trace-lost", `The release's trace was not ${verb}. ${cause}`));
  }
}

/** The stored trace of the last release, or of `settings.revision`. */
export async function storedTrace(job: Job, settings: Settings, locale: Locale | undefined): Promise<Finding> {
  const { ledger, latest, formerName } = await job.history;
  const revision = settings.revision ?? latest?.revision;
  if (revision === undefined) return { status: "skipped", reason: "It has no release.", traces: [] };
  if (!ledger.releases.some((release) => release.revision === revision))
    fail("no-revision", `There is no revision ${revision}. \`fairlead releases\` lists those that are kept.`);
  const blob = await job.backendOf(formerName ?? job.target).readBlob(traceBlob(revision));
  const stored = blob as unknown as StoredTraces | undefined;
  if (!stored) {
    const cause =
      job.target.options.trace?.enabled === false
        ? "trace.enabled is false"
        : "its run is still at work, was killed, had traces turned off, or could not store it";
    const reason = `Revision ${revision} has no trace: ${cause}.`;
    return { status: "skipped", reason, revision, traces: [] };
  }
  if (stored.format !== FORMAT)
    fail("backend-format", `A newer Fairlead wrote the trace of revision ${revision}. Upgrade Fairlead.`);
  return { revision, ...shown(stored, locale) };
}
