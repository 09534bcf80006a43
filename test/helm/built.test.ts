import { chmodSync, existsSync, rmSync } from "node:fs";
import { delimiter, join } from "node:path";
import { generateX25519Identity, identityToRecipient } from "age-encryption";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { until } from "../promises/until.ts";
import { runAction } from "../rig/action.ts";
import { startGitHub } from "../rig/github/index.ts";
import {
  actions,
  annotated,
  chart,
  claim,
  codes,
  configMap,
  deployment,
  exec,
  images,
  job,
  readFiles,
  scratchProject,
  secret,
  sharedCluster,
  spawnFairlead,
  tool,
  toolEnv,
  uniqueName,
} from "../rig/index.ts";
import { startPostgres } from "../worker/postgres.ts";
import { release } from "./releases.ts";
import { login, startRepository } from "./repository.ts";

const quick = { skipAwait: true };
const hook = (object, policy) =>
  annotated(object, { "helm.sh/hook": "pre-install", "helm.sh/hook-delete-policy": policy });
// With this policy, Helm does not delete what a killed run left.
const held = hook(job("wait", images.heldRunning), "hook-succeeded");
const key = await generateX25519Identity();
let repository, postgres;

beforeAll(async () => {
  [repository, postgres] = await Promise.all([startRepository(), startPostgres()]);
});
afterAll(() => Promise.all([repository.stop(), postgres[Symbol.asyncDispose]()]));

async function killedWhen(app, env, isDue) {
  const options = { cwd: app.directory, kubeconfig: app.kubeconfig, env };
  const running = spawnFairlead(["apply", "--yes", "--lock-ttl", "3s"], options);
  await until(isDue);
  running.child.kill("SIGKILL");
  expect((await running.done).code).toBeNull();
}

