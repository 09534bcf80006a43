import type { Address, KubeObject } from "@fairlead/kube";
import { type Item, ownedBy, recordOf } from "../item.ts";
import { visible } from "../visible.ts";
import { changeOf, type Outcome } from "./outcome.ts";
import { type Call, previewCreation } from "./preview.ts";
import type { Survey } from "./survey.ts";

/** It always exists, and a dry-run there finds the faults that do not depend on the namespace. */
const PROBE_NAMESPACE = "default";

export function dryRunCall({ resource }: Item, address: Address, survey: Survey): Call {
  const onWarning = (text: string): void => survey.warn("server-warning", `${resource.id}: ${text}`, resource);
  return { cluster: survey.cluster, address, options: { dryRun: true, signal: survey.input.signal, onWarning } };
}

export function creation(item: Item, result: KubeObject, survey: Survey, unchecked?: string): Outcome {
  const record = survey.recordOf(item);
  const deletedByHand = record?.uid !== undefined && record.hash === item.hash && !record.orphan;
  return {
    item,
    record: recordOf(item),
    change: changeOf(item, "create", {
      after: visible(result, item.object),
      ...(unchecked && { unchecked }),
      ...(deletedByHand && { drift: true, reason: "it was deleted since the last release" }),
    }),
  };
}

/** Throws if the object is malformed. */
export async function probe(item: Item, address: Address, inMissingNamespace: boolean, survey: Survey): Promise<void> {
  const namespace = inMissingNamespace ? PROBE_NAMESPACE : address.namespace;
  // Warnings there would be about the wrong namespace.
  const call: Call = {
    cluster: survey.cluster,
    address: { ...address, namespace },
    options: { dryRun: true, metadataOnly: true, signal: survey.input.signal },
  };
  await previewCreation(call, ownedBy(survey.owner, item.object));
}

export function previewApply(item: Item, address: Address, survey: Survey): Promise<KubeObject> {
  const { cluster, options } = dryRunCall(item, address, survey);
  return cluster.apply(address, ownedBy(survey.owner, item.object), { ...options, force: true });
}
