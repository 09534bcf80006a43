import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { type Endpoint, send, type Untyped } from "../api.ts";

const ATTEMPTS = 25;
const PAUSE_MS = 200;

/** Calls `handle` for every object at `path`, and for every later change, for as long as the process lives. */
export async function watch(
  endpoint: Endpoint,
  path: string,
  handle: (object: Untyped, deleted: boolean) => Promise<unknown>,
): Promise<never> {
  for (; ; await sleep(PAUSE_MS)) {
    try {
      // From version 0, a watch opens with the state of the server's cache, so a reconnection misses no live object.
      // With none, it would wait for that cache to reach etcd's revision, which on etcd 3.4 an idle one never does.
      for await (const line of createInterface(await send(endpoint, "GET", `${path}?watch=true&resourceVersion=0`))) {
        const { type, object } = JSON.parse(line);
        if (type !== "ERROR") void persist(() => handle(object, type === "DELETED"));
      }
    } catch (error) {
      report(error);
    }
  }
}

/** A request that failed changed nothing, so no event would follow to have it made again. */
async function persist(attempt: () => Promise<unknown>): Promise<void> {
  for (let left = ATTEMPTS; left > 0; left--) {
    try {
      await attempt();
      return;
    } catch (error) {
      report(error);
      await sleep(PAUSE_MS);
    }
  }
}

function report(error: unknown): void {
  console.error(`stand-in kubelet: ${error}`);
}
