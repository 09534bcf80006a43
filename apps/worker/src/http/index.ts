import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { dashboard } from "../dashboard/index.ts";
import type { Database } from "../database/open.ts";
import type { Metrics } from "../metrics.ts";
import type { Worker } from "../worker.ts";
import { api } from "./api.ts";
import { failureOf } from "./failure.ts";
import { TokenGate } from "./token.ts";
import { webhook } from "./webhook.ts";

const MAX_FORM_BYTES = 64 * 1024;

export function routes(worker: Worker, metrics: Metrics, database: Database, draining: AbortSignal): Hono {
  const gate = new TokenGate(worker.environment.apiToken, () => metrics.failedLogins.inc());
  return new Hono()
    .route("/webhook", webhook(worker, metrics))
    .use(bodyLimit({ maxSize: MAX_FORM_BYTES }))
    .get("/livez", (c) => c.text("ok"))
    .get("/healthz", async (c) => {
      if (draining.aborted) return c.text("draining", 503);
      return database.query("select 1").then(
        () => c.text("ok"),
        () => c.text("the database does not answer", 503),
      );
    })
    .get("/metrics", async (c) => c.body(await metrics.text(worker), 200, { "content-type": metrics.contentType }))
    .route("/api", api(worker, gate))
    .route("/", dashboard(worker, gate))
    .onError((error, c) => {
      const { status, message } = failureOf(error, worker.log);
      return c.json({ error: message }, status);
    });
}
