import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { configMap, type Files } from "../../rig/index.ts";
import type { RunningWorker } from "../../worker/running-worker.ts";

export function settings(name: string, version: number): Files {
  return { [`${name}/k8s/all.yaml`]: ["a", "b", "c"].map((each) => configMap(each, { version: `${version}` })) };
}

/** A project in the folder `name`. Each target has a namespace of its own, with three ConfigMaps. */
export function project(name: string, count: number, context = "local"): Files {
  const names = Array.from({ length: count }, (_, index) => `t${index}`);
  const targets = Object.fromEntries(names.map((target) => [target, { context, namespace: `${name}-${target}` }]));
  return {
    [`${name}/fairlead.yaml`]: { name, targets, steps: [{ name: "all", manifests: "k8s" }] },
    ...settings(name, 0),
  };
}

export async function until(condition: () => unknown, limitSeconds = 600): Promise<void> {
  const end = Date.now() + limitSeconds * 1000;
  while (!(await condition())) {
    if (Date.now() > end) throw new Error(`still not so after ${limitSeconds} s: ${condition}`);
    await sleep(200);
  }
}

/** Of the worker's own process: its peak memory, and the processor time that it has used. */
export function usageOf({ child }: RunningWorker): { peakMiB: number; cpuSeconds: number } {
  const peak = /VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, "utf8"))?.[1];
  const [user, system] = readFileSync(`/proc/${child.pid}/stat`, "utf8").split(" ").slice(13, 15);
  return { peakMiB: Math.round(Number(peak) / 1024), cpuSeconds: (Number(user) + Number(system)) / 100 };
}
