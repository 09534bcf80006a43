import { ApiError, type Cluster, hasStatus, type KubeObject } from "@fairlead/kube";
import {
  type DryRunResult,
  digest,
  equalJson,
  type JsonObject,
  type PlannedChange,
  stringifyJson,
  type Trace,
} from "@fairlead/model";
import { builtInHealth } from "../health/rules.ts";
import { problemsAbout } from "../refusal.ts";
import type { LiveObject } from "../trace/live.ts";
import { compareMoments } from "../trace/tree.ts";
import { changesTemplate } from "./changes.ts";
import { predict } from "./prediction.ts";
import { readSurroundings, typesToPredict } from "./surroundings.ts";

type Answer = { after: KubeObject } | Required<Pick<DryRunResult, "reason" | "message">>;

async function mergeInto(
  cluster: Cluster,
  { id, address }: LiveObject,
  spec: JsonObject,
  signal: AbortSignal,
): Promise<Answer> {
  const unknown: string[] = [];
  const onWarning = (text: string): void => void (text.startsWith("unknown field") && unknown.push(text));
  const options = { dryRun: true, signal, onWarning };
  try {
    const after = await cluster.patch(address, "strategic", { spec }, options).catch((error) => {
      // Custom resources have no strategic merge, so their lists are replaced whole.
      if (!hasStatus(error, 415)) throw error;
      return cluster.patch(address, "merge", { spec }, options);
    });
    return unknown.length > 0 ? { reason: "Invalid", message: `${id} would drop: ${unknown.join(", ")}.` } : { after };
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    return { reason: error.reason || "Refused", message: problemsAbout(error, { id })[0]?.message ?? "" };
  }
}

/** What merging `spec` into the object would set off. The caller masks `change` and makes the `specDiff` of it. */
export async function dryRunSpec(
  cluster: Cluster,
  live: LiveObject,
  spec: JsonObject,
  signal: AbortSignal,
): Promise<{ trace: Trace & { dryRunResult: DryRunResult }; change: PlannedChange }> {
  const { id, object, childTypes } = live;
  const [answer, surroundingsOf] = await Promise.all([
    mergeInto(cluster, live, spec, signal),
    readSurroundings(cluster, [object], signal, (root) => [...new Set([...childTypes, ...typesToPredict(root)])]),
  ]);
  const surroundings = surroundingsOf(object);
  const members = surroundings.forest.family(object).filter(({ kind }) => kind !== "ControllerRevision");
  const today = { ...compareMoments({ root: object, members }, { root: object, members }, new Set()), changes: [] };
  const after = "after" in answer ? answer.after : object;
  const sides = { before: { spec: object.spec }, after: { spec: after.spec } };
  const changes = !equalJson(sides.before, sides.after);
  const dryRunResult: DryRunResult = {
    ...("after" in answer ? { phase: "Succeed" } : { phase: "Failed", ...answer }),
    desiredSpecRevision: digest(`${object.metadata.uid} ${stringifyJson(spec)}`),
    observedTargetGeneration: object.metadata.generation ?? 0,
    specDiff: "",
    plan: changes
      ? predict({ live: object, after, newTemplate: changesTemplate(sides) }, surroundings)
      : { description: "", ...today },
  };
  const lacks = surroundings.unread && { lacks: [surroundings.unread] };
  return {
    trace: { id, ...builtInHealth(object), ...today, ...lacks, dryRunResult },
    change: { id, step: "", action: "update", ...sides },
  };
}
