import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { brotliDecompressSync } from "node:zlib";
import { describe, test } from "vitest";
import { until } from "../promises/until.ts";
import { exec, fairlead, readFiles, scratchProject, sharedCluster, tool } from "../rig/index.ts";
import { localProviders } from "../terraform/infra.ts";
import { startGitHubForApp } from "../worker/github-app.ts";
import { startPostgres } from "../worker/postgres.ts";
import { API_TOKEN, startWorker } from "../worker/running-worker.ts";
import { FIXTURES, TARGETS, WORKER_CONFIG, WORKER_CONTEXTS, workerRepository } from "./samples.ts";

const cluster = sharedCluster();

describe.each(readdirSync(FIXTURES))("what format %s stored", (version) => {
  const folder = join(FIXTURES, version);
  const kept = (file) => JSON.parse(readFileSync(join(folder, file), "utf8"));

  test.concurrent("releases, traces and Terraform state open, in a cluster and in a bucket", async ({ expect }) => {
    const name = `stored-${version}`;
    const { key, releases, traces, pets } = kept("releases.json");
    await cluster.api("POST", "/api/v1/namespaces", { metadata: { name } });
    for (const secret of kept("secrets.json")) await cluster.api("POST", `/api/v1/namespaces/${name}/secrets`, secret);
    const options = {
      cwd: scratchProject(readFiles(join(folder, "project"))).directory,
      kubeconfig: cluster.kubeconfigWith(...TARGETS),
      env: { FAIRLEAD_BACKEND_KEY: key, TF_CLI_CONFIG_FILE: localProviders() },
    };
    const run = async (...args) => (await fairlead([...args, "--json"], options)).json.targets;

    expect(await run("releases")).toMatchObject(releases);
    expect(await run("trace")).toMatchObject(traces);
    expect(traces.map((target) => target.traces.length)).not.toContain(0);

    // No object of theirs is in this cluster, so all that comes back comes from what was stored.
    const restored = { status: "succeeded", revision: 3, errors: [] };
    expect(await run("rollback", "--yes")).toMatchObject([restored, restored]);
    for (const target of TARGETS) {
      const dataOf = async (path) => (await cluster.get(`/api/v1/namespaces/${name}-${target}/${path}`)).data;
      expect(await dataOf("configmaps/settings")).toEqual({ edition: "first", pet: pets[target] });
      expect(await dataOf("configmaps/charted")).toEqual({ edition: "first" });
      expect(await dataOf("secrets/login")).toEqual({ password: btoa("password-of-the-first-edition") });
    }
  });

  async function expectOpens(database, env, expect) {
    const name = `stored-${version}-${database}`;
    const github = await startGitHubForApp(workerRepository(name, "third"));
    await using _ = { [Symbol.asyncDispose]: github.stop };
    const kubeconfig = cluster.kubeconfigWith(...WORKER_CONTEXTS);
    await using worker = await startWorker({ github, kubeconfig, config: WORKER_CONFIG, env });
    const page = async (path) =>
      (await fetch(worker.url + path, { headers: { authorization: `Bearer ${API_TOKEN}` } })).text();

    const { suspend, status } = kept(`${database}.json`);
    expect(suspend).toBe(true);
    expect(await (await worker.api("/deployments/shop")).json()).toMatchObject({
      suspend,
      status: { targets: status.targets, lastAttemptedRevision: status.lastAttemptedRevision },
    });
    const links = new Set(
      (await page(`/targets/shop/${name}/staging`)).match(/\/runs\/[\w-]+\/shop\/[\w-]+\/staging/g),
    );
    expect(links.size).toBe(2);
    expect(await page([...links][0])).toMatch(/edition: first[\s\S]*edition: second/);
    expect(await page(`/targets/shop/${name}/prod`)).toContain("edition: second");

    // The queue's own tables work too.
    await worker.api("/deployments/shop/resume", {});
    await until(() => cluster.get(`/api/v1/namespaces/${name}-staging/configmaps/settings`));
  }

  test.concurrent("the worker's PostgreSQL database opens", async ({ expect }) => {
    await using postgres = await startPostgres();
    await exec(tool("psql"), ["--set=ON_ERROR_STOP=1", `--file=${join(folder, "postgres.sql")}`, postgres.url]);
    await expectOpens("postgres", { DATABASE_URL: postgres.url }, expect);
  });

  test.concurrent("the worker's embedded database opens", async ({ expect }) => {
    const archive = brotliDecompressSync(readFileSync(join(folder, "embedded.tar.br")));
    const { directory } = scratchProject({ "data.tar": archive });
    await exec("tar", ["--extract", "--file=data.tar"], { cwd: directory });
    await expectOpens("embedded", { FAIRLEAD_DATA_DIR: directory }, expect);
  });
});
