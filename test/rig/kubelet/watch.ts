import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { type Endpoint, send, type Untyped } from "../api.ts";

/** Calls `handle` for every object at `path`, and for every later change, for as long as the process lives. */
export async function watch(
  endpoint: Endpoint,
  path: string,
  handle: (object: Untyped, deleted: boolean) => Promise<unknown>,
): Promise<never> {
  for (; ; await sleep(200)) {
    try {
      // With no resourceVersion, a watch opens with the present state, so a reconnection misses no live object.
      for await (const line of createInterface(await send(endpoint, "GET", `${path}?watch=true`))) {
        const { type, object } = JSON.parse(line);
        if (type !== "ERROR") handle(object, type === "DELETED").catch(report);
      }
    } catch (error) {
      report(error);
    }
  }
}

function report(error: unknown): void {
  console.error(`stand-in kubelet: ${error}`);
}
