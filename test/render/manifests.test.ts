import { mkdirSync, symlinkSync } from "node:fs";
import { join, relative } from "node:path";
import { describe, expect, test } from "vitest";
import { scratchProject } from "../rig/index.ts";
import { checkout, codes, configMap, render } from "./rendering.ts";

const folder = (files) => render(checkout([{ name: "base", manifests: "." }], files));
const object = (apiVersion, kind, name, rest = {}) => ({ apiVersion, kind, metadata: { name }, ...rest });
const secret = (rest) => object("v1", "Secret", "login", rest);

test("a folder is read in a stable order, with lists, JSON and lines", async () => {
  const json = (name) => JSON.stringify(configMap(name, { text: '"}{\\' }), null, "\t");
  const { resources } = await folder({
    "b/z.YML": [configMap("c"), { apiVersion: "v1", kind: "List", items: [configMap("d")] }],
    "a.json": `${json("a")}\n${json("b")}`,
    "c.yaml": { apiVersion: "rbac.authorization.k8s.io/v1", kind: "RoleList", items: [{ metadata: { name: "e" } }] },
    "d.yaml": "# nothing\n---\n",
    "kustomization.yaml": "resources: []",
    ".github/ci.yaml": "on: push",
    "README.md": "text",
    "._a.json": "\0\x05",
  });
  expect(resources.map(({ id, place }) => `${id} ${place.file}:${place.line}`)).toEqual([
    "v1:ConfigMap:shop:a a.json:1",
    "v1:ConfigMap:shop:b a.json:11",
    "v1:ConfigMap:shop:c b/z.YML:1",
    "v1:ConfigMap:shop:d b/z.YML:7",
    "rbac.authorization.k8s.io/v1:Role:shop:e c.yaml:1",
  ]);
});

test("files mean the same however they were saved, and are not templates unless asked", async () => {
  const text = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  text: |\n    é\n    ${{ x }}\n";
  const little = Buffer.from(`\uFEFF${text}`, "utf16le");
  for (const saved of [text, `\uFEFF${text}`, text.replaceAll("\n", "\r\n"), little, Buffer.from(little).swap16()]) {
    expect((await folder({ "a.yaml": saved })).resources[0].attributes.data).toEqual({ text: "é\n${{ x }}\n" });
  }
  expect((await folder({ "a.yaml": Buffer.from(text, "latin1") })).text).toContain("a.yaml:6: This file is not UTF-8");
});

test("every problem of every step is reported", async () => {
  const steps = [
    { name: "a", manifests: "k8s" },
    { name: "b", manifests: "gone" },
    { name: "c", manifests: "job.yaml" },
  ];
  const job = { apiVersion: "batch/v1", kind: "Job", metadata: { generateName: "x-" } };
  const files = { "k8s/a.yaml": "a: [", "k8s/b.yaml": [configMap("a"), { replicas: 1 }], "job.yaml": job };
  const { errors } = await render(checkout(steps, files));
  expect(errors.map(({ code, place }) => `${code} ${place.file}:${place.line}`).sort()).toEqual([
    "invalid-name job.yaml:3",
    "invalid-yaml k8s/a.yaml:1",
    "not-an-object k8s/b.yaml:7",
    "path-missing fairlead.yaml:8",
  ]);
});

test("scope comes from the spec's CRDs and the built-in table", async () => {
  const spec = { group: "example.com", scope: "Cluster", names: { kind: "Zone" } };
  const { ids, resources } = await folder({
    "a.yaml": [
      { ...object("example.com/v1", "Zone"), metadata: { name: "z", namespace: "stray" } },
      object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "zones.example.com", { spec }),
      object("example.com/v1", "Parcel", "p"),
      { ...configMap(), metadata: { name: "c", namespace: "own" } },
    ],
  });
  expect(ids).toEqual([
    "example.com/v1:Zone:z",
    "apiextensions.k8s.io/v1:CustomResourceDefinition:zones.example.com",
    "example.com/v1:Parcel:shop:p",
    "v1:ConfigMap:own:c",
  ]);
  expect(resources[0].attributes.metadata).toEqual({ name: "z" });
});

test("an exported object loses the server's bookkeeping and keeps its nulls", async () => {
  const annotations = { "kubectl.kubernetes.io/last-applied-configuration": "{}" };
  const metadata = {
    name: "a",
    uid: "u",
    resourceVersion: "1",
    creationTimestamp: null,
    managedFields: [],
    annotations,
  };
  const { resources } = await folder({ "a.yaml": { ...configMap("a", { k: null }), metadata, status: {} } });
  expect(resources[0].attributes).toEqual({
    ...configMap("a", { k: null }),
    metadata: { name: "a", namespace: "shop" },
  });
});

test("stringData is folded into data", async () => {
  const written = secret({ data: { a: "b2xk", b: "a2Vw\ndA==" }, stringData: { a: "new", c: null } });
  const { resources, secrets } = await folder({ "a.yaml": written });
  expect(resources[0].attributes).not.toHaveProperty("stringData");
  expect(resources[0].attributes.data).toEqual({ a: "bmV3", b: "a2VwdA==", c: "" });
  expect(secrets).toEqual(expect.arrayContaining(["new", "old", "kept"]));
});

