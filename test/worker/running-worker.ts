import { createHmac, randomUUID } from "node:crypto";
import { devNull } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { repositoryPayload } from "../rig/github/payloads.ts";
import { root, scratchProject, start, tool, type Untyped } from "../rig/index.ts";
import type { Running } from "../rig/process.ts";
import { APP_ID, type GitHubForApp, INSTALLATION } from "./github-app.ts";

export const builtWorker = join(root, "apps/worker/dist/fairlead-worker.mjs");
export const API_TOKEN = "token-of-the-operator";
export const WEBHOOK_SECRET = "secret-of-the-webhook";
export const SHOP = { kind: "GitRepository", name: "acme/shop" };

export interface WorkerOptions {
  config: object;
  github?: GitHubForApp;
  /** A path. */
  kubeconfig?: string;
  env?: Record<string, string | undefined>;
  /** Default: the built worker under Node. */
  command?: string[];
}

export interface RunningWorker extends Running, AsyncDisposable {
  url: string;
  /** Sends a signed delivery, and returns the status of the answer. */
  deliver(event: { name: string; payload: object }, id?: string): Promise<number>;
  /** Calls the API, with a POST if there is a body. */
  api(path: string, body?: object): Promise<Response>;
  status(deployment: string): Promise<Untyped>;
  /** The reasons of the Ready conditions of a deployment's targets, by name. */
  reasons(deployment: string): Promise<Record<string, string>>;
}

export function signed(body: string): string {
  return `sha256=${createHmac("sha256", WEBHOOK_SECRET).update(body).digest("hex")}`;
}

export function conditionOf(status: Untyped, type = "Ready"): Untyped {
  return status.conditions.find((condition: Untyped) => condition.type === type);
}

/** The event for a click on a check run's button. */
export function click(check: Untyped, identifier: string, login = "maintainer"): { name: string; payload: object } {
  const payload = { action: "requested_action", check_run: check, requested_action: { identifier }, sender: { login } };
  return { name: "check_run", payload: { ...payload, repository: repositoryPayload() } };
}

export function spawnWorker({ config, github, kubeconfig, env, command }: WorkerOptions): Running {
  const { directory } = scratchProject({ "worker.yaml": config });
  const args = [...(command ?? [tool("node"), builtWorker]), "--config", join(directory, "worker.yaml")];
  // So that a test which times out leaves no worker behind.
  return start("setpriv", ["--pdeathsig=KILL", ...args], {
    cwd: directory,
    env: {
      PORT: "0",
      FAIRLEAD_HOST: "127.0.0.1",
      KUBECONFIG: kubeconfig ?? devNull,
      DATABASE_URL: undefined,
      FAIRLEAD_DATA_DIR: join(directory, "data"),
      FAIRLEAD_API_TOKEN: API_TOKEN,
      GITHUB_WEBHOOK_SECRET: WEBHOOK_SECRET,
      GITHUB_APP_ID: APP_ID,
      GITHUB_PRIVATE_KEY: github?.privateKey,
      GITHUB_API_URL: github?.url,
      TMPDIR: directory,
      ...env,
    },
  });
}

/** Resolves once it listens. */
export async function startWorker(options: WorkerOptions): Promise<RunningWorker> {
  const running = spawnWorker(options);
  const { child, output, done } = running;
  const portOf = (): string | undefined => /"port":(\d+)/.exec(output.stdout)?.[1];
  while (!portOf()) {
    if (child.exitCode !== null || child.signalCode)
      throw new Error(`the worker ended:\n${output.stderr}${output.stdout}`);
    await sleep(50);
  }
  const url = `http://127.0.0.1:${portOf()}`;
  const api: RunningWorker["api"] = (path, body) =>
    fetch(`${url}/api${path}`, {
      headers: { authorization: `Bearer ${API_TOKEN}` },
      ...(body && { method: "POST", body: JSON.stringify(body) }),
    });
  const status = async (name: string): Promise<Untyped> =>
    ((await (await api(`/deployments/${name}`)).json()) as Untyped).status;
  return {
    ...running,
    url,
    api,
    status,
    async reasons(name) {
      const { targets } = await status(name);
      return Object.fromEntries(
        targets.map((each: Untyped) => [each.name, each.vanished ? "vanished" : conditionOf(each)?.reason]),
      );
    },
    async deliver({ name, payload }, id = randomUUID()) {
      const body = JSON.stringify({ ...payload, installation: { id: INSTALLATION } });
      const headers = { "x-github-event": name, "x-github-delivery": id, "x-hub-signature-256": signed(body) };
      const response = await fetch(`${url}/webhook`, { method: "POST", headers, body });
      await response.arrayBuffer();
      return response.status;
    },
    async [Symbol.asyncDispose]() {
      child.kill("SIGKILL");
      await done;
    },
  };
}
