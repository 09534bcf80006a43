import { chmodSync, existsSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { checkout, codes, render } from "../render/rendering.ts";
import { chart, toolEnv } from "../rig/index.ts";
import { startRegistry } from "../rig/registry.ts";
import { login, startRepository } from "./repository.ts";

const named = (name) => `{ apiVersion: v1, kind: ConfigMap, metadata: { name: "${name}" } }\n`;
const metadata = (name, version, rest) => ({ apiVersion: "v2", name, version, ...rest });
let repo, files, requests, stop, registry;

beforeAll(async () => {
  [{ repo, files, requests, stop }, registry] = await Promise.all([startRepository(), startRegistry(login)]);
  const published = (version) => ({
    "Chart.yaml": metadata("cache", version),
    "templates/a.yaml": named(`v${version}`),
  });
  await Promise.all(["1.0.0", "1.1.0-rc.1"].map((version) => registry.publish(published(version))));
});
afterAll(() => Promise.all([stop(), registry.stop()]));

describe.each([
  [4, "current"],
  [3, "oldest"],
])("Helm %i", (_, tools) => {
  beforeAll(() => void vi.stubEnv("PATH", toolEnv(tools).PATH));
  afterAll(() => void vi.unstubAllEnvs());
  const remote = (options) =>
    checkout([{ name: "web", helmRelease: { chart: "signed", version: "1.0.0", ...options } }], files);
  const local = (template, options) =>
    render(checkout([{ name: "web", helm: { path: "app", ...options } }], chart("app", template)));

  test("refuses a wrong key, an unknown CA and a wrong password", async () => {
    const fetch_opts = { repo, ca_file: "ca.crt", ...login };
    const results = await Promise.all(
      [
        { fetch_opts: { ...fetch_opts, verify: true, keyring: "other.gpg" } },
        { fetch_opts: { repo, ...login } },
        { fetch_opts: { ...fetch_opts, password: "wrong" } },
      ].map((options) => render(remote(options))),
    );
    expect(results.flatMap(({ errors }) => codes(errors))).toEqual(Array(3).fill("chart-download"));
  });

  test("takes pre-releases, and Helm's own settings from the checkout", async () => {
    const host = registry.oci.split("/")[2];
    const settings = {
      "registry.json": JSON.stringify({ auths: { [host]: { auth: btoa(`${login.username}:${login.password}`) } } }),
      "repositories.yaml": { repositories: [{ name: "private", url: registry.repo, ...login }] },
    };
    const inRegistry = { chart: `${registry.oci}/cache`, plainHttp: true };
    const results = await Promise.all(
      [
        { repo: registry.repo, fetch_opts: { ...login, devel: true } },
        { repo: registry.repo, fetch_opts: { ...login, version: "1.0.0" }, devel: true },
        { repo: "private", helmReleaseSettings: { repositoryConfigPath: "repositories.yaml" } },
        { ...inRegistry, helmReleaseSettings: { registryConfigPath: "registry.json" } },
        { ...inRegistry, helm_registry_config: "registry.json", devel: true },
      ].map((helm) => render(checkout([{ name: "web", helm: { chart: "cache", ...helm } }], settings))),
    );
    const versions = results.map(({ text, ids }) => text || ids[0].split(":v")[1]);
    expect(versions).toEqual(["1.1.0-rc.1", "1.0.0", "1.0.0", "1.0.0", "1.1.0-rc.1"]);
  });

  test("downloads through a plugin of pluginsPath", async () => {
    const directory = checkout(
      [
        {
          name: "web",
          helmRelease: {
            chart: "signed",
            repo: "shelf",
            helmReleaseSettings: { pluginsPath: "plugins", repositoryConfigPath: "repositories.yaml" },
          },
        },
      ],
      {
        "repositories.yaml": { repositories: [{ name: "shelf", url: "shelf://charts" }] },
        "plugins/shelf/plugin.yaml": {
          name: "shelf",
          version: "1.0.0",
          downloaders: [{ command: "get", protocols: ["shelf"] }],
        },
        "plugins/shelf/get": '#!/bin/sh\nexec cat "$(dirname "$0")/$(basename "$4")"\n',
        "plugins/shelf/index.yaml": {
          apiVersion: "v1",
          entries: { signed: [{ name: "signed", version: "1.0.0", urls: ["shelf://charts/signed-1.0.0.tgz"] }] },
        },
        "plugins/shelf/signed-1.0.0.tgz": files["signed-1.0.0.tgz"],
      },
    );
    chmodSync(join(directory, "plugins/shelf/get"), 0o755);
    expect(await render(directory)).toMatchObject({ text: "", ids: ["v1:ConfigMap:shop:signed"] });
  });

  test("options of a chart in the checkout", async () => {
    const dependencies = [{ name: "common", version: "*", repository: "file://../common" }];
    const sources = {
      "app/Chart.yaml": metadata("app", "1.0.0", { dependencies }),
      "app/values.yaml": { size: "default" },
      "app/templates/a.yaml": named("{{ .Values.size | default `none` }}"),
      // As `helm template` would have written it.
      "app/crds/zone.yaml": `---\n# Source: app/templates/zone.yaml\n${named("zone")}`,
      "app/charts/common/Chart.yaml": metadata("common", "1.0.0"),
      "common/Chart.yaml": metadata("common", "2.0.0"),
      "common/templates/a.yaml": named("fresh"),
    };
    const run = (options, kind = "helm") =>
      render(checkout([{ name: "web", [kind]: { chart: "app", ...options } }], sources));
    const [plain, bare, updated, linted, release] = await Promise.all([
      run({ values: { size: null }, helm_chart_debug: true }),
      run({ values: { size: null }, allowNullValues: false, skip_crd_rendering: true }),
      run({ dependencyUpdate: true, skipCrds: true }, "helmRelease"),
      render(
        checkout([{ name: "web", helm: { chart: "app", lint: true } }], {
          ...chart("app", ""),
          "app/Chart.yaml": metadata("app", "1.0.0", { icon: "no address" }),
        }),
      ),
      run({}, "helmRelease"),
    ]);
    const names = ({ ids }) => ids.map((id) => id.split(":").at(-1));
    expect([plain, bare, updated].map(names)).toEqual([["zone", "none"], ["default"], ["fresh", "default"]]);
    expect(plain.warnings.at(-1).message).toContain("rendered app/crds/zone.yaml, app/templates/a.yaml");
    expect(codes(linted.errors)).toEqual(["helm-lint"]);
    expect(release.steps[0].helmRelease.crds).toEqual(["ConfigMap/zone"]);
  });

  test("shows a client certificate to a repository that asks for one", async () => {
    const anonymous = { repo: `${repo}/mutual`, caFile: "ca.crt" };
    const [good, bad, alsoGood] = await Promise.all(
      [
        { repositoryOpts: { ...anonymous, certFile: "ca.crt", keyFile: "client.key" } },
        { repositoryOpts: anonymous },
        { repositoryOpts: anonymous, fetch_opts: { cert_file: "ca.crt", key_file: "client.key" } },
      ].map((options) => render(remote(options))),
    );
    expect(good).toMatchObject({ errors: [], ids: ["v1:ConfigMap:shop:signed"] });
    expect(alsoGood.ids).toEqual(good.ids);
    expect(codes(bad.errors)).toEqual(["chart-download"]);
  });

  test("keeps copies, and a cached chart is not downloaded again", async () => {
    const fetch_opts = { repo, ca_file: "ca.crt", ...login };
    const copied = remote({ fetch_opts: { ...fetch_opts, prov: true, destination: "kept", untar_dir: "kept" } });
    const cached = remote({ fetch_opts, helmReleaseSettings: { repositoryCache: "kept" } });
    await Promise.all([render(copied), render(cached)]);
    for (const name of ["signed-1.0.0.tgz.prov", "signed-1.0.0/Chart.yaml"])
      expect(existsSync(join(copied, "kept", name))).toBe(true);
    requests.length = 0;
    expect((await render(cached)).ids).toHaveLength(1);
    expect(requests).toEqual([]);
  });

  test("a helm step takes stated capabilities, tests, and hooks that only an upgrade renders", async () => {
    const pod = (name, hook) =>
      `---\n{ apiVersion: v1, kind: Pod, metadata: { name: "${name}", annotations: { helm.sh/hook: ${hook} } } }\n`;
    const name =
      "{{ .Release.Name }}-{{ .Capabilities.KubeVersion.Minor }}-{{ .Capabilities.APIVersions.Has `a.b/v1` }}";
    const template = `${pod(name, "test")}{{ if .Release.IsUpgrade }}\n${pod("migrate", "pre-upgrade")}{{ end }}`;
    const options = {
      release_name: "r",
      kube_version: "1.29.0",
      api_versions: ["a.b/v1"],
      include_test_hook_resources: true,
      lint: true,
    };
    expect(await local(template, options)).toMatchObject({
      errors: [],
      ids: ["v1:Pod:shop:r-29-true", "v1:Pod:shop:migrate"],
    });
  });
});
