import { type CanaryStatus, type Event, formatTarget, memo, type TargetRef } from "@fairlead/model";
import { formatEvent } from "@fairlead/report";
import type { TargetState } from "../status.ts";
import type { JobContext } from "../worker.ts";

const FLUSH_MS = 1000;
const LIVE_LINES = 30;
const MAX_LINES = 5000;

interface Trail extends TargetRef {
  lines: string[];
  /** The revision that the run is making. */
  release?: number;
  finished?: boolean;
  /** By Deployment. */
  canaries?: Record<string, CanaryStatus>;
}

function canaryOf(canaries: CanaryStatus[]): TargetState["canary"] | null {
  if (canaries.some(({ paused }) => paused)) return "paused";
  if (canaries.some(({ next }) => next.role === "target")) return "ramping";
  return canaries.some(({ next }) => next.role === "bad") ? "bad" : null;
}

/** Gathers each target's log, and stores its last lines every second, where any worker's dashboard finds them. */
export class Progress {
  readonly #context: JobContext;
  readonly #deployment: string;
  readonly #trails = new Map<string, Trail>();
  readonly #unsaved = new Set<Trail>();
  readonly #timer: NodeJS.Timeout | undefined;
  #saving: Promise<void> = Promise.resolve();

  constructor(context: JobContext, deployment: string, { live }: { live: boolean }) {
    this.#context = context;
    this.#deployment = deployment;
    this.#timer = live ? setInterval(() => this.#save(), FLUSH_MS) : undefined;
  }

  of({ project, target }: TargetRef): Trail {
    return memo(this.#trails, formatTarget({ project, target }), () => ({ project, target, lines: [] }));
  }

  note(event: Event): void {
    const trail = this.of(event);
    if (event.type === "phase") trail.release ??= event.revision;
    if (event.type === "finished") trail.finished = true;
    if (event.type === "canary") trail.canaries = { ...trail.canaries, [event.canary.id]: event.canary };
    const line = formatEvent(event)?.slice(`${formatTarget(event)}: `.length);
    if (line) trail.lines.push(`${new Date().toISOString().slice(11, 19)} ${line}`);
    if (trail.lines.length > MAX_LINES) trail.lines.shift();
    if (trail.lines.length > 0) this.#unsaved.add(trail);
  }

  stop(): Promise<void> {
    clearInterval(this.#timer);
    if (this.#timer && [...this.#unsaved].some(({ canaries }) => canaries)) this.#save();
    return this.#saving;
  }

  #save(): void {
    const { fleet, log } = this.#context;
    const patches = [...this.#unsaved].map(({ project, target, lines, finished, canaries }) => ({
      project,
      target,
      state: {
        progress: [...lines.slice(-LIVE_LINES), ...(finished ? ["finished"] : [])],
        ...(canaries && { canary: canaryOf(Object.values(canaries)) }),
      },
    }));
    this.#unsaved.clear();
    this.#saving = this.#saving
      .then(() => fleet.updateTargets(this.#deployment, patches))
      .catch(({ message }) => log.warn({ error: message }, "progress was not stored"));
  }
}
