import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { Clusters } from "@fairlead/kube";
import { readText } from "@fairlead/model";
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test, vi } from "vitest";
import { exec, readFiles, scratchProject, sharedCluster, tool, toolEnv } from "../rig/index.ts";
import { startProxy } from "../rig/proxy.ts";
import { startRegistry } from "../rig/registry.ts";
import { checkout, codes, render } from "./rendering.ts";

const manifest = (kind, name, rest = "", apiVersion = "v1") =>
  `---\napiVersion: ${apiVersion}\nkind: ${kind}\nmetadata:\n  name: ${name}\n${rest}\n`;
const hook = (name, phases) => manifest("Pod", name, `  annotations: { helm.sh/hook: "${phases}" }`);
const metadata = (name, rest = {}) => ({ apiVersion: "v2", name, version: "1.0.0", ...rest });
const published = (version) => ({
  "Chart.yaml": metadata("cache", { version }),
  "templates/a.yaml": manifest("ConfigMap", "cache-{{ .Chart.Version }}"),
});
const local = (template, helm = {}, files = {}) =>
  checkout([{ name: "web", helm: { chart: "./chart", ...helm } }], {
    "chart/Chart.yaml": metadata("app"),
    "chart/templates/a.yaml": template,
    ...files,
  });
const remote = (helm) => checkout([{ name: "web", helm }]);

const login = { username: "deploy", password: "registry-marker" };
let open, closed, proxy, clusters, capabilities;

beforeAll(async () => {
  [open, closed, proxy] = await Promise.all([startRegistry(), startRegistry(login), startProxy(sharedCluster())]);
  await Promise.all([
    open.publish(published("1.0.0")),
    open.publish(published("1.1.0")),
    closed.publish(published("1.0.0")),
  ]);
  clusters = new Clusters(readText(proxy.kubeconfig));
  ({ capabilities } = clusters.connect(undefined, {}));
});
afterAll(async () => {
  clusters.close();
  await Promise.all([open.stop(), closed.stop(), proxy.stop()]);
});
afterEach(() => vi.unstubAllEnvs());