test("an invalid Secret's error names the key and no value", async () => {
  const written = secret({ stringData: { word: "marker", pin: 73519 }, data: { raw: "not base64!" } });
  const { text, secrets } = await folder({ "a.yaml": written });
  expect(text).toMatch(/a\.yaml:9:3: .*data\.raw.*\na\.yaml:7:3: .*stringData\.pin/);
  expect(text).not.toMatch(/marker|73519|base64!/);
  expect(secrets).toEqual(expect.arrayContaining(["marker", "73519", "not base64!"]));
});

test("a Secret's values are known wherever a slip has put them", async () => {
  const metadata = { name: "login", stringData: { a: "too-deep" } };
  const { secrets } = await folder({ "a.yaml": secret({ metadata, stringdata: { a: "misspelt" }, a: "too-shallow" }) });
  expect(secrets.toSorted()).toEqual(["misspelt", "too-deep", "too-shallow"]);
});

test("two objects with no --- between them are refused", async () => {
  const written = (name) => `apiVersion: v1\r\nkind: ConfigMap\r\nmetadata:\r\n  name: ${name}\r\n`;
  const { text } = await folder({ "a.yaml": `${written("a")}---\r\n${written("b")}${written("c")}` });
  expect(text).toMatch(/^a\.yaml:11: .*kind twice.*---/);
});

test("an object defined twice names both files, whatever its version", async () => {
  const scaler = (version) => object(`autoscaling/${version}`, "HorizontalPodAutoscaler", "web");
  const { text } = await folder({ "a.yaml": scaler("v1"), "b.yaml": scaler("v2") });
  expect(text).toMatch(/^b\.yaml:1: .* is defined twice: .* a\.yaml:1/);
});

test("a repeated env name or port is located twice, and one port may be TCP and UDP", async () => {
  const { errors } = await folder({
    "a.yaml": `apiVersion: v1
kind: Service
metadata: { name: a }
spec: { ports: [{ port: 53 }, { port: 53, protocol: UDP }] }
---
apiVersion: v1
kind: Pod
metadata: { name: a }
spec:
  containers:
    - env:
        - { name: REGION }
        - { name: REGION }
      ports:
        - { name: a, containerPort: 7070 }
        - { name: b, containerPort: 7070, protocol: TCP }
`,
  });
  expect(errors.map(({ message }) => message)).toEqual([
    expect.stringMatching(/^a\.yaml:13:11: .*REGION twice.*a\.yaml:12:11/),
    expect.stringMatching(/^a\.yaml:16:11: .*7070\/TCP twice.*a\.yaml:15:11/),
  ]);
});

describe("the checkout's edge", () => {
  const outside = scratchProject({ "a.yaml": configMap("outside") }).directory;

  test("is not crossed by .., an absolute path, or into .git", async () => {
    for (const manifests of [relative(checkout([]), outside), outside, ".git/config"]) {
      expect(codes((await render(checkout([{ name: "a", manifests }]))).errors)).toEqual(["outside-checkout"]);
    }
  });

  test.each([
    ["out", outside, "outside-checkout"],
    ["out.yaml", join(outside, "a.yaml"), "outside-checkout"],
    ["loop", ".", "link-loop"],
  ])("is not crossed by the link %s", async (name, to, code) => {
    const directory = checkout([{ name: "a", manifests: "." }]);
    symlinkSync(to, join(directory, name));
    expect(codes((await render(directory)).errors)).toEqual([code]);
  });

  test("lets a trusted project outside any repository reach ../base", async () => {
    const project = { name: "shop", targets: { dev: {} }, steps: [{ name: "a", manifests: "../base" }] };
    const { directory } = scratchProject({ "shop/fairlead.yaml": project, "base/a.yaml": configMap("a") });
    expect((await render(join(directory, "shop"))).ids).toEqual(["v1:ConfigMap:default:a"]);
    expect(codes((await render(join(directory, "shop"), { untrusted: true })).errors)).toEqual(["outside-checkout"]);
  });
});

test("a command's failure is placed at its step, and none runs when untrusted", async () => {
  const directory = checkout([{ name: "gen", command: ["node", "-e", "console.error('no input'); process.exit(2)"] }]);
  expect((await render(directory)).text).toBe("fairlead.yaml:6: Step gen: node failed (exit code 2): no input");
  expect(codes((await render(directory, { untrusted: true })).errors)).toEqual(["untrusted"]);
});

test("a submodule that was not fetched is refused, and any other empty folder is not", async () => {
  const directory = checkout([{ name: "base", manifests: "k8s" }], {
    "k8s/a.yaml": configMap("a"),
    ".gitmodules": '[submodule "shared"]\r\n\tpath = k8s/shared things\r\n\turl = ../shared.git\r\n',
  });
  mkdirSync(join(directory, "k8s/empty"));
  expect((await render(directory)).ids).toEqual(["v1:ConfigMap:shop:a"]);
  mkdirSync(join(directory, "k8s/shared things"));
  expect((await render(directory)).text).toContain(
    "The submodule k8s/shared things was not fetched. Run `git submodule",
  );
});
