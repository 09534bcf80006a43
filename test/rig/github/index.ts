import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { pathToFileURL } from "node:url";
import { listen } from "../ports.ts";
import { type Files, gitEnv, type ScratchRepository, scratchProject, scratchRepository } from "../scratch.ts";
import {
  openPullRequest,
  type PullRequest,
  pushEvent,
  type WorkflowEvent,
  workFrom,
  workflowEvent,
} from "./history.ts";
import { apiListener, type Exchange, type Fault, type Traffic } from "./server.ts";
import { ACTIONS_BOT, type Deployment, type Identity, type Issue, REPOSITORY, type State } from "./state.ts";

export type { PullRequest, WorkflowEvent };

/** One repository on a stand-in GitHub. Its history is real git; its REST API listens on loopback. */
export interface GitHub extends AsyncDisposable {
  /** For GITHUB_API_URL. */
  url: string;
  /** As `acme/shop`. */
  repository: string;
  origin: ScratchRepository;
  deployments: Deployment[];
  issues: Issue[];
  requests: Exchange[];
  /** Default: the workflow's own token, with all that Fairlead asks for. */
  token(identity?: Partial<Identity>): string;
  openPullRequest(files: Files, options?: { fork?: boolean }): PullRequest;
  /** Commits with no pull request: to `main`, or on top of it to another ref such as `refs/tags/v1`. */
  push(files?: Files, ref?: string): WorkflowEvent;
  /** A `workflow_dispatch` on `main`, or another event that carries nothing of its own. */
  dispatch(name?: string): WorkflowEvent;
  /** A new folder with one commit and, unless asked for, no history, as actions/checkout makes it. */
  checkout(commit: string, history?: boolean): string;
  fail(fault: Fault): void;
  /** Throws if a request came that the stand-in has no answer to. */
  stop(): Promise<void>;
}

/** `files` are the first commit of `main`. */
export async function startGitHub(files: Files = {}): Promise<GitHub> {
  const origin = scratchRepository(files);
  origin.git("config", "uploadpack.allowAnySHA1InWant", "true");
  let lastId = 1000;
  const state: State = {
    url: "",
    origin,
    pulls: [],
    comments: [],
    issues: [],
    collaborators: { maintainer: "write" },
    deployments: [],
    nextId: () => ++lastId,
  };
  const traffic: Traffic = { tokens: new Map(), faults: [], requests: [], unexpected: [] };
  const server = createServer(apiListener(state, traffic));
  state.url = `http://127.0.0.1:${await listen(server)}`;

  const stop = async (): Promise<void> => {
    server.close().closeAllConnections();
    if (traffic.unexpected.length > 0) throw new Error(`unexpected requests:\n${traffic.unexpected.join("\n")}`);
  };
  return {
    url: state.url,
    repository: REPOSITORY,
    origin,
    deployments: state.deployments,
    issues: state.issues,
    requests: traffic.requests,
    token(identity) {
      const token = `ghs_${randomUUID()}`;
      const permissions = {
        contents: "read",
        "pull-requests": "write",
        deployments: "write",
        issues: "write",
      } as const;
      traffic.tokens.set(token, { login: ACTIONS_BOT, permissions, ...identity });
      return token;
    },
    openPullRequest: (changed, { fork = false } = {}) => openPullRequest(state, changed, fork),
    push(changed = {}, ref = "refs/heads/main") {
      const before = origin.git("rev-parse", "main");
      if (ref === "refs/heads/main") origin.commit(changed);
      else
        origin.git(
          "update-ref",
          ref,
          workFrom(state, "main", () => origin.commit(changed)),
        );
      return pushEvent(state, ref, before);
    },
    dispatch: (name = "workflow_dispatch") => workflowEvent(name, "refs/heads/main", origin.git("rev-parse", "main")),
    checkout(commit, history) {
      const { directory } = scratchProject();
      const git = (...args: string[]): unknown =>
        execFileSync("git", args, { cwd: directory, env: { ...process.env, ...gitEnv }, stdio: "pipe" });
      git("init");
      git("remote", "add", "origin", pathToFileURL(origin.directory).href);
      git("fetch", ...(history ? [] : ["--depth=1"]), "origin", commit);
      git("checkout", "--detach", "FETCH_HEAD");
      return directory;
    },
    fail: (fault) => void traffic.faults.push(fault),
    stop,
    [Symbol.asyncDispose]: stop,
  };
}
