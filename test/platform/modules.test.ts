import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { codes } from "../render/rendering.ts";
import { actions, builtCli, fairlead, oldestTool, scratchProject, scratchRepository, tool } from "../rig/index.ts";
import { appStep, envOf, HTTP, podOf, rendered, renderedApp } from "./apps.ts";

const DATABASE = { accessories: { db: { module: "postgres" } } };

describe("a workspace", () => {
  const withPostgres = (configs, app = DATABASE) => renderedApp(app, { modules: { postgres: { configs } } });

  test("lays the patcher that selects the project over the default block", async () => {
    const { get } = await withPostgres({
      default: { version: "16", size: 5 },
      big: { projectSelector: ["shop"], size: 50 },
      huge: { projectSelector: ["shop-2"], size: 500 },
    });
    expect(get("PersistentVolumeClaim/api-db").spec.resources.requests.storage).toBe("50Gi");
    expect(podOf(get("StatefulSet/api-db")).spec.containers[0].image).toBe("postgres:16");
  });

  test.each([
    [
      { a: { projectSelector: ["x"] }, b: { projectSelector: ["x"] } },
      /dev.yaml:\d+.*"x" in two patchers, "a" and "b"/,
    ],
    [{ a: { size: 1 } }, /a.projectSelector must list/],
    [{ default: { projectSelector: ["shop"] } }, /does not belong/],
    [{ a: { projectSelector: ["shop"], sise: 1 } }, /dev.yaml:\d+.*configs.a.sise is not a known field/],
  ])("refuses %j", async (configs, message) => {
    expect((await withPostgres(configs)).text).toMatch(message);
  });

  test("refuses config for a module that does not exist", async () => {
    expect((await renderedApp({}, { modules: { postgress: {} } })).text).toContain('Did you mean "postgres"');
  });
});

test("extensions set the namespace and add metadata, the target's over the project's", async () => {
  const extensions = (namespace, labels) => [
    { kind: "kubernetesNamespace", kubernetesNamespace: { namespace } },
    { kind: "kubernetesMetadata", kubernetesMetadata: { labels, annotations: { by: namespace } } },
  ];
  const project = extensions("wide", { team: "a", tier: "a", own: "a" });
  const withTarget = (dev) =>
    renderedApp({ labels: { own: "app" } }, { settings: { extensions: project, targets: { dev } } });
  expect(
    (await withTarget({ extensions: extensions("narrow", { tier: "b" }) })).get("Deployment/api").metadata,
  ).toMatchObject({
    namespace: "narrow",
    labels: { team: "a", tier: "b", own: "app" },
    annotations: { by: "narrow" },
  });
  expect((await withTarget({})).ids).toEqual(["apps/v1:Deployment:wide:api"]);
  expect((await withTarget({ namespace: "own" })).ids).toEqual(["apps/v1:Deployment:own:api"]);
});

describe("built-in modules", () => {
  test("a database hands a cron job its connection, and keeps the password in its Secret", async () => {
    const { get } = await renderedApp({
      schedule: "@daily",
      accessories: { db: { module: "mysql", database: "shop" } },
    });
    expect(envOf(get("CronJob/api"))).toMatchObject({
      DB_HOST: "api-db.shop.svc.cluster.local",
      DB_PASSWORD: { secretKeyRef: { name: "api-db", key: "password" } },
      DB_URL: "mysql://$(DB_USERNAME):$(DB_PASSWORD)@$(DB_HOST):3306/shop",
    });
    expect(envOf(get("StatefulSet/api-db"))).not.toHaveProperty("DB_HOST");
  });

  test("a module can be a step of its own", async () => {
    const ports = [
      { port: 80, targetPort: 8080 },
      { port: 443, public: true },
    ];
    const { names, get } = await rendered([
      { name: "db", module: { name: "postgres" } },
      { name: "edge", module: { name: "network", selector: { app: "old" }, ports } },
    ]);
    expect(names).toEqual(expect.arrayContaining(["StatefulSet/db", "Service/edge-private"]));
    expect(get("Service/edge-public").spec).toMatchObject({ type: "LoadBalancer", ports: [{ port: 443 }] });
  });

  test("monitoring annotates the Pods where there is no operator", async () => {
    const modules = { monitoring: { configs: { default: { operatorMode: false } } } };
    const { names, get } = await renderedApp({ ports: HTTP, prometheus: {} }, { modules });
    expect(names).toEqual(["Deployment/api", "Service/api"]);
    expect(podOf(get("Deployment/api")).metadata.annotations).toMatchObject({ "prometheus.io/port": "8080" });
  });

  test("replacing a variable of the app is not silent", async () => {
    const { warnings } = await renderedApp({ ...DATABASE, env: [{ name: "DB_HOST", value: "mine" }] });
    expect(codes(warnings)).toEqual(["env-replaced"]);
  });
});

