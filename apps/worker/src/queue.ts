import { createHash, randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Trigger } from "@fairlead/github";
import { type Command, groupBy, isCanaryCommand, type TargetRef } from "@fairlead/model";
import { type JobInsert, PgBoss } from "pg-boss";
import type { Logger } from "pino";
import type { Database } from "./database/open.ts";

/** Most name a thing and not its commit. The job asks for that, so late and reordered deliveries do no harm. */
export type Task =
  | { type: "reconcile"; deployment: string }
  /** `anew`: someone asks for another plan of a commit that has had one. */
  | { type: "plan"; repository: string; number: number; anew?: boolean }
  | { type: "preview"; repository: string; number: number }
  | { type: "merge-group"; repository: string; branch: string; trigger: Extract<Trigger, { type: "merge-group" }> }
  | { type: "comment"; repository: string; trigger: Extract<Trigger, { type: "comment" }> }
  | { type: "approve"; repository: string; deployment: string; commit: string; sender: string; delivery: string }
  | {
      type: "command";
      deployment: string;
      target: TargetRef;
      command: Command;
      revision?: number;
      allowDelete?: boolean;
    };

export type TaskOf<Type extends Task["type"]> = Extract<Task, { type: Type }>;

const QUEUE = "fairlead";
/** With workers of its own, or a command could wait behind the very ramps that it is for. */
const STEERING_QUEUE = "fairlead-steering";
const QUEUES = [QUEUE, STEERING_QUEUE];
const HEARTBEAT_SECONDS = 30;
const SUPERVISE_SECONDS = 5;
/** An embedded insert blocks the thread. With no pause between two, new connections would not be accepted in time. */
const BATCH_MS = 20;

/** The queue refuses an id that it has had, for longer than GitHub redelivers. */
function onlyOnce(key: string): JobInsert {
  const hex = createHash("sha256").update(key).digest("hex");
  return { singletonKey: key, id: hex.replace(/^(.{8})(.{4})(.{4})(.{4})(.{12}).*/, "$1-$2-$3-$4-$5") };
}

/** Of the jobs with one key, one runs and one waits. A burst collapses into the one that waits. */
function optionsOf(task: Task): JobInsert {
  switch (task.type) {
    case "reconcile":
      return { singletonKey: `reconcile ${task.deployment}` };
    case "plan":
    case "preview":
      return { singletonKey: `${task.type} ${task.repository} ${task.number}` };
    case "merge-group":
      return { singletonKey: `merge-group ${task.repository} ${task.trigger.commit}` };
    case "comment": {
      const { id, command, targets } = task.trigger;
      // Run twice, it would go back two releases. The next deploy finishes a rollback that was cut short.
      const unrepeatable = command === "rollback" && targets.length > 0;
      return { ...onlyOnce(`comment ${task.repository} ${id}`), ...(unrepeatable && { retryLimit: 0 }) };
    }
    case "approve":
      return onlyOnce(`approve ${task.delivery}`);
    case "command":
      return { singletonKey: randomUUID(), priority: 1 };
  }
}

function queueOf(task: Task): string {
  const command = task.type === "command" ? task.command : task.type === "comment" ? task.trigger.command : "";
  return isCanaryCommand(command) || command === "resume" ? STEERING_QUEUE : QUEUE;
}

interface Batch {
  tasks: Task[];
  stored: Promise<unknown>;
}

/** Runs one job at a time. */
interface Slot {
  id: string;
  queue: string;
  busy: boolean;
}

export class Queue {
  readonly #boss: PgBoss;
  readonly #slots: Slot[] = [];
  #batch: Batch | undefined;

  constructor({ queueOptions }: Database, log: Logger) {
    this.#boss = new PgBoss({
      ...queueOptions,
      schedule: false,
      superviseIntervalSeconds: SUPERVISE_SECONDS,
      monitorIntervalSeconds: SUPERVISE_SECONDS,
    });
    this.#boss.on("error", ({ message }) => log.error({ error: message }, "the queue failed"));
  }

  async start(): Promise<void> {
    await this.#boss.start();
    for (const queue of QUEUES)
      await this.#boss.createQueue(queue, {
        policy: "stately",
        heartbeatSeconds: HEARTBEAT_SECONDS,
        expireInSeconds: 12 * 3600,
        deleteAfterSeconds: 8 * 86_400,
        retryLimit: 10,
        retryDelay: 1,
        retryBackoff: true,
        retryDelayMax: 30,
      });
  }

  /** Resolves once the tasks are stored. Those that come together share one insert, so a backlog clears quickly. */
  async add(...tasks: Task[]): Promise<void> {
    if (tasks.length === 0) return;
    this.#batch ??= this.#newBatch();
    this.#batch.tasks.push(...tasks);
    await this.#batch.stored;
  }

  #newBatch(): Batch {
    const tasks: Task[] = [];
    const stored = sleep(BATCH_MS).then(async () => {
      this.#batch = undefined;
      for (const [queue, own] of groupBy(tasks, queueOf)) {
        const jobs = own.map((data) => ({ data, ...optionsOf(data) }));
        const added = (await this.#boss.insert(queue, jobs, { returnId: true })) ?? [];
        // Or they would wait for the next poll.
        const idle = this.#slots.filter((slot) => slot.queue === queue && !slot.busy);
        for (const { id } of idle.slice(0, added.length)) this.#boss.notifyWorker(id);
      }
    });
    return { tasks, stored };
  }

  /** A job whose `perform` throws is tried again. */
  async work(
    concurrency: number,
    perform: (id: string, task: Task, signal: AbortSignal) => Promise<void>,
  ): Promise<void> {
    const options = { pollingIntervalSeconds: 0.5, heartbeatRefreshSeconds: 5 };
    for (const queue of QUEUES.flatMap((name) => Array<string>(concurrency).fill(name))) {
      const slot: Slot = { id: "", queue, busy: false };
      slot.id = await this.#boss.work<Task>(queue, options, async (jobs) => {
        slot.busy = true;
        try {
          for (const { id, data, signal } of jobs) await perform(id, data, signal);
        } finally {
          slot.busy = false;
          // A job of the same key may have been waiting for this one.
          this.#boss.notifyWorker(slot.id);
        }
      });
      this.#slots.push(slot);
    }
  }

  /** As counted a few seconds ago. */
  async size(): Promise<{ waiting: number; running: number }> {
    const queue = await this.#boss.getQueue(QUEUE);
    return { waiting: queue?.queuedCount ?? 0, running: queue?.activeCount ?? 0 };
  }

  /** Takes no more jobs, and resolves when those under way have ended. */
  async drain(): Promise<void> {
    await Promise.all(QUEUES.map((queue) => this.#boss.offWork(queue, { wait: true })));
  }

  stop(): Promise<void> {
    return this.#boss.stop({ graceful: false });
  }
}
