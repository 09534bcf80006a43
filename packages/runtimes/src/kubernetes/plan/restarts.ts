import type { KubeObject } from "@fairlead/kube";
import { digest, isObject, type Json, RESTART_ANNOTATION, valueAt, withValue } from "@fairlead/model";
import { HASH_SEPARATOR, hashOf, type Item } from "../item.ts";
import { TEMPLATE } from "../kinds.ts";
import type { Survey } from "./survey.ts";

export const COUNTER = [...TEMPLATE, "metadata", "annotations", "fairlead.dev/config-version"];
export const KIND_OF_FIELD = new Map([
  ...["secret", "secretRef", "secretKeyRef"].map((field) => [field, "Secret"] as const),
  ...["configMap", "configMapRef", "configMapKeyRef"].map((field) => [field, "ConfigMap"] as const),
]);

/** As `Secret/name`. */
export function usedBy(value: Json | undefined): string[] {
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([field, child]) => {
    const kind = KIND_OF_FIELD.get(field);
    return kind && isObject(child) ? `${kind}/${child.secretName ?? child.name}` : usedBy(child);
  });
}

/** Only what is written before the workload, or its new Pods could still start with the old content. */
function sourcesOf({ object, step }: Item, items: Item[], survey: Survey): Item[] {
  const earlier = new Set([step.name]);
  for (const name of earlier) {
    for (const before of survey.input.spec.steps.find((known) => known.name === name)?.dependsOn ?? [])
      earlier.add(before);
  }
  const used = new Set(usedBy(valueAt(object, TEMPLATE)));
  return items.filter(
    ({ object: { apiVersion, kind, metadata }, step: { name } }) =>
      used.has(`${kind}/${metadata.name}`) &&
      apiVersion === "v1" &&
      metadata.namespace === object.metadata.namespace &&
      earlier.has(name),
  );
}

function contentHash({ resource, object: { data, binaryData } }: Item): string {
  return hashOf({ ...resource, attributes: { data, binaryData } });
}

function counted(item: Item, items: Item[], survey: Survey): Item {
  const sources = sourcesOf(item, items, survey);
  const [, recordedContent, recordedCount = "0"] = survey.recordOf(item)?.hash?.split(HASH_SEPARATOR) ?? [];
  // A run that did not finish may have used the next number, for other content, without recording it.
  const { releases } = survey.input.ledger;
  const unfinished = releases.length - 1 - releases.findLastIndex(({ phase }) => phase === "succeeded");
  // What a run leaves out has not changed, though it is missing from the digest.
  const stands =
    survey.input.partial &&
    sources.length < new Set(usedBy(valueAt(item.object, TEMPLATE))).size &&
    sources.every((source) => unfinished === 0 && survey.recordOf(source)?.hash === source.hash);
  const seen = sources.length > 0 ? digest(sources.map(contentHash).sort().join()) : undefined;
  const content = stands ? recordedContent : seen;
  if (content === undefined) return item;
  const count = content === recordedContent ? recordedCount : String(Number(recordedCount) + 1 + unfinished);
  const object = withValue<KubeObject>(item.object, COUNTER, count);
  return { ...item, object, hash: [item.hash, content, count].join(HASH_SEPARATOR) };
}

/**
 * Puts a number on the Pods of workloads that ask for it, which grows when their Secrets or ConfigMaps change.
 * A checksum there would let anyone who can read the workload test guesses at a password, so that stays in the record.
 */
export function withRestarts(items: Item[], survey: Survey): Item[] {
  return items.map((item) =>
    item.object.metadata.annotations?.[RESTART_ANNOTATION] === "true" ? counted(item, items, survey) : item,
  );
}
