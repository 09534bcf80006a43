import { groupBy } from "@fairlead/model";
import { Counter, Gauge, Histogram, Registry } from "prom-client";
import { surveyFleet } from "./survey.ts";
import type { Worker } from "./worker.ts";

export class Metrics {
  readonly #registry = new Registry();
  readonly deliveries = new Histogram({
    ...this.#named("fairlead_delivery_seconds", "Time to answer a webhook delivery.", "status"),
    buckets: [0.005, 0.025, 0.1, 0.5, 2.5, 10],
  });
  readonly jobs = new Histogram({
    ...this.#named("fairlead_job_seconds", "Time that a job took.", "type", "outcome"),
    buckets: [0.1, 1, 5, 15, 60, 300, 1800],
  });
  readonly failedLogins = new Counter(this.#named("fairlead_failed_logins_total", "Requests with a wrong token."));
  readonly #queue = new Gauge(this.#named("fairlead_queue_jobs", "Jobs in the queue.", "state"));
  readonly #conditions = new Gauge(
    this.#named("fairlead_deployment_condition", "1 if the condition is true.", "deployment", "type", "reason"),
  );
  readonly #targets = new Gauge(
    this.#named("fairlead_targets", "Targets, by the reason of their Ready condition.", "deployment", "reason"),
  );
  readonly #drifted = new Gauge(this.#named("fairlead_drifted_targets", "Targets with drift.", "deployment"));
  readonly #memory = new Gauge(this.#named("process_resident_memory_bytes", "Resident memory."));

  get contentType(): string {
    return this.#registry.contentType;
  }

  async text(worker: Worker): Promise<string> {
    const [size, fleet] = await Promise.all([worker.queue.size(), surveyFleet(worker, { brief: true })]);
    for (const gauge of [this.#conditions, this.#targets, this.#drifted]) gauge.reset();
    for (const [state, count] of Object.entries(size)) this.#queue.set({ state }, count);
    for (const { name: deployment, state, targets } of fleet) {
      for (const [type, found] of Object.entries({ Ready: state.ready, Healthy: state.healthy })) {
        if (found) this.#conditions.set({ deployment, type, reason: found.reason }, Number(found.status === "True"));
      }
      const byReason = groupBy(targets, (row) =>
        row.state.vanished ? "Vanished" : (row.state.ready?.reason ?? "Progressing"),
      );
      for (const [reason, rows] of byReason) this.#targets.set({ deployment, reason }, rows.length);
      this.#drifted.set({ deployment }, targets.filter((row) => row.state.drift?.length).length);
    }
    this.#memory.set(process.memoryUsage.rss());
    return this.#registry.metrics();
  }

  #named(
    name: string,
    help: string,
    ...labelNames: string[]
  ): { name: string; help: string; labelNames: string[]; registers: Registry[] } {
    return { name, help, labelNames, registers: [this.#registry] };
  }
}
