import { readFileSync } from "node:fs";
import { join } from "node:path";
import { findProjects, parseArgs, Renderer } from "@fairlead/render";
import { Ajv } from "ajv";
import { expect, test } from "vitest";
import { fairlead, root, scratchProject } from "../rig/index.ts";
import { checkout, codes, configMap, render } from "./rendering.ts";

const withText = (text) => render(checkout([], { "fairlead.yaml": text }));
const HEAD = "name: shop\ntargets: { dev: {} }\n";
const minimal = (name) => ({ name, targets: { dev: {} }, steps: [] });

test.each([
  [
    `${HEAD}steps:\n  - name: a\n    manifest: k8s\n`,
    'fairlead.yaml:5:5: steps[0].manifest is not a known field. Did you mean "manifests"?',
  ],
  [
    `${HEAD}steps:\n  - { name: a, helm: { chart: c, version: 1.10 } }`,
    "4:34: steps[0].helm.version must be text, so put it in quotes.",
  ],
  [`${HEAD}steps: []\nargs: { web: { build: 1.10 } }`, "4:16: args.web.build would not stay as it is written"],
  ["name: shop\nsteps: []\ntargets: { a: { args: { commit: 0123456 } } }", "targets.a.args.commit would not stay"],
  [
    `${HEAD}steps: [{ name: a, helm: { chart: c, values: { ratio: 0.50, image: { tag: 1.10 } } } }]`,
    "steps[0].helm.values.image.tag would not stay",
  ],
  [`${HEAD}steps: [{ name: a, app: { image: a, config: { api: 2.0 } } }]`, "steps[0].app.config.api would not stay"],
  [`${HEAD}steps: []\nonFailure: rolback`, '4:1: onFailure is not a known value. Did you mean "rollback"?'],
  [`${HEAD}steps: []\nbackend: { type: tape }`, "backend.type must be one of: kubernetes"],
  [HEAD, "steps is missing."],
  ["", "name is missing."],
  ["- a", "The file must be a mapping."],
  [`${HEAD}steps: []\nsteps: []`, "4:1: This is not valid YAML: duplicated mapping key."],
  [
    `${HEAD}steps: [{ name: a, manifests: x, kustomize: y1 }]`,
    "must have exactly one of: manifests, kustomize, helm, helmRelease, command",
  ],
  [`${HEAD}steps: [{ name: a, kustomize: x, template: true }]`, "template works only in a manifests step"],
  [`${HEAD}steps: [{ name: a, manifests: x }, { name: a, manifests: x }]`, 'repeats "a"'],
  [
    `${HEAD}steps: [{ name: base, manifests: x }, { name: b, manifests: x, dependsOn: [bsae] }]`,
    'unknown step "bsae". Did you mean "base"?',
  ],
  [
    `${HEAD}steps: [{ name: a, manifests: x, dependsOn: [b] }, { name: b, manifests: x, dependsOn: [a] }]`,
    "cycle: a -> b -> a",
  ],
  [`${HEAD}steps: [{ name: a, manifests: x, dependsOn: [other/b] }]`, "dependsOn[0] must be up to 63"],
  ["name: shop\nsteps: []\ntargets: { a: { context: a }, b: {} }", "targets.b needs a context"],
  ["name: shop\nsteps: []\ntargets: { a: { dependsOn: [shop/a] } }", "cycle: a -> a"],
  ["name: shop\nsteps: []\ntargets: { a: { namespace: '${{ args.x }}' } }", "namespace cannot hold ${{ }}"],
  ["name: shop\nsteps: []\ntargets: { a: { workspace: prod } }", "3:17: There is no workspaces/prod.yaml"],
  [
    `${HEAD}steps: []\nhealthPolicy:\n  - ready: object.status ==`,
    "5:5: healthPolicy[0].ready: The expression is not valid CEL",
  ],
  [
    `${HEAD}steps:\n  - name: a\n    manifests: \${{ args.folder }}`,
    "5:5: manifests: The expression failed: No such key: folder",
  ],
  [`${HEAD}steps: [{ name: a, manifests: x, prune: "\${{ 'no' }}" }]`, "steps[0].prune must be true or false"],
])("%j is explained", async (text, message) => {
  expect((await withText(text)).text).toContain(message);
});

test("a broken project hides no other, and names must differ", async () => {
  const { directory } = scratchProject({
    "a/fairlead.yml": minimal("a"),
    "a/deep/fairlead.yaml": minimal("deep"),
    "broken/fairlead.yaml": "name: [",
    "node_modules/x/fairlead.yaml": minimal("x"),
    "one/fairlead.yaml": minimal("twin"),
    "two/fairlead.yaml": minimal("twin"),
  });
  const { projects, errors } = await findProjects(directory);
  expect(projects.map(({ path }) => path)).toEqual(["a", "a/deep"]);
  expect(codes(errors)).toEqual(["invalid-yaml", "duplicate-project", "duplicate-project"]);
  expect((await findProjects(scratchProject().directory)).errors).toEqual([
    expect.objectContaining({ code: "no-project", message: expect.stringContaining("fairlead init") }),
  ]);
});

