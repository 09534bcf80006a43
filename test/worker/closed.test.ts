import { readFileSync } from "node:fs";
import { join } from "node:path";
import { run } from "@fairlead/core";
import { describe, expect, test } from "vitest";
import { loadConfig } from "../../apps/worker/src/config/load.ts";
import {
  configMap,
  exec,
  readFiles,
  root,
  scratchProject,
  secret,
  sharedCluster,
  tool,
  uniqueName,
} from "../rig/index.ts";
import { builtWorker, SHOP, spawnWorker } from "./running-worker.ts";

const cluster = sharedCluster();
const shop = { name: "shop", sourceRef: SHOP, target: "main" };
const bucket = (name) => ({ name, sourceRef: { kind: "Bucket", name }, target: "main" });

describe("the operator's file", () => {
  test.for([
    [[{ ...shop, intervall: "5m" }], "intervall"],
    [[{ ...shop, interval: "5" }], "deployments[0].interval"],
    [[{ ...shop, targetPattern: ".*" }], "either `target` or `targetPattern`"],
    [[{ ...shop, target: undefined, targetPattern: "prod-*(" }], "not a regular expression"],
    [[{ ...shop, path: "../other" }], "must be a folder of the source"],
    [[{ ...shop, images: [{ image: "a" }] }], "images[0]"],
    [[shop, shop], "Two deployments are named shop"],
    [[{ ...shop, dependsOn: ["db"] }], "db, which is not in this file"],
    [[{ ...shop, dependsOn: ["shop"] }], "depend on each other"],
  ])("is refused with the cause: %#", async ([deployments, cause]) => {
    const { directory } = scratchProject({ "worker.yaml": { deployments } });
    await expect(loadConfig(join(directory, "worker.yaml"))).rejects.toThrow(cause);
  });

  const typed = (lines) => {
    const head =
      "deployments:\n  - name: shop\n    sourceRef: { kind: GitRepository, name: acme/shop }\n    target: main\n";
    return loadConfig(join(scratchProject({ "worker.yaml": head + lines }).directory, "worker.yaml"));
  };

  test.for([
    ["    dryRun: true\n    dryRun: false\n", /worker\.yaml:6:.*duplicate/],
    ["    dryrun: true\n", /worker\.yaml:5:5: .*dryrun is not a known field.*dryRun/],
    ["    kubeConfig: prod\n", /worker\.yaml:5:5: .*kubeConfig must have either/],
    ["---\ndeployments: []\n", /worker\.yaml:6: A second YAML document/],
  ])("is refused with the line: %#", ([lines, message]) => expect(typed(lines)).rejects.toThrow(message));

  test("keeps keys as they are written, and may share settings by a merge key", async () => {
    const { deployments } = await typed(
      "    args: &a { n: 1, on: no }\n    template: { spec: { args: { <<: *a, y: 2 } } }\n",
    );
    expect(deployments[0].args).toEqual({ n: 1, on: false, y: 2 });
  });
});

test.for([
  [
    "without a webhook secret",
    { config: { deployments: [] }, env: { GITHUB_WEBHOOK_SECRET: "" } },
    "GITHUB_WEBHOOK_SECRET",
  ],
  ["with a damaged key", { config: { deployments: [shop] }, env: { GITHUB_PRIVATE_KEY: "x" } }, "not a private key"],
  [
    "if one source could reach another's cluster",
    {
      config: { deployments: [bucket("a"), { ...bucket("b"), contexts: ["b"] }] },
      kubeconfig: cluster.kubeconfigWith("a", "b"),
    },
    "the clusters of b",
  ],
])("does not start %s", async ([, options, cause]) => {
  expect(await spawnWorker(options).done).toMatchObject({ code: 1, stderr: expect.stringContaining(cause) });
});

test("prints a form that creates the App", async () => {
  const form = await exec(tool("node"), [
    builtWorker,
    "--app-manifest",
    "https://fairlead.example/",
    "--organization",
    "acme",
  ]);
  expect(form).toContain('action="https://github.com/organizations/acme/settings/apps/new"');
  expect(form).toContain("https://fairlead.example/webhook");
});

