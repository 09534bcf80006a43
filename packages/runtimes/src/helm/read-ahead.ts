import { type Cluster, NAMESPACE_TYPE } from "@fairlead/kube";
import { helmSelector, type Ledger, ownerOf, parseId, type Target } from "@fairlead/model";
import { readAhead } from "../kubernetes/plan/live.ts";
import { collectionOf } from "./drivers.ts";
import { locationOf } from "./storage.ts";

/** Starts the reads that a plan makes of unchanged releases, so that the answers arrive while Helm renders. */
export async function readReleases(
  cluster: Cluster,
  target: Target,
  ledger: Ledger,
  signal: AbortSignal,
): Promise<void> {
  const records = ledger.resources.filter(({ type, context }) => type === "Helm" && context === undefined);
  if (records.length === 0) return;
  const options = { metadataOnly: true, signal };
  if (target.namespace) cluster.readAhead({ type: NAMESPACE_TYPE, name: target.namespace }, options);
  for (const location of records.flatMap(({ id }) => locationOf(id) ?? [])) {
    if (location.kind === "SQL") continue;
    cluster.readAhead(collectionOf(location), { ...options, labelSelector: helmSelector(location) });
  }
  const objects = records.filter(({ stamp, orphan }) => stamp && !orphan).map(({ id }) => parseId(id));
  await readAhead(cluster, ownerOf(target), objects, signal);
}
