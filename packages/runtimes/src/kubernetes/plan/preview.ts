import { type Address, type Cluster, hasStatus, type KubeObject, type WriteOptions } from "@fairlead/kube";
import {
  digest,
  type Json,
  type JsonObject,
  type Path,
  parseJson,
  stringifyJson,
  valueAt,
  withValue,
} from "@fairlead/model";
import { obsoletePaths } from "../fields/claim.ts";
import type { Settlement } from "../fields/ownership.ts";
import { isMalformed } from "../refusal.ts";
import { obstacles } from "./obstacles.ts";

/** A write that must come before the apply, where server-side apply alone cannot get there. */
export type Prelude = { kind: "clear"; paths: Path[] } | { kind: "put" };

export interface Preview {
  answer: KubeObject;
  prelude?: Prelude;
}

/** One object, and how to reach it. */
export interface Call {
  cluster: Cluster;
  address: Address;
  options: WriteOptions;
}

/** A strategic patch removes a list item only if it says so. */
function deletingItem(patch: KubeObject, path: Path): KubeObject {
  const [list, last] = [path.slice(0, -1), path.at(-1)];
  const items = valueAt(patch, list);
  if (typeof last !== "object" || !("key" in last) || !Array.isArray(items)) return patch;
  return withValue(patch, list, [...items, { ...last.key, $patch: "delete" }]);
}

export async function sendPrelude(
  call: Call,
  prelude: Prelude,
  body: KubeObject,
  live: KubeObject,
): Promise<KubeObject> {
  const { cluster, address, options } = call;
  if (prelude.kind === "put") {
    return cluster.replace(
      address,
      withValue(body, ["metadata", "resourceVersion"], live.metadata.resourceVersion),
      options,
    );
  }
  const isField = (path: Path): boolean => typeof path.at(-1) === "string";
  const patch = prelude.paths.filter(isField).reduce((rest, path) => withValue(rest, path, null), body);
  return cluster.patch(address, "strategic", prelude.paths.reduce(deletingItem, patch), options).catch((error) => {
    // Custom resources know no strategic merge.
    if (!hasStatus(error, 415)) throw error;
    return cluster.patch(address, "merge", patch, options);
  });
}

/** A dry-run cannot make a claim first, so what the claim frees is removed by hand and defaulted by the server. */
async function withoutObsolete(
  call: Call,
  merged: KubeObject,
  obsolete: Path[],
  live: KubeObject,
): Promise<KubeObject> {
  const wanted = obsolete.reduce((object, path) => withValue(object, path, undefined), merged);
  if (wanted === merged) return merged;
  const { compare } = (await import("fast-json-patch")).default;
  const content = ({ status: _status, metadata, ...rest }: KubeObject): JsonObject => {
    const { labels, annotations, finalizers, ownerReferences } = metadata;
    return parseJson(stringifyJson({ ...rest, metadata: { labels, annotations, finalizers, ownerReferences } }));
  };
  return call.cluster.patch(
    call.address,
    "json",
    compare(content(live), content(wanted)) as unknown as Json,
    call.options,
  );
}

/** What the object would be after the update. Throws the server's refusal of the plain apply if nothing gets there. */
export async function previewUpdate(
  call: Call,
  { body, claim }: Settlement,
  live: KubeObject,
  mayPut: boolean,
): Promise<Preview> {
  try {
    const answer = await call.cluster.apply(call.address, body, { ...call.options, force: true });
    return {
      answer: claim.managedFields ? await withoutObsolete(call, answer, obsoletePaths(claim, body), live) : answer,
    };
  } catch (refusal) {
    if (!isMalformed(refusal)) throw refusal;
    const obsolete = obsoletePaths(claim, body);
    const preludes = (refusal.status === 422 ? obstacles(refusal, body, live) : [])
      .filter((blocking) => blocking.length > 0 || claim.managedFields)
      .map((blocking): Prelude => ({ kind: "clear", paths: [...blocking, ...obsolete] }));
    if (mayPut) preludes.push({ kind: "put" });
    for (const prelude of preludes) {
      try {
        const answer = await sendPrelude(call, prelude, body, live);
        return {
          prelude,
          answer: prelude.kind === "put" ? answer : await withoutObsolete(call, answer, obsolete, live),
        };
      } catch (error) {
        if (!isMalformed(error)) throw error;
      }
    }
    throw refusal;
  }
}

/**
 * Has the server judge an object that cannot be sent as it is, because its name is taken or its namespace is
 * missing. Throws only where the object itself is at fault. Undefined where the server gave no object back.
 */
export async function previewCreation(
  { cluster, address, options }: Call,
  body: KubeObject,
): Promise<KubeObject | undefined> {
  const placed = withValue(body, ["metadata", "namespace"], address.namespace);
  return cluster.create({ type: address.type, namespace: address.namespace }, placed, options).catch((error) => {
    const onlyTaken = hasStatus(error, 422) && error.causes.every(({ message }) => /already allocated/.test(message));
    if (isMalformed(error) && !onlyTaken) throw error;
    if (![400, 403, 404, 409, 422, 500].some((status) => hasStatus(error, status))) throw error;
    return undefined;
  });
}

/** The object as it would be if it were deleted and created again. */
export async function previewReplacement(call: Call, body: KubeObject): Promise<KubeObject | undefined> {
  await previewCreation(call, body);
  // The real name only ever earns "already exists". Kinds with rules for names refuse the other, which is no fault.
  const { name } = body.metadata;
  const probe = `x${digest(name).slice(0, 12)}`;
  const answer = await previewCreation(call, withValue(body, ["metadata", "name"], probe)).catch((error) => {
    if (!isMalformed(error)) throw error;
  });
  return answer ? parseJson<KubeObject>(stringifyJson(answer).replaceAll(probe, name)) : undefined;
}
