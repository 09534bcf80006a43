import { createServer } from "node:http";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, test } from "vitest";
import {
  chart,
  configMap,
  deployment,
  exec,
  listen,
  merged,
  project,
  root,
  scratchProject,
  tool,
} from "../rig/index.ts";
import { renderApp } from "./host.ts";
import { pages } from "./pages.ts";
import { checkShell } from "./shell.ts";
import { checkYaml } from "./yaml.ts";

async function checkModule(text) {
  const modules = { own: { path: "../own.ts", configs: { default: { endpoint: "http://traces" } } } };
  const files = { "own.ts": text, "workspaces/prod.yaml": { modules } };
  const resources = await renderApp({ accessories: { own: { module: "own" } } }, files, { trusted: true });
  expect(resources.map(({ id }) => id)).toContainEqual(expect.stringMatching(/:api-own$/));
}

/** It is run as if it stood in a test. */
async function checkTestCode(text) {
  const code = text.replace('"../rig/', `"${root}/test/rig/`);
  await exec(tool("node"), [join(scratchProject({ "example.mts": code }).directory, "example.mts")]);
}

async function checkSecretPlugIn(text) {
  await using safe = createServer(({ url }, response) => response.writeHead(url === "/db" ? 200 : 404).end('"sesame"'));
  const attributes = { url: `http://127.0.0.1:${await listen(safe)}` };
  const { default: read } = await import(
    pathToFileURL(join(scratchProject({ "a.mjs": text }).directory, "a.mjs")).href
  );
  expect([await read({ name: "db", attributes }), await read({ name: "other", attributes })]).toEqual([
    "sesame",
    undefined,
  ]);
}

function pathsIn(value, prefix = "") {
  if (Array.isArray(value)) return value.flatMap((item) => pathsIn(item, prefix));
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, child]) => [`${prefix}.${key}`, ...pathsIn(child, `${prefix}.${key}`)]);
}

async function applyTwice() {
  const steps = [
    { name: "all", manifests: "k8s" },
    { name: "ingress", helmRelease: { chart: "./ingress" } },
  ];
  const files = merged(chart("ingress", [deployment("web")]), { "ingress/Chart.yaml": { appVersion: "1" } });
  const shop = project([configMap("a")], { config: { steps }, files });
  await shop.apply({ wait: false });
  return pathsIn((await shop.set(configMap("a", { key: "new" })).cli(["apply", "--yes", "--no-wait", "--json"])).json);
}

let resultPaths;

/** A sample of `--json`, or of a part of it, has only fields that a real result has. */
async function checkResult(text) {
  resultPaths ??= applyTwice();
  const real = await resultPaths;
  const shown = pathsIn(JSON.parse(text.replace(/\s\/\/.*/g, "")));
  expect(shown.filter((path) => !real.some((one) => one.endsWith(path)))).toEqual([]);
}

/** Diagrams and printed output have nothing to run. */
const nothing = () => {};

const LANGUAGES = {
  yaml: checkYaml,
  sh: checkShell,
  ts: (text) => (text.includes("/rig/") ? checkTestCode(text) : checkModule(text)),
  json: checkResult,
  js: checkSecretPlugIn,
  jsonc: checkResult,
  text: nothing,
  diff: nothing,
};

async function check({ language, text }) {
  expect(Object.keys(LANGUAGES), "languages that test/docs/examples.test.ts knows").toContain(language);
  await LANGUAGES[language](text);
}

describe.concurrent("the manual", () => {
  test.for(pages.flatMap(({ blocks }) => blocks))("has a working example at $place", check);

  // Outlines such as `fairlead COMMAND --help` are no command lines.
  const lines = pages.flatMap(({ spans }) => spans).filter((span) => /^(?:fairlead|npm run) [a-z][^…|<]*$/.test(span));
  test.for([...new Set(lines)])("names a real command in `%s`", (line) =>
    checkShell(line.replace(/ (?:N|NUMBER)\b/, " 1")),
  );

  test.for([
    ["python", "print(1)", /languages that/],
    ["", "steps: []", /languages that/],
    ["yaml", "stepz: []", /No kind of file/],
    ["yaml", "steps: [{ name: a, manifest: k8s }]", /manifest/],
    ["yaml", "scale: { min: many }", /min/],
    ["yaml", "allow: { lookups: true }", /lookups/],
    [
      "yaml",
      "on: push\njobs: { a: { runs-on: ubuntu-latest, steps: [{ uses: your-org/fairlead@v0, with: { comand: plan } }] } }",
      /comand/,
    ],
    ["sh", "fairlead plan --revision 2 | tail", /unknown option/],
    ["sh", "kubectl get pods --sorted", /unknown flag/],
    ["sh", "frobnicate", /programs that/],
  ])("would fail for the %s block %j", async ([language, text, error], { expect }) => {
    await expect(check({ language, text })).rejects.toThrow(error);
  });
});
