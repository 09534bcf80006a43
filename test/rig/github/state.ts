import type { Untyped } from "../api.ts";
import type { ScratchRepository } from "../scratch.ts";

export const REPOSITORY = "acme/shop";
export const ACTIONS_BOT = "github-actions[bot]";

export interface Pull {
  number: number;
  branch: string;
  fork: boolean;
  head: string;
  labels: string[];
  events: { id: number; event: "labeled" | "unlabeled"; label: string }[];
  /** Set once it is merged: the last commit that the merge put on `main`. */
  mergeCommit?: string;
  /** The commits of `main` that it brought. */
  landed: string[];
  /** The last test merge. */
  testMerge?: string;
  /** Closed without a merge. */
  abandoned?: boolean;
}

export interface Comment {
  id: number;
  pull: number;
  author: string;
  body: string;
  /** Ids stand for seconds, so that later is always later. */
  updated: number;
}

export interface Issue {
  number: number;
  author: string;
  title: string;
  body: string;
  state: "open" | "closed";
  labels: string[];
}

export interface DeploymentStatus {
  id: number;
  state: string;
  description?: string;
  log_url?: string;
}

export interface Deployment {
  id: number;
  ref: string;
  sha: string;
  environment: string;
  description?: string;
  payload?: Untyped;
  transient_environment?: boolean;
  statuses: DeploymentStatus[];
}

export type Permission = "contents" | "pull-requests" | "deployments" | "issues";

export interface Identity {
  /** One that ends in `[bot]` is an App's installation. */
  login: string;
  permissions: Partial<Record<Permission, "read" | "write">>;
}

export interface State {
  url: string;
  origin: ScratchRepository;
  pulls: Pull[];
  comments: Comment[];
  issues: Issue[];
  /** Anyone else can read. */
  collaborators: Record<string, "admin" | "write" | "read">;
  deployments: Deployment[];
  nextId(): number;
}
