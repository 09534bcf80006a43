import { cpSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { beforeAll, describe, expect, test } from "vitest";
import {
  builtCli,
  exec,
  fairlead,
  gitEnv,
  LONG,
  lessCollecting,
  oldestTool,
  readFiles,
  root,
  scratchProject,
  sharedCluster,
  tool,
  toolEnv,
  uniqueName,
} from "../rig/index.ts";
import { startWorker } from "../worker/running-worker.ts";
import { snapshot } from "./snapshot.ts";

const cluster = sharedCluster();

/** Plans, applies and plans again a project with a manifest, an expression and a chart. */
async function expectToDeploy(command, env = {}) {
  const name = uniqueName("ship");
  const { directory } = scratchProject({
    "fairlead.yaml": {
      name,
      targets: { main: { namespace: name } },
      steps: [
        { name: "config", manifests: "settings.yaml" },
        { name: "cache", helm: { chart: "./cache", values: { memoryMb: "${{ 16 * 2 }}" } } },
      ],
    },
    "settings.yaml": { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "settings" }, data: { a: "b" } },
    ...readFiles(join(root, "examples/shop/charts/cache"), "cache"),
  });
  const run = (...args) => fairlead(args, { cwd: directory, kubeconfig: cluster.kubeconfig, command, env });

  const plan = await run("plan", "--json", "--detailed-exit-code");
  expect(plan.code, plan.stderr + plan.stdout).toBe(2);
  expect(plan.json.targets[0].changes.map(({ id }) => id)).toContain(`v1:ConfigMap:${name}:settings`);
  const apply = await run("apply", "--yes");
  expect(apply.code, apply.stderr + apply.stdout).toBe(0);
  const { spec, status } = await cluster.get(`/apis/apps/v1/namespaces/${name}/deployments/cache`);
  expect(spec.template.spec.containers[0].args).toEqual(["--memory-limit=32"]);
  expect(status.availableReplicas).toBe(1);
  expect(await run("plan", "--detailed-exit-code")).toMatchObject({ code: 0 });
}

describe("outside the checkout", () => {
  // `npm test` exports its own settings, which a user's npm would not see.
  const settings = Object.keys(process.env).filter((name) => /^npm_(package|lifecycle|config_local_prefix)/.test(name));
  const clean = { ...Object.fromEntries(settings.map((name) => [name, undefined])), ...gitEnv, ...lessCollecting };
  const sources = {};

  beforeAll(async () => {
    const { directory } = snapshot();
    const packed = scratchProject().directory;
    // An install from git runs the script that would build these again.
    for (const dist of ["apps/cli/dist", "apps/worker/dist"]) {
      cpSync(join(root, dist), join(directory, dist), { recursive: true });
    }
    const pack = ["pack", `--ignore-scripts=${!LONG}`, "--pack-destination", packed];
    await exec(tool("npm"), pack, { cwd: directory, env: clean });
    sources.tarball = join(packed, readdirSync(packed)[0]);
    sources["git URL"] = `git+${pathToFileURL(directory)}`;
  });

  async function install(source, versions, flags) {
    const { directory } = scratchProject({ "package.json": "{}" });
    const env = { ...clean, ...toolEnv(versions) };
    const npm = versions === "oldest" ? oldestTool("npm") : tool("npm");
    const prefix = flags.includes("--global") ? ["--prefix", directory] : [];
    await exec(npm, ["install", "--no-audit", ...flags, ...prefix, sources[source]], { cwd: directory, env });
    return { env, bin: join(directory, prefix.length > 0 ? "bin" : "node_modules/.bin", "fairlead") };
  }

  test("the tarball installs and deploys on Node 20.19 and Helm 3", async () => {
    const { bin, env } = await install("tarball", "oldest", ["--global"]);
    await expectToDeploy([bin], env);
  });

  test("the tarball installs and deploys on Node 24, and its worker starts", async () => {
    const { bin, env } = await install("tarball", "current", []);
    await expectToDeploy([bin], env);
    await using worker = await startWorker({ command: [`${bin}-worker`], env, config: { deployments: [] } });
    expect(await (await worker.api("/deployments")).json()).toEqual([]);
  });

  // Each installs every development dependency, and builds.
  const GLOBALLY = ["--global", "--install-links"];
  const fromGit = [
    ["globally on Node 20.19 and Helm 3", "oldest", GLOBALLY],
    ["globally on Node 24", "current", GLOBALLY],
    ["into a project on Node 20.19 and Helm 3", "oldest", []],
  ];
  test.runIf(LONG).for(fromGit)(
    "the git URL installs and deploys %s",
    { timeout: 300_000 },
    async ([, versions, flags]) => {
      const { bin, env } = await install("git URL", versions, flags);
      await expectToDeploy([bin], env);
    },
  );

  test("a global install from git that would leave a dead link says what to add", async () => {
    await expect(install("git URL", "current", ["--global"])).rejects.toThrow("Add --install-links");
  });
});

test("the CLI deploys under Bun", () => expectToDeploy([tool("bun"), builtCli]));

test("the CLI deploys under Deno", () => expectToDeploy([tool("deno"), "run", "--allow-all", "--no-config", builtCli]));