describe.each([
  [4, "current"],
  [3, "oldest"],
])("Helm %i", (major, tools) => {
  beforeEach(() => {
    vi.stubEnv("PATH", toolEnv(tools).PATH);
    const home = scratchProject().directory;
    for (const name of ["HELM_CONFIG_HOME", "HELM_CACHE_HOME", "DOCKER_CONFIG", "KUBECACHEDIR"]) vi.stubEnv(name, home);
  });

  test("renders values, CRDs and hooks, but no tests", async () => {
    const data = "data: { v: '{{ .Values.a }} {{ .Values.b }} {{ .Values.c }} {{ .Release.Namespace }}' }";
    const files = {
      "chart/values.yaml": { a: "chart", b: "chart", c: "chart" },
      "my, values.yaml": { b: "file", c: "file" },
      "chart/crds/zone.yaml": manifest("CustomResourceDefinition", "zones.example.com", "", "apiextensions.k8s.io/v1"),
      "chart/templates/hooks.yaml": hook("migrate", "pre-upgrade") + hook("probe", "test") + manifest("Service", "s"),
    };
    const helm = { namespace: "own", valuesFiles: ["my, values.yaml"], values: { c: "${{ 'on' }}" } };
    const template = manifest("ConfigMap", "{{ .Release.Name }}", data);
    const { resources, warnings } = await render(local(template, helm, files));
    expect(resources).toMatchObject([
      { id: "apiextensions.k8s.io/v1:CustomResourceDefinition:zones.example.com" },
      {
        id: "v1:ConfigMap:own:web",
        place: { file: "chart/templates/a.yaml" },
        attributes: { data: { v: "chart file on own" } },
      },
      { id: "v1:Service:own:s" },
      { id: "v1:Pod:own:migrate", attributes: { metadata: { annotations: { "helm.sh/hook": "pre-upgrade" } } } },
    ]);
    expect(codes(warnings)).toEqual(["offline-render"]);
    expect((await render(local(template, { skipCrds: true, name: "x" }, files))).ids[0]).toBe("v1:ConfigMap:shop:x");
  });

  test("lookup keeps a live password, and a generated one is flagged", async () => {
    const namespace = await sharedCluster().namespace();
    const template = `{{ $live := lookup "v1" "Secret" .Release.Namespace "db" }}
${manifest("Secret", "db", "stringData:\n  user: app\n  password: {{ if $live }}{{ b64dec $live.data.password }}{{ else }}p{{ randAlphaNum 20 }}{{ end }}")}`;
    const directory = local(template, { namespace });
    const fresh = await render(directory, { capabilities });
    expect(fresh.resources[0].unstable).toEqual([["data", "password"]]);
    expect(codes(fresh.warnings)).toEqual(["unstable-render"]);

    await sharedCluster().kubectl([
      "-n",
      namespace,
      "create",
      "secret",
      "generic",
      "db",
      "--from-literal=password=live",
    ]);
    const kept = await render(directory, { capabilities });
    expect([kept.resources[0].attributes.data.password, kept.warnings]).toEqual([btoa("live"), []]);
    expect(kept.secrets).toContain("live");

    proxy.requests.length = 0;
    const fork = await render(directory, { capabilities, untrusted: true });
    expect(codes(fork.warnings)).toEqual(["offline-render", "unstable-render"]);
    expect(proxy.requests).toEqual([]);
  });

  test("sees real Capabilities, needs no namespace or CRD, and makes no request for each object", async () => {
    const facts = `{{ .Capabilities.HelmVersion.Version | substr 0 2 }} {{ .Capabilities.KubeVersion.Version }} {{ .Capabilities.APIVersions.Has "policy/v1beta1" }} {{ .Capabilities.APIVersions.Has "apps/v1/Deployment" }}`;
    const template = `${manifest("Parcel", "p", `spec: '${facts}'`, "unserved.example.com/v1")}
{{ range until 200 }}\n${manifest("ConfigMap", "c{{ . }}")}{{ end }}`;
    const version = await capabilities.kubeVersion();
    proxy.requests.length = 0;
    const { resources, text } = await render(local(template, { namespace: "not-there-yet" }), { capabilities });
    expect([text, resources.length]).toEqual(["", 201]);
    expect(resources.at(-1).attributes.spec).toBe(`v${major} ${version} false true`);
    expect(proxy.requests.length).toBeLessThan(15);
    expect(proxy.requests.filter(({ write }) => write)).toEqual([]);
  });

  test("an error names the template and hides the values", async () => {
    const directory = local('\n{{ fail (printf "cannot use %s" .Values.dsn) }}', { values: { dsn: "db://marker" } });
    const { text } = await render(directory);
    expect(text).toMatch(/^chart\/templates\/a\.yaml:2: Helm failed: .*cannot use \*\*\*$/s);
  });

  test("pulls from a repository, a URL and a registry", async () => {
    for (const helm of [
      { chart: "cache", repo: open.repo, version: "1.0.0" },
      { chart: `${open.repo}/cache-1.0.0.tgz` },
      { chart: `${open.oci}/cache`, version: "1.0.0" },
    ]) {
      const { ids, text, warnings } = await render(remote(helm), { capabilities });
      expect([text, ids, warnings]).toEqual(["", ["v1:ConfigMap:shop:cache-1.0.0"], []]);
    }
    const newest = await render(remote({ chart: "cache", repo: open.oci, plainHttp: true }), { capabilities });
    expect([newest.ids, codes(newest.warnings)]).toEqual([["v1:ConfigMap:shop:cache-1.1.0"], ["chart-unpinned"]]);
  });

  test("logs in to a private repository and registry", async () => {
    vi.stubEnv("CHART_USER", login.username);
    vi.stubEnv("CHART_PASSWORD", login.password);
    const credentials = { usernameEnv: "CHART_USER", passwordEnv: "CHART_PASSWORD" };
    for (const repo of [closed.repo, closed.oci]) {
      const helm = { chart: "cache", repo, version: "1.0.0" };
      const { text, ids, secrets } = await render(remote({ ...helm, credentials }));
      expect([text, ids.length, secrets]).toEqual(["", 1, [login.password]]);
      expect((await render(remote(helm))).text).toMatch(/could not be downloaded.*(401|credential)/s);
    }
  });

  test("uses the logins of helm repo add, for charts and for dependencies", async () => {
    const add = ["repo", "add", "private", closed.repo, `--username=${login.username}`, "--password-stdin"];
    await exec(tool("helm"), add, { input: login.password });
    const dependencies = [{ name: "cache", version: "1.0.0", repository: "@private" }];
    const dependent = local("", {}, { "chart/Chart.yaml": metadata("app", { dependencies }) });
    for (const directory of [remote({ chart: "cache", repo: closed.repo }), dependent]) {
      expect(await render(directory)).toMatchObject({ text: "", ids: ["v1:ConfigMap:shop:cache-1.0.0"] });
    }
  });

  test("builds locked and local dependencies without touching the checkout", async () => {
    const dependencies = [
      { name: "cache", version: "1.0.x", repository: open.repo },
      { name: "common", version: "1.0.0", repository: "file://../common" },
    ];
    const files = {
      "chart/Chart.yaml": metadata("app", { dependencies }),
      "common/Chart.yaml": metadata("common"),
      "common/templates/a.yaml": manifest("ConfigMap", "common"),
    };
    const built = local("", {}, files);
    await exec(tool("helm"), ["dependency", "update", "chart"], { cwd: built });
    const directory = local("", {}, { ...files, "chart/Chart.lock": readText(join(built, "chart/Chart.lock")) });
    const before = readFiles(directory);
    const ids = ["v1:ConfigMap:shop:cache-1.0.0", "v1:ConfigMap:shop:common"];
    expect(await render(directory)).toMatchObject({ text: "", ids });
    expect(readFiles(directory)).toEqual(before);

    open.requests.length = 0;
    expect(codes((await render(directory, { untrusted: true })).errors)).toEqual(["untrusted"]);
    expect((await render(built, { untrusted: true })).ids).toEqual(ids);
    expect(open.requests).toEqual([]);
  });
});