describe.concurrent.each([
  [4, "current"],
  [3, "oldest"],
])("the built CLI with Helm %i", (_, tools) => {
  const env = toolEnv(tools);

  test("installs from a repository with a login, a private CA and provenance", async () => {
    const repositoryOpts = { repo: repository.repo, caFile: "ca.crt", ...login };
    const options = {
      chart: "signed",
      version: "1.0.0",
      name: "shop",
      repositoryOpts,
      verify: true,
      keyring: "signer.gpg",
    };
    const app = release([], options, { env, files: repository.files });
    const status = {
      name: "shop",
      namespace: app.name,
      chart: "signed",
      version: "1.0.0",
      revision: 1,
      status: "deployed",
    };
    const helmReleases = [{ step: "web", resourceNames: { "ConfigMap/v1": [`${app.name}/signed`] }, status }];
    expect(await app.built("apply", "--yes")).toMatchObject({ errors: [], helmReleases });
    expect(await app.built("plan")).toMatchObject({ changes: [], helmReleases });
    expect(JSON.parse(await app.helm("list", "-o", "json"))).toMatchObject([{ name: "shop", chart: "signed-1.0.0" }]);
  });

  test("guards Helm's deletions, and switches kinds without uninstalling", async () => {
    const app = release([claim("data"), configMap("a"), configMap("goes")], quick, { env });
    const apply = () => app.built("apply", "--yes", "--no-wait");
    await apply();
    const { uid } = (await app.live(configMap("a"))).metadata;
    app.template([configMap("a")]);
    expect(actions(await apply())).toEqual(["delete ConfigMap/goes", "orphan PersistentVolumeClaim/data"]);
    for (const kind of ["helm", "helmRelease"]) {
      app.use(kind);
      expect((await apply()).errors).toEqual([]);
      expect(await app.helm("list", "-q")).toBe(kind === "helm" ? "" : "web\n");
    }
    expect((await app.live(configMap("a"))).metadata.uid).toBe(uid);
    expect((await app.live(claim("data"))).metadata.deletionTimestamp).toBeUndefined();
  });

  test("a kill leaves no value on the disk, and its pending release recovers", async () => {
    const temporary = scratchProject().directory;
    // With an idle `rm`, it is as if the process that cleans up after a kill had been killed too.
    const { directory: bin } = scratchProject({
      rm: "#!/bin/sh\n",
      helm: `#!/bin/sh\nPATH="\${PATH#*:}"\n[ -e "$0.stall" -a $1 = template ] || exec helm "$@"\nhelm "$@" && touch "$0.rendered" && sleep 5\n`,
      "helm.stall": "",
    });
    for (const name of ["rm", "helm"]) chmodSync(join(bin, name), 0o755);
    const own = { PATH: bin + delimiter + env.PATH, TMPDIR: temporary, SOPS_AGE_KEY: key };
    const objects = [secret("key", { token: "{{ .Values.token }}", on: "{{ .Capabilities.KubeVersion }}" }), held];
    const app = release(objects, { ...quick, valuesFiles: ["secret.yaml"] }, { env: own });
    app.write({ "secret.yaml": { token: "sops-marker" } });
    const encrypt = ["--encrypt", "--in-place", `--age=${await identityToRecipient(key)}`, "secret.yaml"];
    await exec(tool("sops"), encrypt, { cwd: app.directory });

    for (const isDue of [() => existsSync(join(bin, "helm.rendered")), () => app.live(held)]) {
      await killedWhen(app, own, isDue);
      rmSync(join(bin, "helm.stall"), { force: true });
      const left = readFiles(temporary);
      expect(Object.keys(left).join()).toContain("Chart.yaml");
      expect(Object.values(left).join()).not.toMatch(/sops-marker|c29wcy1tYXJrZXI/);
    }

    expect(await app.statuses()).toEqual(["pending-install"]);
    await app.cluster.release(app.name, images.heldRunning);
    expect((await app.built("apply", "--yes")).errors).toEqual([]);
    expect(await app.statuses()).toEqual(["failed", "deployed"]);
    expect((await app.live(secret("key"))).data.token).toBe(btoa("sops-marker"));
  });

  test("keeps a release in PostgreSQL", async () => {
    const database = uniqueName().replaceAll("-", "_");
    await exec(tool("psql"), [postgres.url, "-c", `CREATE DATABASE ${database}`]);
    const url = postgres.url.replace(/postgres$/, `${database}?sslmode=disable`);
    const own = { ...env, HELM_DRIVER: "sql", HELM_DRIVER_SQL_CONNECTION_STRING: url };
    const options = { ...quick, helmReleaseSettings: { driver: "sql" } };
    const counted = configMap("a", { revision: "{{ .Release.Revision }}" });
    const app = release([counted, claim("data")], options, { env: own });
    expect((await app.built("apply", "--yes")).errors).toEqual([]);
    app.template([counted]);
    expect(actions(await app.built("apply", "--yes"))).toEqual([
      "orphan PersistentVolumeClaim/data",
      "update ConfigMap/a",
    ]);
    expect((await app.live(claim("data"))).metadata.deletionTimestamp).toBeUndefined();
    expect(await app.statuses()).toEqual(["superseded", "deployed"]);
    expect(await app.kubectl(["get", "secrets", "-o", "name"])).toBe("");
    expect(actions(await app.built("plan"))).toEqual(["orphan PersistentVolumeClaim/data"]);
    expect(codes(await app.run("plan"))).toEqual(["helm-sql"]);
    expect((await app.built("destroy", "--yes")).errors).toEqual([]);
    expect(await app.helm("list", "-q")).toBe("");
  });

  test("atomic undoes a Pod that cannot start without waiting for the timeout", async () => {
    const broken = [configMap("new"), deployment("web", images.badImage)];
    const app = release(broken, { atomic: true, timeout: 3600 }, { env });
    expect(codes(await app.built("apply", "--yes"))).toEqual(["unhealthy"]);
    expect([await app.helm("list", "-q"), await app.live(configMap("new"))]).toEqual(["", undefined]);
    app.template([deployment("web")]);
    await app.built("apply", "--yes");
    app.template(broken);
    const failed = await app.built("apply", "--yes");
    expect([codes(failed), failed.changes]).toEqual([["unhealthy"], []]);
    expect(failed.helmReleases[0].status).toMatchObject({ revision: 3, status: "deployed" });
    expect(await app.live(configMap("new"))).toBeUndefined();
    expect((await app.live(deployment("web"))).spec.template.spec.containers[0].image).not.toBe(images.badImage);

    app.use("helmRelease", { cleanupOnFail: true, timeout: 3600 });
    expect(codes(await app.built("apply", "--yes"))).toEqual(["unhealthy"]);
    expect(await app.live(configMap("new"))).toBeUndefined();
    expect(await app.statuses()).toEqual(["superseded", "failed", "deployed", "failed"]);
  });

  test("a hook that cannot start fails before the timeout, is cleaned up as it asks, and lets its cure run", async () => {
    const hooks = (image, policy) => [hook(configMap("aid"), "hook-succeeded"), hook(job("migrate", image), policy)];
    const app = release(hooks(images.badImage, "hook-failed"), { ...quick, timeout: 60 }, { env });
    const failure = { code: "unhealthy", message: expect.stringMatching(/migrate.*ImagePullBackOff/s) };
    expect((await app.built("apply", "--yes")).errors).toMatchObject([failure]);
    expect(await app.kubectl(["get", "jobs,configmaps", "-o", "name"])).not.toMatch(/migrate|aid/);
    app.template(hooks(images.badImage, "before-hook-creation"));
    expect((await app.built("apply", "--yes")).errors).toMatchObject([failure]);
    expect(await app.live(job("migrate"))).toBeDefined();
    app.template(hooks({}, "before-hook-creation"));
    expect((await app.built("apply", "--yes")).errors).toEqual([]);
    expect(await app.statuses()).toEqual(["failed", "failed", "deployed"]);
  });
});

test.concurrent("the Action's comment shows a template edit per object, with no version bump, and the merge does it", async () => {
  const name = uniqueName();
  const objects = (text) => [configMap("a", { text }), secret("key", { token: `${text}-marker` }), configMap("same")];
  const steps = [{ name: "web", helmRelease: { chart: "./app", ...quick } }];
  await using github = await startGitHub({
    "fairlead.yaml": { name, targets: { main: { namespace: name } }, steps },
    ...chart("app", [...objects("before"), claim("data")]),
  });
  const { kubeconfig } = sharedCluster();
  const helm = (...args) => exec(tool("helm"), [...args, "web", "-n", name], { env: { KUBECONFIG: kubeconfig } });
  expect((await runAction(github, github.push(), { kubeconfig })).code).toBe(0);
  const pull = github.openPullRequest(chart("app", objects("after")));
  await runAction(github, pull.event(), { kubeconfig });
  const [comment] = pull.comments();
  expect(comment).toMatch(/^- +text: before\n\+ +text: after$/m);
  expect(comment).toContain("PersistentVolumeClaim");
  expect(comment).not.toMatch(/marker|same/);
  expect((await runAction(github, pull.merge(), { kubeconfig })).code).toBe(0);
  expect(await helm("get", "manifest")).toContain("text: after");
  expect(JSON.parse(await helm("history", "-o", "json"))).toHaveLength(2);
});
