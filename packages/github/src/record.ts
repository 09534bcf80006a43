import { brotliCompressSync, brotliDecompressSync, constants } from "node:zlib";
import {
  type Change,
  digest,
  formatTarget,
  identityOf,
  locatedId,
  locatedIdentity,
  type Result,
  type TargetRef,
  type TargetResult,
  writes,
} from "@fairlead/model";

/** What a plan comment showed of one target, as short hashes. */
export interface TargetRecord {
  /** Its deletions, its replacements, and the orphans that approval would delete. */
  removals: string[];
  /** The removals that were shown when the record's label was set. */
  approved: string[];
  /** Of all its changes together. */
  digest: string;
  /** Left out where they would crowd out the report. */
  changes?: string[];
}

/** Hidden in each plan comment, so that the merge knows what reviewers saw. */
export interface PlanRecord {
  version: 1;
  /** The commit of the pull request that was planned. */
  head?: string;
  /** The event that had last set the approval label, if it was set when the comment was written. */
  label?: number;
  targets: Record<string, TargetRecord>;
}

const MAX_DETAILED_BYTES = 10_000;
const MAX_RECORD_BYTES = 30_000;

export function targetKey(target: TargetRef): string {
  return digest(formatTarget(target)).slice(0, 10);
}

export function removalKey(action: Change["action"], id: string): string {
  return digest(`${action === "orphan" ? "delete" : action} ${identityOf(id)}`).slice(0, 10);
}

export function removes({ action }: Change): boolean {
  return action === "delete" || action === "replace";
}

const OBJECT_KEY_LENGTH = 5;

/** A hash of the object, then one of what happens to it. Line numbers and context are no part of that. */
export function changeKey(change: Change): string {
  const { action, diff } = change;
  const edit = action === "delete" ? "" : diff.match(/^[+-].*/gm)?.join("\n");
  return digest(locatedIdentity(change)).slice(0, OBJECT_KEY_LENGTH) + digest(`${action} ${edit}`).slice(0, 4);
}

export function objectOf(changeKey: string): string {
  return changeKey.slice(0, OBJECT_KEY_LENGTH);
}

/** Removals are tracked on their own. */
export function otherChanges({ changes }: TargetResult): Change[] {
  return changes.filter((change) => writes(change) && !removes(change));
}

export function digestOf(changeKeys: string[]): string {
  return digest(changeKeys.toSorted().join()).slice(0, 8);
}

/** `label` is the event that last set the approval label, if it is set now. */
export function approvedIn(record: PlanRecord | undefined, key: string, label: number | undefined): string[] {
  const target = record?.targets[key];
  if (!target || label === undefined) return [];
  // A label that the record has not seen was set later, while the comment showed these removals.
  return record.label === label ? target.approved : target.removals;
}

export function recordOf(result: Result, previous: PlanRecord | undefined, label: number | undefined): PlanRecord {
  const targets: PlanRecord["targets"] = {};
  // An approval outlives a plan that fails, or that leaves its target out.
  for (const key of Object.keys(previous?.targets ?? {})) {
    const approved = approvedIn(previous, key, label);
    if (approved.length > 0) targets[key] = { removals: [], approved, digest: "", changes: [] };
  }
  for (const target of result.targets) {
    const key = targetKey(target);
    const removals = target.changes.filter((change) => removes(change) || change.needsApproval);
    const changes = otherChanges(target).map(changeKey);
    targets[key] = {
      removals: removals.map((change) => removalKey(change.action, locatedId(change))),
      approved: targets[key]?.approved ?? [],
      digest: digestOf(changes),
      changes,
    };
  }
  return { version: 1, head: result.commit, label, targets };
}

function pack(record: PlanRecord): string {
  const params = { [constants.BROTLI_PARAM_QUALITY]: 5 };
  return brotliCompressSync(JSON.stringify(record), { params }).toString("base64");
}

/** Undefined where even the removals alone do not fit. */
export function encodeRecord(record: PlanRecord): string | undefined {
  const detailed = pack(record);
  if (detailed.length <= MAX_DETAILED_BYTES) return detailed;
  const brief = Object.entries(record.targets).map(([key, target]) => [key, { ...target, changes: undefined }]);
  const packed = pack({ ...record, targets: Object.fromEntries(brief) });
  return packed.length <= MAX_RECORD_BYTES ? packed : undefined;
}

function isTargetRecord({ removals, approved, digest, changes = [] }: TargetRecord): boolean {
  const isKeys = (list: unknown): boolean => Array.isArray(list) && list.every((key) => typeof key === "string");
  return typeof digest === "string" && [removals, approved, changes].every(isKeys);
}

/** A record that cannot be read showed nothing and approves nothing. */
export function decodeRecord(data: string | undefined): PlanRecord | undefined {
  try {
    const text = brotliDecompressSync(Buffer.from(data ?? "", "base64"), { maxOutputLength: 2 ** 26 }).toString();
    const record: PlanRecord = JSON.parse(text);
    return record.version === 1 && Object.values(record.targets).every(isTargetRecord) ? record : undefined;
  } catch {
    return undefined;
  }
}
