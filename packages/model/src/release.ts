import type { TargetRef } from "./id.ts";
import type { ImageOverride } from "./images.ts";
import type { Lane } from "./lane.ts";
import type { Path } from "./path.ts";
import type { ResourceType } from "./spec.ts";

/** A release is first stored as its intent, so `generating` and `previewing` are seen in events only. */
export type ReleasePhase = "generating" | "previewing" | "applying" | "destroying" | "succeeded" | "failed";

export interface Release {
  revision: number;
  operation: "apply" | "rollback" | "destroy";
  phase: ReleasePhase;
  commit?: string;
  /** For a rollback: the revision whose spec it applies. */
  restores?: number;
  images?: ImageOverride[];
  /** Set when it failed because its run was cancelled or killed. */
  interrupted?: true;
  /** Its spec has values that differ from render to render, so the next plan compares its own with them. */
  hasGeneratedValues?: true;
  /** It left the steps that need the target's own cluster to the next release, so an earlier spec may still be live. */
  deferred?: true;
  createTime: string;
  modifiedTime: string;
}

/** Set by a rollback. Applies are skipped until `resume`. */
export interface Hold {
  /** The rollback's own revision. */
  revision: number;
  restores: number;
  since: string;
}

/** What is known of a resource that a target made, or meant to make. */
export interface ResourceRecord extends Lane {
  id: string;
  type: ResourceType;
  step: string;
  /** Absent while a write that may create it is unconfirmed. */
  uid?: string;
  /** Of the rendering that was last applied. */
  hash?: string;
  /** Of the live fields that the target owns, as that apply left them. Absent while a write is unconfirmed. */
  fingerprint?: string;
  /** Of the live object's metadata then. While it holds, the object need not even be fetched. */
  stamp?: string;
  hook?: true;
  /** It was adopted through `importedResources`, so it is never destroyed. */
  imported?: true;
  /** The spec held an autoscaler for it. */
  autoscaled?: true;
  /** It left the spec but stayed in the cluster. */
  orphan?: true;
}

export interface StepRecord extends Lane {
  /** How many steps come before it, so that it is pruned in order once it has left the spec. */
  depth: number;
  /** Of its rendering at the last attempt. */
  digest: string;
  /** Present from the step's intent until it finishes. Hooks of one attempt run once. */
  attempt?: { id: string; install: boolean; hooksDone: string[] };
}

/** Where a secret was written into a resource. */
export interface SecretPlace {
  path: Path;
  /** A keyed hash of the secret, which shows whether it is still the same. */
  proof: string;
  /** The secret is only a part of the text there. */
  embedded?: true;
}

/** All that a plan needs of a target's past, in one read. Each release's spec is stored beside it. */
export interface Ledger {
  /** Oldest first. */
  releases: Release[];
  /** Cumulative: it holds what failed and killed runs meant to create. */
  resources: ResourceRecord[];
  steps: Record<string, StepRecord>;
  /** The newest commit that the cluster was found or made to match. It moves on when an apply has nothing to do. */
  commit?: string;
  /** Of the spec stored with the last release. */
  specDigest?: string;
  images?: ImageOverride[];
  hold?: Hold;
  /** The name that it was moved from, until all that was stored under that name is erased. */
  formerName?: TargetRef;
  /** The repository that deploys the target, once a run has known it. */
  repository?: string;
  /** Of all that the last spec was rendered from. Absent where that is not known, or only part of it was applied. */
  inputsDigest?: string;
  /** Keys the seals in results. It is random, and set by the first release that succeeds. */
  sealKey?: string;
  /** The key of all hashes that cover a secret, and the places by resource identity. */
  secrets?: { key: string; places: Record<string, SecretPlace[]> };
}
