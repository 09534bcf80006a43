import type { KubeObject } from "@fairlead/kube";
import {
  isObject,
  type Json,
  type JsonObject,
  type PlannedChange,
  type ResourceRecord,
  stringifyJson,
} from "@fairlead/model";
import { fingerprintOf, stampOf } from "../fields/fingerprint.ts";
import { type Item, recordOf } from "../item.ts";
import { secretPaths } from "../secrets.ts";
import type { PlannedIntent } from "./intent.ts";
import type { Prelude } from "./preview.ts";

/** What planning found for one resource of the spec. */
export interface Outcome {
  item: Item;
  /** As it must stand before any write. Absent for a namespace that is created but never owned. */
  record?: ResourceRecord;
  /** Metadata at least. */
  live?: KubeObject;
  change?: PlannedChange;
  /** Present for an update. */
  intent?: PlannedIntent;
  prelude?: Prelude;
}

const ETCD_DEFAULT_LIMIT = 1.5 * 2 ** 20;

/** The server takes requests of twice that size, and a dry-run never reaches etcd. */
function doubtOfSize(object: KubeObject): Pick<PlannedChange, "unchecked"> {
  const fits = Buffer.byteLength(stringifyJson(object)) <= ETCD_DEFAULT_LIMIT;
  return fits ? {} : { unchecked: "it is over 1.5 MiB, which etcd refuses by default and a dry-run does not test" };
}

export function changeOf(
  { id, step, object }: Item,
  action: PlannedChange["action"],
  details: Partial<PlannedChange>,
): PlannedChange {
  const sensitive = secretPaths(details.before, details.after);
  return { id, step: step.name, action, sensitive, ...doubtOfSize(object), ...details };
}

export interface Proof {
  salt: string;
  autoscaled: boolean;
  /** The object in the cluster. */
  live: KubeObject;
  /** The answer to our apply, real or dry. It owns every authored field, which `live` may not. */
  answer: KubeObject;
  /** Authored fields were left to a controller, so that a change to them would not show in ours. */
  leftFields?: boolean;
  volatile?: boolean;
}

/** A record that lets later plans skip the object for as long as it stays as it is. */
export function provenRecord(
  item: Item,
  { salt, autoscaled, live, answer, leftFields, volatile }: Proof,
): ResourceRecord {
  return recordOf(item, {
    uid: live.metadata.uid,
    hash: item.hash,
    ...(autoscaled && { autoscaled }),
    ...(!volatile && { stamp: stampOf(live, salt) }),
    ...(!volatile && !leftFields && { fingerprint: fingerprintOf(answer, salt) }),
  });
}

/** The live values of just the fields that `shape` has: the nearest thing to a last rendering. */
export function projection(live: Json | undefined, shape: Json | undefined): Json | undefined {
  if (Array.isArray(live) && Array.isArray(shape)) {
    return live.map((item, index) => (index < shape.length ? (projection(item, shape[index]) as Json) : item));
  }
  if (!isObject(live) || !isObject(shape)) return live;
  const names = Object.keys(shape).filter((name) => Object.hasOwn(live, name));
  return Object.fromEntries(names.map((name) => [name, projection(live[name], shape[name])])) as JsonObject;
}
