import { formatTarget, memo, type Target } from "@fairlead/model";
import pLimit from "p-limit";
import type { Finding } from "./present.ts";

export interface WaveOptions {
  /** `forward`: each target after those it depends on. `backward`: before them. `none`: all at once. */
  order: "forward" | "backward" | "none";
  maxParallel: number;
  /** Targets that have already failed, and so stop those that wait for them. */
  settled: Map<Target, Finding>;
}

/** Whether those that wait for this target may go ahead. */
function clears({ status, errors, ahead }: Finding): boolean {
  return !errors?.length && (status !== "skipped" || ahead === true);
}

/** Runs each target once those that it waits for have succeeded. One that is not among `targets` is not waited for. */
export async function inWaves(
  targets: Target[],
  work: (target: Target) => Promise<Finding>,
  options: WaveOptions,
): Promise<Map<Target, Finding>> {
  const { order, maxParallel, settled } = options;
  const byName = new Map(targets.map((target) => [formatTarget(target), target]));
  const waitsFor = new Map<Target, Target[]>(targets.map((target) => [target, []]));
  for (const target of order === "none" ? [] : targets) {
    for (const other of target.dependsOn.flatMap((ref) => byName.get(formatTarget(ref)) ?? [])) {
      if (order === "forward") waitsFor.get(target)?.push(other);
      else waitsFor.get(other)?.push(target);
    }
  }
  const limit = pLimit(maxParallel);
  const runs = new Map<Target, Promise<Finding>>();
  const run = (target: Target): Promise<Finding> =>
    memo(runs, target, async (): Promise<Finding> => {
      const known = settled.get(target);
      if (known) return known;
      const earlier = waitsFor.get(target) ?? [];
      const findings = await Promise.all(earlier.map(run));
      const blocker = earlier.find((_, index) => !clears(findings[index] as Finding));
      if (!blocker) return limit(() => work(target));
      return { status: "skipped", reason: `It waits for ${formatTarget(blocker)}, which was not released.` };
    });
  return new Map(await Promise.all(targets.map(async (target) => [target, await run(target)] as const)));
}