test("randomness is found inside an archive, and in values", async () => {
  const { directory } = scratchProject({
    "Chart.yaml": metadata("app"),
    "templates/a.yaml": manifest("ConfigMap", "a", "data: { id: '{{ uuidv4 }}' }"),
  });
  await exec(tool("helm"), ["package", "."], { cwd: directory });
  const packed = checkout([{ name: "web", helm: { chart: "app-1.0.0.tgz" } }], readFiles(directory));
  const viaValues = local(manifest("ConfigMap", "a", "data: { id: '{{ tpl .Values.id . }}' }"), {
    values: { id: "{{ uuidv4 }}" },
  });
  for (const project of [packed, viaValues])
    expect((await render(project)).resources[0].unstable).toEqual([["data", "id"]]);
});

test("a chart reads nothing outside the checkout, and none is downloaded when untrusted", async () => {
  const linked = local('{{ .Files.Get "leak" }}');
  symlinkSync(join(scratchProject({ file: "outside" }).directory, "file"), join(linked, "chart/leak"));
  const dependencies = [{ name: "x", version: "1.0.0", repository: "file://../../x" }];
  const dependent = local("", {}, { "chart/Chart.yaml": metadata("app", { dependencies }) });
  for (const directory of [linked, dependent, local("", { valuesFiles: ["../values.yaml"] })]) {
    expect(codes((await render(directory)).errors)).toEqual(["outside-checkout"]);
  }
  expect(codes((await render(remote({ chart: "cache", repo: open.repo }), { untrusted: true })).errors)).toEqual([
    "untrusted",
  ]);
});

test("a missing Helm says how to install it", async () => {
  vi.stubEnv("PATH", scratchProject().directory);
  expect((await render(local(""))).text).toContain("Install Helm 3.17 or newer");
});

test.for(["helm", "helmRelease"])("a %s step refuses an arg that the chart prints with an exponent", async (kind) => {
  const directory = checkout([{ name: "web", [kind]: { chart: "./chart", values: { tag: "${{ args.tag }}" } } }], {
    "chart/Chart.yaml": metadata("app"),
    "chart/templates/a.yaml": manifest("ConfigMap", "a", 'data: { build: "v{{ .Values.tag }}" }'),
  });
  expect((await render(directory, { args: { tag: 20310409 } })).text).toMatch(/arg tag is a number.*in quotes/);
  expect((await render(directory, { args: { tag: "20310409" } })).resources[0].attributes.data.build).toBe("v20310409");
});
