import { randomInt } from "node:crypto";
import { createServer } from "node:http";
import { request } from "node:https";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Cluster, listen, scratchProject, type Untyped } from "../../rig/index.ts";
import { startGitHubForApp } from "../../worker/github-app.ts";
import { startPostgres } from "../../worker/postgres.ts";
import { conditionOf, type RunningWorker, SHOP, startWorker } from "../../worker/running-worker.ts";
import { project, settings, until } from "./fleet.ts";

const NAMES = ["k0", "k1", "k2", "k3", "k4", "k5"];
const TARGETS = 5;
const ROUNDS = 10;

interface Write {
  worker: string;
  namespace: string;
  version: number;
}

/** Forwards to the cluster, and notes each write of a ConfigMap with the worker that its path's first part names. */
async function witness(cluster: Cluster, writes: Write[]): Promise<Disposable & { url: string }> {
  const server = createServer((incoming, response) => {
    const [, worker = "", path = ""] = /^\/([^/]+)(.*)/.exec(incoming.url ?? "") ?? [];
    const namespace = /namespaces\/([^/]+)\/configmaps\//.exec(path)?.[1];
    if (namespace && incoming.method === "PATCH" && !path.includes("dryRun")) {
      let body = "";
      incoming.on("data", (chunk) => {
        body += chunk;
      });
      incoming.on("end", () => writes.push({ worker, namespace, version: Number(JSON.parse(body).data?.version) }));
    }
    const headers = {
      ...incoming.headers,
      host: new URL(cluster.server).host,
      authorization: `Bearer ${cluster.token}`,
    };
    const onward = request(cluster.server + path, { method: incoming.method, headers, ca: cluster.ca }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode ?? 502, reply.headers)),
    );
    incoming.pipe(onward.on("error", () => response.destroy()));
  });
  return {
    url: `http://127.0.0.1:${await listen(server)}`,
    [Symbol.dispose]: () => server.close().closeAllConnections(),
  };
}

/** A worker writes a version, another writes, and the first goes on with it; or an older version follows a newer. */
function overlapsIn(writes: Write[]): number {
  return writes.filter((write, index) => {
    const earlier = writes.slice(0, index).filter(({ namespace }) => namespace === write.namespace);
    const last = earlier.at(-1);
    const resumes = earlier.some(({ worker, version }) => worker === write.worker && version === write.version);
    return last && (last.version > write.version || (last.worker !== write.worker && resumes));
  }).length;
}

/** Each round pushes, and kills one of three workers at a random moment. No interval makes up for a lost job. */
export async function kills(cluster: Cluster): Promise<object> {
  const writes: Write[] = [];
  using proxy = await witness(cluster, writes);
  await using postgres = await startPostgres();
  await using github = await startGitHubForApp(Object.assign({}, ...NAMES.map((name) => project(name, TARGETS))));
  const never = { interval: "24h", validateInterval: "24h" };
  const deployments = NAMES.map((name) => ({ name, sourceRef: SHOP, path: name, targetPattern: ".*", ...never }));
  let started = 0;
  const start = (): Promise<RunningWorker> => {
    const clusters = [{ name: "c", cluster: { server: `${proxy.url}/w${started++}` } }];
    const { directory } = scratchProject({
      config: { clusters, contexts: [{ name: "local", context: { cluster: "c" } }] },
    });
    const env = { DATABASE_URL: postgres.url };
    return startWorker({ github, env, kubeconfig: join(directory, "config"), config: { deployments, concurrency: 2 } });
  };
  const workers = await Promise.all([start(), start(), start()]);
  let commit = "";
  for (let round = 1; round <= ROUNDS; round++) {
    const push = github.push(Object.assign({}, ...NAMES.map((name) => settings(name, round))));
    commit = push.sha;
    await workers[randomInt(workers.length)]?.deliver(push);
    await sleep(randomInt(500, 3000));
    await workers.splice(randomInt(workers.length), 1)[0]?.[Symbol.asyncDispose]();
    // A worker that starts looks at every deployment, which would hide a loss in the last round.
    if (round < ROUNDS) workers.push(await start());
  }
  const lastKill = performance.now();
  const isDone = async (name: string): Promise<boolean> => {
    const status = await workers[0]?.status(name);
    return conditionOf(status)?.status === "True" && status.targets.every((each: Untyped) => each.commit === commit);
  };
  await until(async () => (await Promise.all(NAMES.map(isDone))).every(Boolean), 300);
  const recoverySeconds = Math.round((performance.now() - lastKill) / 1000);
  for (const worker of workers) await worker[Symbol.asyncDispose]();
  const { items } = await cluster.get("/api/v1/configmaps");
  const current = items.filter(
    ({ metadata, data }: Untyped) => /^k\d-/.test(metadata.namespace) && data?.version === `${ROUNDS}`,
  );
  const lost = NAMES.length * TARGETS - current.length / 3;
  const overlaps = overlapsIn(writes);
  const met = lost === 0 && overlaps === 0 && writes.length > 0 && recoverySeconds < 90;
  return { kills: ROUNDS, writes: writes.length, lost, overlaps, recoverySeconds, met };
}
