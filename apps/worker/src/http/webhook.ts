import { createHmac, randomUUID } from "node:crypto";
import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { type Delivery, tasksOf } from "../github/deliveries.ts";
import type { Metrics } from "../metrics.ts";
import type { Task } from "../queue.ts";
import type { Worker } from "../worker.ts";
import { matches } from "./token.ts";

/** GitHub sends nothing larger. */
const MAX_BODY_BYTES = 25 * 1024 * 1024;

export function webhook({ config, environment, queue, github, log }: Worker, metrics: Metrics): Hono {
  return new Hono().post(
    "/",
    async (c, next) => {
      const end = metrics.deliveries.startTimer();
      await next();
      end({ status: c.res.status });
    },
    bodyLimit({ maxSize: MAX_BODY_BYTES, onError: (c) => c.json({ error: "The body is over 25 MiB." }, 413) }),
    async (c) => {
      const body = Buffer.from(await c.req.arrayBuffer());
      const signature = `sha256=${createHmac("sha256", environment.webhookSecret).update(body).digest("hex")}`;
      if (!matches(c.req.header("x-hub-signature-256"), signature)) return c.json({ error: "Bad signature." }, 401);
      const event = c.req.header("x-github-event") ?? "";
      const delivery = c.req.header("x-github-delivery") ?? randomUUID();
      let tasks: Task[];
      try {
        const payload: Delivery = JSON.parse(body.toString());
        tasks = tasksOf(config, event, delivery, payload);
        const { installation, repository } = payload;
        if (tasks.length > 0 && installation) github.noteInstallation(String(repository?.full_name), installation.id);
      } catch {
        return c.json({ error: "The body is not the JSON of this event." }, 400);
      }
      await queue.add(...tasks);
      log.debug({ event, delivery, tasks: tasks.length }, "delivery");
      return c.json({ queued: tasks.length }, 202);
    },
  );
}