describe.concurrent("an empty allowance", () => {
  const chart = (template, more = {}) => ({
    "chart/Chart.yaml": { apiVersion: "v2", name: "c", version: "1.0.0" },
    "chart/templates/a.yaml": `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {value: "${template}"}\n`,
    ...more,
  });
  const helm = (more = {}) => ({ helm: { chart: "./chart", ...more } });
  const manifests = { manifests: "a.yaml" };
  const workspace = (settings) => ({ "workspaces/w.yaml": settings, "a.yaml": secret("a", { key: "ref://a/b" }) });
  const nowhere = "http://127.0.0.1:1";
  const plan = (step, files, allow = {}) => {
    const name = uniqueName();
    const main = { namespace: name, ...(files["workspaces/w.yaml"] && { workspace: "w" }) };
    const { directory } = scratchProject({
      "fairlead.yaml": { name, targets: { main }, steps: [{ name: "s", ...step }] },
      ...files,
    });
    return run({ command: "plan", directory, allow, kubeconfig });
  };
  const kubeconfig = readFileSync(cluster.kubeconfig, "utf8");

  test.for([
    ["command", { command: ["true"] }, {}],
    ["terraform", { terraform: { path: "infra" } }, { "infra/main.tf": "" }],
    ["modules", { module: { name: "./m.mjs" } }, { "m.mjs": "export function generate() { return {}; }" }],
    ["postRenderers", helm({ postrender: "cat" }), chart("a")],
    ["plugins", helm({ helmReleaseSettings: { pluginsPath: "chart" } }), chart("a")],
    ["lookup", helm(), chart('{{ len (lookup "v1" "Namespace" "" "default") }}')],
    ["lookup", { helmRelease: { chart: "./chart" } }, chart("a")],
    ["downloads", helm({ chart: "c", repo: nowhere, version: "1.0.0" }), {}],
    ["downloads", helm(), chart("a", { "chart/values.schema.json": `{"\\u0024ref": "${nowhere}"}` })],
    ["downloads", { kustomize: "k" }, { "k/kustomization.yaml": { resources: [`${nowhere}/a.yaml`] } }],
    ["env", helm({ chart: "c", repo: nowhere, credentials: { usernameEnv: "HOME", passwordEnv: "PATH" } }), {}],
    ["sops", manifests, { "a.yaml": { ...configMap("a"), sops: { mac: "x" } } }],
    ["backends", manifests, workspace({ backend: { type: "local", configs: { path: "releases" } } })],
    ["secretStores", manifests, workspace({ secretStore: { provider: { vault: { server: nowhere } } } })],
  ])("refuses what needs allow.%s (%#)", async ([field, step, files], { expect }) => {
    const { errors, targets } = await plan(step, files);
    expect([...errors, ...targets.flatMap((target) => target.errors)]).toMatchObject([
      { code: "not-allowed", message: expect.stringContaining(`allow.${field}`) },
    ]);
  });

  test("lets a lookup that is spelled in pieces find nothing", async ({ expect }) => {
    const files = chart(
      '{{ .Capabilities.KubeVersion.Major }}-{{ tpl (print `{{ len (look` `up "v1" "Namespace" "" "default") }}`) . }}',
    );
    const diffOf = async (allow) => (await plan(helm(), files, allow)).targets[0].changes.at(-1).diff;
    expect(await diffOf({})).toContain("1-0");
    expect(await diffOf({ lookup: true })).toMatch(/1-[1-9]/);
  });

  test("admits a backend that is listed", async ({ expect }) => {
    const backend = { type: "local", configs: { path: "releases" } };
    const files = { ...workspace({ backend }), "a.yaml": configMap("a") };
    expect((await plan(manifests, files, { backends: [backend] })).targets).toMatchObject([{ status: "succeeded" }]);
  });
});

test("the worker's own project passes the API server's checks", async () => {
  const { directory, write } = scratchProject(readFiles(join(root, "apps/worker/deploy")));
  const namespace = await cluster.namespace();
  const own = readFileSync(join(directory, "fairlead.yaml"), "utf8");
  write({ "fairlead.yaml": own.replace("namespace: fairlead", `namespace: ${namespace}`) });
  const images = [{ image: "fairlead-worker", resultImage: "registry.example/fairlead-worker:1" }];
  const kubeconfig = readFileSync(cluster.kubeconfig, "utf8");
  const { targets } = await run({ command: "plan", directory, images, kubeconfig });
  expect(targets).toMatchObject([{ status: "succeeded", warnings: [] }]);
  expect(targets[0].changes.map(({ action, unchecked }) => unchecked ?? action)).toEqual([
    "create",
    "create",
    "create",
  ]);
  expect((await loadConfig(join(directory, "worker.yaml"))).deployments).toHaveLength(1);
});
