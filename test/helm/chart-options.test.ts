import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { checkout, codes, render } from "../render/rendering.ts";
import { chart, listen, readFiles, sharedCluster, toolEnv } from "../rig/index.ts";

// A chart signed with `helm package --sign`, its signer's public key, and another key.
const signed = readFiles(join(import.meta.dirname, "signed"));
const login = { username: "deploy", password: "repository-marker" };
const index = {
  apiVersion: "v1",
  entries: { signed: [{ name: "signed", version: "1.0.0", urls: ["signed-1.0.0.tgz"] }] },
};
let server,
  repo,
  files,
  requests = 0;

beforeAll(async () => {
  const [cert, key] = ["crt", "key"].map((end) =>
    readFileSync(join(sharedCluster().directory, `certs/apiserver.${end}`)),
  );
  server = createServer({ cert, key, requestCert: true, rejectUnauthorized: false }, (request, response) => {
    const { url, headers, socket } = request;
    requests++;
    if (url.startsWith("/mutual/")) {
      if (!socket.getPeerCertificate().raw) return response.writeHead(403).end();
      return response.end(signed[url.slice("/mutual/".length)] ?? JSON.stringify(index));
    }
    if (headers.authorization !== `Basic ${btoa(`${login.username}:${login.password}`)}`)
      return response.writeHead(401).end();
    response.end(signed[url.slice(1)] ?? JSON.stringify(index));
  });
  repo = `https://127.0.0.1:${await listen(server)}`;
  files = { ...signed, "ca.crt": cert, "client.key": key, "kept/.keep": "" };
});
afterAll(() => void server.close().closeAllConnections());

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

  test("pulls with basic authentication and a private CA, and checks provenance", async () => {
    const repositoryOpts = { repo, caFile: "ca.crt", ...login };
    const [good, ...bad] = await Promise.all(
      [
        { repositoryOpts, verify: true, keyring: "signer.gpg" },
        { repositoryOpts, verify: true, keyring: "other.gpg" },
        { repositoryOpts: { repo, ...login } },
        { repositoryOpts: { ...repositoryOpts, password: "wrong" } },
      ].map((options) => render(remote(options))),
    );
    expect(good).toMatchObject({ errors: [], ids: ["v1:ConfigMap:shop:signed"] });
    expect(bad.flatMap(({ errors }) => codes(errors))).toEqual(Array(3).fill("chart-download"));
  });

  test("shows a client certificate to a repository that asks for one", async () => {
    const anonymous = { repo: `${repo}/mutual`, caFile: "ca.crt" };
    const [good, bad] = await Promise.all(
      [{ ...anonymous, certFile: "ca.crt", keyFile: "client.key" }, anonymous].map((repositoryOpts) =>
        render(remote({ repositoryOpts })),
      ),
    );
    expect(good).toMatchObject({ errors: [], ids: ["v1:ConfigMap:shop:signed"] });
    expect(codes(bad.errors)).toEqual(["chart-download"]);
  });

  test("keeps copies, and a cached chart is not downloaded again", async () => {
    const fetch_opts = { repo, ca_file: "ca.crt", ...login };
    const copied = remote({ fetch_opts: { ...fetch_opts, prov: true, destination: "kept", untar_dir: "kept" } });
    const cached = remote({ fetch_opts, helmReleaseSettings: { repositoryCache: "kept" } });
    await Promise.all([render(copied), render(cached)]);
    for (const name of ["signed-1.0.0.tgz.prov", "signed-1.0.0/Chart.yaml"])
      expect(existsSync(join(copied, "kept", name))).toBe(true);
    requests = 0;
    expect((await render(cached)).ids).toHaveLength(1);
    expect(requests).toBe(0);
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
