import type { RunRequest } from "@fairlead/core";
import { type Problem, problem } from "@fairlead/model";
import type { Flow } from "./job.ts";

export interface FromBase {
  request: Pick<RunRequest, "base" | "trustedBase" | "affectedSince">;
  warnings: Problem[];
}

function noBase(base: string, loss: string): Problem {
  const remedy = "Grant `contents: read`, or give actions/checkout `fetch-depth: 2`.";
  return problem("no-base", `The base commit ${base.slice(0, 7)} could not be fetched, so ${loss}. ${remedy}`);
}

/** Looking for removed targets copies the earlier commit's files, so it is done only where one may be gone. */
function forRemovals(base: string, changed: string[]): string | undefined {
  return changed.some((file) => /(^|\/)(fairlead|clusters)\.ya?ml$/.test(file)) ? base : undefined;
}

/** What a run on unmerged code takes from the commit that it would be merged into. */
export async function fromBase({ host, job }: Flow, base: string): Promise<FromBase> {
  const changed = await host.checkout.changedSince(base);
  if (!changed) {
    const loss = "its policies are not checked and removed targets are not reported";
    return { request: { trustedBase: base }, warnings: [noBase(base, loss)] };
  }
  const affectedSince = job.affectedOnly === false ? undefined : base;
  return { request: { base: forRemovals(base, changed), trustedBase: base, affectedSince }, warnings: [] };
}

/** What a push takes from the commit before it. */
export async function fromBefore({ host, job }: Flow, before: string | undefined): Promise<FromBase> {
  if (!before || job.request.base) return { request: {}, warnings: [] };
  const changed = await host.checkout.changedSince(before);
  if (!changed) return { request: {}, warnings: [noBase(before, "removed targets are not reported")] };
  return { request: { base: forRemovals(before, changed) }, warnings: [] };
}
