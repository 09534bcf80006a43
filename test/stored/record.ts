// `npm run record-formats -- NUMBER`: keeps what this build stores, for every later build to open.
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { brotliCompressSync, constants } from "node:zlib";
import { generateX25519Identity } from "age-encryption";
import { exec, fairlead, scratchProject, startControlPlane, tool, type Untyped } from "../rig/index.ts";
import { useLocalProviders } from "../terraform/infra.ts";
import { startGitHubForApp } from "../worker/github-app.ts";
import { startPostgres } from "../worker/postgres.ts";
import { startWorker } from "../worker/running-worker.ts";
import { FIXTURES, releasedProject, TARGETS, WORKER_CONFIG, WORKER_CONTEXTS, workerRepository } from "./samples.ts";

const [version = ""] = process.argv.slice(2);
const folder = join(FIXTURES, version);
if (!/^\d+$/.test(version) || existsSync(folder)) {
  console.error("usage: npm run record-formats -- NUMBER\nNUMBER is one that test/stored/fixtures does not have yet.");
  process.exit(1);
}
mkdirSync(folder, { recursive: true });

function keep(file: string, value: unknown): void {
  writeFileSync(join(folder, file), `${JSON.stringify(value)}\n`);
}

useLocalProviders();
const cluster = await startControlPlane({ controllers: true });

async function recordReleases(): Promise<void> {
  const name = `stored-${version}`;
  const { directory, write } = scratchProject();
  const key = await generateX25519Identity();
  const options = {
    cwd: directory,
    kubeconfig: cluster.kubeconfigWith(...TARGETS),
    env: { FAIRLEAD_BACKEND_KEY: key },
  };
  const run = async (...args: string[]): Promise<unknown> => {
    const { code, json } = await fairlead([...args, "--json"], options);
    if (code !== 0) throw new Error(JSON.stringify(json));
    return json.targets;
  };
  for (const edition of ["first", "second"]) {
    write(releasedProject(name, edition));
    await run("apply", "--yes");
  }
  const pets = TARGETS.map(async (target) => {
    const { data } = await cluster.get(`/api/v1/namespaces/${name}-${target}/configmaps/settings`);
    return [target, data.pet];
  });
  const [releases, traces] = [await run("releases"), await run("trace")];
  keep("releases.json", { key, releases, traces, pets: Object.fromEntries(await Promise.all(pets)) });
  const { items } = await cluster.get(`/api/v1/namespaces/${name}/secrets`);
  const secrets = items.map(({ metadata: { name, labels, annotations }, ...rest }: Untyped) => ({
    metadata: { name, labels, annotations },
    ...rest,
  }));
  keep("secrets.json", secrets);
  cpSync(directory, join(folder, "project"), { recursive: true });
}

/** Two releases of one target, a plan that waits for approval, and a suspension. */
async function recordWorker(database: string, env: Record<string, string>): Promise<void> {
  const name = `stored-${version}-${database}`;
  const github = await startGitHubForApp(workerRepository(name, "first"));
  const kubeconfig = cluster.kubeconfigWith(...WORKER_CONTEXTS);
  const worker = await startWorker({ github, kubeconfig, config: WORKER_CONFIG, env });
  const settlesOn = async (revision: number): Promise<void> => {
    for (;;) {
      const { targets } = await worker.status("shop");
      const deployed = targets.some((target: Untyped) => target.revision === revision && target.lastValidateResult);
      if (deployed && (await worker.reasons("shop")).prod === "AwaitingApproval") return sleep(2000);
      await sleep(200);
    }
  };
  await settlesOn(1);
  await worker.deliver(github.push(workerRepository(name, "second")));
  await settlesOn(2);
  await worker.api("/deployments/shop/suspend", {});
  keep(`${database}.json`, await (await worker.api("/deployments/shop")).json());
  worker.child.kill("SIGTERM");
  await worker.done;
  await github.stop();
}

async function recordPostgres(): Promise<void> {
  await using postgres = await startPostgres();
  await recordWorker("postgres", { DATABASE_URL: postgres.url });
  writeFileSync(join(folder, "postgres.sql"), await exec(tool("pg_dump"), ["--no-owner", postgres.url]));
}

/** The folder itself and no dump, since a new major version of PostgreSQL could not open it. */
async function recordEmbedded(): Promise<void> {
  const { directory } = scratchProject();
  await recordWorker("embedded", { FAIRLEAD_DATA_DIR: directory });
  await exec("tar", ["--create", "--file=data.tar", "--owner=0", "--group=0", "database"], { cwd: directory });
  const params = { [constants.BROTLI_PARAM_QUALITY]: 9, [constants.BROTLI_PARAM_LGWIN]: 24 };
  const archive = brotliCompressSync(readFileSync(join(directory, "data.tar")), { params });
  writeFileSync(join(folder, "embedded.tar.br"), archive);
}

try {
  await Promise.all([recordReleases(), recordPostgres(), recordEmbedded()]);
} finally {
  await cluster.stop();
}