test("settings fold from project to workspace to target to step", async () => {
  const backend = { type: "kubernetes", configs: { namespace: "releases" } };
  const ignore = (path) => [{ paths: [path] }];
  const { directory } = scratchProject({
    ".git/HEAD": "",
    "workspaces/prod.yaml": { backend, context: { keep: false } },
    "apps/shop/a.yaml": configMap("a"),
    "apps/shop/fairlead.yaml": {
      name: "shop",
      maxHistory: 5,
      noWait: true,
      client: { qps: 5, burst: 6 },
      ignoreFields: ignore("project"),
      targets: {
        eu: { workspace: "prod", noWait: false, client: { qps: 9 }, dependsOn: ["db/eu"], previousNames: ["old"] },
      },
      steps: [{ name: "a", manifests: "a.yaml", prune: "${{ workspace.context.keep }}", ignoreFields: ignore("step") }],
    },
  });
  expect((await findProjects(join(directory, "apps"))).projects[0].targets).toEqual([
    {
      project: "shop",
      target: "eu",
      path: "apps/shop",
      dependsOn: [{ project: "db", target: "eu" }],
      previousNames: [{ project: "shop", target: "old" }],
      options: { maxHistory: 5 },
      client: { qps: 9, burst: 6 },
      backend,
    },
  ]);
  const options = { noWait: false, prune: false, ignoreFields: [...ignore("step"), ...ignore("project")] };
  expect((await render(directory)).steps).toEqual([{ name: "a", dependsOn: [], options, deploymentDir: "a.yaml" }]);
});

test("args merge deeply, keep their types and cannot inject", async () => {
  const data = {
    whole: "${{ args.db }}",
    text: "${{ project.name }}-${{ target.name }}:${{ args.n + 1 }}",
    braces: "${{ {'a': {'b': '}}'}}.a.b }}",
    escaped: "$${{ github.sha }}",
    hostile: "${{ args.hostile }}",
    "${{ target.namespace }}": "key",
  };
  const directory = checkout([], {
    "a.yaml": configMap("a", data),
    "fairlead.yaml": `name: shop
args: { n: 1, db: { size: 1, tier: low, ha: no } }
targets: { dev: { namespace: shop, args: { db: { size: 2, tier: mid } } } }
steps: [{ name: a, manifests: a.yaml, template: true }]`,
  });
  const hostile = "x\n---\nkind: ${{ 1 + 1 }}";
  const { resources } = await render(directory, { args: { ...parseArgs(["db.size=3"]), hostile } });
  expect(resources[0].attributes.data).toEqual({
    whole: { size: 3, tier: "mid", ha: false },
    text: "shop-dev:2",
    braces: "}}",
    escaped: "${{ github.sha }}",
    hostile,
    shop: "key",
  });
});

test("args under keys that look like credentials are reported", async () => {
  const args = { db: { password: "p1", existingSecret: "name" }, apiKey: "k1", tokens: ["t1"], image: "web" };
  expect((await render(checkout([]), { args })).secrets).toEqual(["p1", "k1", "t1"]);
});

test("targets with equal inputs share one render and its objects", async () => {
  const script = `require("fs").appendFileSync("runs", "x"); console.log('${JSON.stringify(configMap("made"))}')`;
  const steps = [
    { name: "a", manifests: "a.yaml" },
    { name: "b", command: ["node", "-e", script] },
  ];
  const targets = { a: { context: "a" }, b: { context: "b" }, c: { context: "c", namespace: "other" } };
  const directory = checkout(steps, { "a.yaml": configMap("a") }, { targets });
  const [project] = (await findProjects(directory)).projects;
  const renderer = new Renderer({ onSecret() {} });
  const [a, b, c] = await Promise.all(project.targets.map((target) => renderer.render(project, target, undefined)));
  expect(readFileSync(join(directory, "runs"), "utf8")).toBe("x");
  for (const at of [0, 1]) expect(a.spec.resources[at].attributes).toBe(b.spec.resources[at].attributes);
  expect([a, c].map(({ spec }) => spec.resources[1].id)).toEqual([
    "v1:ConfigMap:default:made",
    "v1:ConfigMap:other:made",
  ]);
});

test("the editors' schema takes expressions in steps and refuses misspellings", () => {
  const validate = new Ajv().compile(JSON.parse(readFileSync(join(root, "schemas/fairlead.schema.json"), "utf8")));
  const withStep = (step) => ({ ...minimal("shop"), steps: [{ name: "a", ...step }] });
  expect(validate(withStep({ helm: { chart: "c", skipCrds: "${{ args.skip }}" } }))).toBe(true);
  expect(validate(withStep({ helm: { chart: "c", skipCrd: true } }))).toBe(false);
});

test("the bundled CLI locates errors and evaluates expressions", async () => {
  const text = `${HEAD}steps:\n  - name: a\n    manifests: \${{ args.folder }}`;
  const { stdout } = await fairlead(["render", "--json", "-C", checkout([], { "fairlead.yaml": text })]);
  expect(stdout).toContain("fairlead.yaml:5:5: manifests: The expression failed");
});
