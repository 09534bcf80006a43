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
}

export interface Comment {
  id: number;
  pull: number;
  author: string;
  body: string;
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
  statuses: DeploymentStatus[];
}

export type Permission = "contents" | "pull-requests" | "deployments";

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
  deployments: Deployment[];
  nextId(): number;
}
