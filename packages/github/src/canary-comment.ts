import { type Event, formatTarget, type Problem, problemsOf } from "@fairlead/model";
import { formatCanaries } from "@fairlead/report";
import { findComment, markerOf, ownComments, writeComment } from "./comments.ts";
import type { Flow } from "./job.ts";

/** A token may write 500 times an hour, so the gap grows for as long as a fleet's ramps keep the comment busy. */
const FIRST_GAP_MS = 5_000;
const GAP_STEP_MS = 1_000;
const LONGEST_GAP_MS = 60_000;

type CanaryEvent = Extract<Event, { type: "canary" }>;

/** Keeps a pull request's outcome comment up with the run's canaries, until the outcome itself replaces it. */
export class CanaryComment {
  readonly #flow: Flow;
  readonly #pull: number | undefined;
  readonly #latest = new Map<string, CanaryEvent>();
  #writing: Promise<void> = Promise.resolve();
  #timer?: NodeJS.Timeout;
  #notBefore = 0;
  #gapMs = FIRST_GAP_MS;
  #failures: Problem[] = [];

  constructor(flow: Flow, pull: number | undefined) {
    this.#flow = flow;
    this.#pull = flow.job.comment === false ? undefined : pull;
  }

  note(event: Event): void {
    const pull = this.#pull;
    if (event.type !== "canary" || pull === undefined) return;
    this.#latest.set(`${formatTarget(event)} ${event.canary.id}`, event);
    const write = (): void => {
      this.#writing = this.#writing.then(() => this.#write(pull));
    };
    this.#timer ??= setTimeout(write, Math.max(0, this.#notBefore - performance.now()));
  }

  /** Resolves once no write can come after the outcome's. A failure is a warning, since the deploy stands. */
  async close(): Promise<Problem[]> {
    clearTimeout(this.#timer);
    await this.#writing;
    return this.#failures;
  }

  async #write(pull: number): Promise<void> {
    const { repository, job } = this.#flow;
    this.#timer = undefined;
    this.#notBefore = performance.now() + this.#gapMs;
    this.#gapMs = Math.min(this.#gapMs + GAP_STEP_MS, LONGEST_GAP_MS);
    try {
      const existing = findComment(await ownComments(repository, pull), "outcome", job);
      // If this run is killed, the one that mends it replaces the comment, as it would that of a failure.
      const marker = markerOf(job, { kind: "outcome", data: "failed" });
      const body = `${marker}${formatCanaries([...this.#latest.values()])}\n\n[Job summary and log](${job.url})`;
      await writeComment(repository, pull, body, existing);
    } catch (error) {
      this.#failures = problemsOf(error);
    }
  }
}
