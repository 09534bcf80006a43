import { gunzipSync } from "node:zlib";
import { digest, type Ledger } from "@fairlead/model";
import { vi } from "vitest";
import type { Untyped } from "../rig/api.ts";
import {
  annotated,
  job,
  type Project,
  type ProjectOptions,
  project,
  sharedCluster,
  spawnFairlead,
} from "../rig/index.ts";
import { type ClusterProxy, type Fault, type ProxiedRequest, startProxy } from "../rig/proxy.ts";

export type Matcher = (request: ProxiedRequest) => boolean;

export const until = <T>(condition: () => T | Promise<T>) => vi.waitUntil(condition, { timeout: 90_000, interval: 50 });

export const writeTo =
  (ending: string, method?: string): Matcher =>
  (request) =>
    request.write && request.path.endsWith(ending) && (!method || request.method === method);

/** The `n`th request that matches, counted from 1. */
export function nth(n: number, matches: Matcher = () => true): Matcher {
  let seen = 0;
  return (request) => matches(request) && ++seen === n;
}

export const hook = (name: string, phase: string, image: string, policy?: string) =>
  annotated(job(name, image), {
    "fairlead.dev/hook": phase,
    ...(policy && { "fairlead.dev/hook-delete-policy": policy }),
  });

/** A project that reaches its cluster through a proxy, with the means to end its runs at a chosen request. */
export class Stage {
  readonly app: Project;
  readonly proxy: ClusterProxy;

  constructor(app: Project, proxy: ClusterProxy) {
    this.app = app;
    this.proxy = proxy;
  }

  /** Starts the built CLI. `act` is called at the first request that matches, and decides that request's fate. */
  start(args: string[], at: Matcher, act: (signal: (name: NodeJS.Signals) => void) => Fault | undefined) {
    const { app, proxy } = this;
    const forwarded: ProxiedRequest[] = [];
    const state: { reached?: ProxiedRequest } = {};
    const running = spawnFairlead([...args, "--yes", "--json"], { cwd: app.directory, kubeconfig: proxy.kubeconfig });
    proxy.inject((request) => {
      const reaches = !state.reached && at(request);
      if (reaches) state.reached = request;
      const fault = reaches ? act((name) => running.child.kill(name)) : undefined;
      if (request.write && !fault?.hang && !fault?.status && fault?.reset !== "before") forwarded.push(request);
      return fault;
    });
    const done = running.done.then(async (exit) => {
      await until(() => forwarded.every(({ status }) => status));
      proxy.inject();
      return exit;
    });
    return { child: running.child, state, done };
  }

  /** Kills a run at a request, which then takes effect or not. The lock's time is cut short, to spare the wait. */
  async kill(args: string[], at: Matcher, side: "before" | "after" = "after", targets = ["main"]): Promise<void> {
    const exit = await this.start(args, at, (signal) => {
      signal("SIGKILL");
      return side === "before" ? { hang: true } : undefined;
    }).done;
    if (exit.code !== null) throw new Error(`the run ended before the kill:\n${exit.stdout}`);
    for (const target of targets) await this.app.patch(await this.lease(target), { spec: { leaseDurationSeconds: 1 } });
  }

  /** The backend's objects for this project, read past the product. */
  async #stored(path: string, target = "main"): Promise<Untyped[]> {
    const id = digest(JSON.stringify([this.app.name, target]));
    return (await this.app.cluster.get(`${path}?labelSelector=fairlead.dev/releases-of=${id}`)).items;
  }

  async lease(target?: string): Promise<Untyped> {
    const [lease] = await this.#stored("/apis/coordination.k8s.io/v1/leases", target);
    return lease && { ...lease, apiVersion: "coordination.k8s.io/v1", kind: "Lease" };
  }

  /** Such as `ledger` and `spec-3`, sorted. A killed run leaves no trace, so those are left out. */
  async records(): Promise<string[]> {
    return (await this.#stored("/api/v1/secrets"))
      .map(({ metadata }) => metadata.name.replace(/^[^.]*\./, ""))
      .filter((key) => !key.startsWith("trace-"))
      .sort();
  }

  async ledger(): Promise<Ledger> {
    const head = (await this.#stored("/api/v1/secrets")).find(({ metadata }) => metadata.name.endsWith(".ledger"));
    const record = Buffer.from(head.data.record, "base64");
    return JSON.parse(gunzipSync(record.subarray(record.indexOf("\n") + 1)).toString());
  }

  /** Each release as `2 failed interrupted`. */
  async phases(): Promise<string[]> {
    const { releases = [] } = await this.app.must("releases");
    return releases.map(
      ({ revision, phase, interrupted }) => `${revision} ${phase}${interrupted ? " interrupted" : ""}`,
    );
  }

  /** How often an object was created through the proxy. */
  creations(ending: string): number {
    return this.proxy.requests.filter((request) => writeTo(ending)(request) && request.status === 201).length;
  }
}

export async function stage(
  { onTestFinished }: { onTestFinished(cleanUp: () => Promise<void>): void },
  objects: object[],
  options: ProjectOptions = {},
): Promise<Stage> {
  const proxy = await startProxy(sharedCluster());
  onTestFinished(() => proxy.stop());
  const name = await sharedCluster().namespace();
  return new Stage(project(objects, { name, kubeconfig: proxy.kubeconfig, ...options }), proxy);
}