describe("a user's module", () => {
  const STEP = [{ name: "x", module: { name: "mine", colour: "red" } }];
  const MODULE = `
    import { objectOf } from "./object.js";
    import type { Module } from "nowhere";
    import { posix } from "node:path";
    enum Size { Small = 1 }
    export default {
      input: { properties: { colour: { enum: ["red"] }, size: { type: "integer", default: Size.Small } } },
      generate: ({ name, input }: any) => ({ resources: [objectOf(name, { at: posix.join(input.colour, \`\${input.size}\`) })] }),
    } satisfies Module;`;
  const FILES = {
    "modules/mine.ts": MODULE,
    "modules/object.ts":
      'export const objectOf = (name: string, data: object) => ({ apiVersion: "v1", kind: "ConfigMap", metadata: { name }, data });',
  };
  const MODULES = { mine: { path: "../modules/mine.ts" } };
  const withSource = (source, options) =>
    rendered([{ name: "x", module: { name: "./mine.ts" } }], { files: { "mine.ts": source }, ...options });
  const generating = (body) => withSource(`export default { generate: ({ generateSecret }) => (${body}) }`);
  const PACKAGE = {
    "node_modules/@acme/mine/package.json": JSON.stringify({
      version: "2.0.0",
      type: "module",
      exports: { import: "./main.js" },
    }),
    "node_modules/@acme/mine/main.js":
      'export default { generate: ({ name }) => ({ resources: [{ apiVersion: "v1", kind: "ConfigMap", metadata: { name } }] }) };',
  };

  test.concurrent.for([
    ["Node 24", () => [tool("node")]],
    ["Node 20", () => [oldestTool("node")]],
    ["Bun", () => [tool("bun")]],
    ["Deno", () => [tool("deno"), "run", "--allow-all"]],
  ])("loads as TypeScript and as a package in the built CLI on %s", async ([, command], { expect }) => {
    const steps = [...STEP, { name: "y", module: { name: "packed" } }];
    const { directory } = scratchProject({
      "fairlead.yaml": { name: "shop", targets: { dev: { workspace: "dev" } }, steps },
      "workspaces/dev.yaml": { modules: { ...MODULES, packed: { path: "@acme/mine", version: "2.0.0" } } },
      ...FILES,
      ...PACKAGE,
    });
    const options = { cwd: directory, command: [...command(), builtCli], env: { DENO_NO_UPDATE_CHECK: "1" } };
    const [target] = (await fairlead(["render", "--json"], options)).json.targets;
    expect(target.errors).toEqual([]);
    expect(target.resources.map(({ attributes }) => attributes.data)).toEqual([{ at: "red/1" }, undefined]);
  });

  test("from npm is compared offline with the base commit, which has no node_modules", async () => {
    const wrapper =
      'import packed from "@acme/mine"; export default { generate: (request) => packed.generate(request) };';
    const own = (level: string) => ({
      "packages/own/index.js": `export default { generate: () => ({ resources: [{ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "own" }, data: { level: "${level}" } }] }) };`,
    });
    const steps = ["packed", "./wrapper.ts", "linked"].map((name, index) => ({ name: `s${index}`, module: { name } }));
    const { directory, write } = scratchRepository({
      "fairlead.yaml": { name: "shop", targets: { dev: { workspace: "dev" } }, steps },
      "workspaces/dev.yaml": { modules: { packed: { path: "@acme/mine" }, linked: { path: "@acme/own" } } },
      "wrapper.ts": wrapper,
      "package.json": '{ "type": "module" }',
      "package-lock.json": "{}",
      ...own("1"),
    });
    const manifest = JSON.stringify({ version: "2.0.0", type: "module", exports: "./main.js" });
    write({ ...PACKAGE, "node_modules/@acme/mine/package.json": manifest, ...own("2") });
    symlinkSync("../../packages/own", join(directory, "node_modules/@acme/own"));
    const plan = async () =>
      (await fairlead(["plan", "--offline", "--base", "HEAD", "--json"], { cwd: directory })).json.targets[0];
    expect(actions(await plan())).toEqual(["update ConfigMap/own"]);

    write({ "package-lock.json": '{ "upgraded": true }' });
    expect(actions(await plan())).toEqual(["update Step/s0", "update Step/s1", "update Step/s2"]);
  });

  test("has its input checked, with the line", async () => {
    const { text } = await rendered([{ name: "x", module: { name: "mine", color: "red" } }], {
      modules: MODULES,
      files: FILES,
    });
    expect(text).toMatch(/fairlead.yaml:\d+:\d+: steps\[0\].module.color is not a known field. Did you mean "colour"/);
  });

  test("must be installed, at the workspace's version", async () => {
    const steps = [{ name: "x", module: { name: "mine" } }];
    const modules = { mine: { path: "@acme/mine", version: "1.0.0" } };
    expect(codes((await rendered(steps, { modules })).errors)).toEqual(["module-missing"]);
    expect((await rendered(steps, { modules, files: PACKAGE })).text).toContain("is at 2.0.0");
  });

  test("is not even loaded for an untrusted checkout, where built-in ones work", async () => {
    const marker = join(scratchProject().directory, "ran");
    const source = `require("node:fs").writeFileSync(${JSON.stringify(marker)}, ""); export default { generate: () => ({}) };`;
    expect(codes((await withSource(source, { untrusted: true })).errors)).toEqual(["untrusted"]);
    expect(existsSync(marker)).toBe(false);
    expect((await withSource(source)).errors).toEqual([]);
    expect(existsSync(marker)).toBe(true);
    expect((await renderedApp(DATABASE, { untrusted: true })).errors).toEqual([]);
  });

  test("that is broken fails with the cause", async () => {
    expect((await withSource("\nconst a = = 1")).text).toMatch(/^mine.ts:2:\d+: This is not valid TypeScript/);
    expect((await withSource("export default {}")).text).toContain("an object with generate()");
    expect((await generating("undefined")).text).toContain("must return { resources, patcher }");
    expect((await generating("{ resource: [] }")).text).toContain('Did you mean "resources"');
    expect((await generating("{ resources: [{}] }")).text).toContain("lacks an apiVersion or a kind");
    expect(codes((await generating("null.a")).errors)).toEqual(["module-failed"]);
  });

  test("cannot put a generated secret where it would change in every run", async () => {
    const secret =
      '{ apiVersion: "v1", kind: "Secret", metadata: { name: "a" }, stringData: { url: "a:" + generateSecret() } }';
    for (const body of [`{ resources: [${secret}] }`, "{ patcher: { podLabels: { a: generateSecret() } } }"]) {
      expect(codes((await generating(body)).errors)).toEqual(["generated-secret-misplaced"]);
    }
  });

  test("patches its app in the order of the accessories' names, before the step's patches", async () => {
    const files = {
      "tag.ts": "export default { generate: ({ key }) => ({ patcher: { labels: { last: key, [key]: key } } }) };",
    };
    const step = appStep({ accessories: { b: { module: "./tag.ts" }, a: { module: "./tag.ts" } } });
    const { get } = await rendered([{ ...step, patches: { labels: { a: "step" } } }], { files });
    expect(get("Deployment/api").metadata.labels).toMatchObject({ last: "b", a: "step" });
  });
});
