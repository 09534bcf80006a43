import { join } from "node:path";
import { generateX25519Identity, identityToRecipient } from "age-encryption";
import { describe, expect, test } from "vitest";
import {
  actions,
  chart,
  codes,
  configMap,
  exec,
  project,
  scratchProject,
  scratchRepository,
  secret,
  tool,
} from "../rig/index.ts";
import { decoded, expectHidden } from "./hidden.ts";

process.env.SOPS_AGE_KEY = await generateX25519Identity();
const recipient = await identityToRecipient(process.env.SOPS_AGE_KEY);
const ONLY_DATA = "--encrypted-regex=^(data|stringData)$";

function encrypted(content: object | string, flags: string[] = [], name = "file.yaml"): Promise<string> {
  const { directory } = scratchProject({ [name]: content });
  return exec(tool("sops"), ["--encrypt", `--age=${recipient}`, ...flags, join(directory, name)]);
}

describe.concurrent("SOPS", () => {
  test("manifests are decrypted however they were saved, and every decrypted value is masked, old or new", async () => {
    const objects = (password: string, pin: string) => [
      secret("login", { password }),
      configMap("settings", { password, pin }),
    ];
    const [first, second, whole] = await Promise.all([
      encrypted(objects("first-marker-1", "q7"), [ONLY_DATA]),
      encrypted(objects("second-marker-2", "z9"), [ONLY_DATA]),
      encrypted(JSON.stringify(configMap("whole", { url: "whole-marker-3" })), [], "file.json"),
    ]);
    const shop = project([], {
      files: {
        "k8s/login.enc.yaml": Buffer.from(`\uFEFF${first.replaceAll("\n", "\r\n")}`, "utf16le"),
        "k8s/whole.json": `\uFEFF${whole}`,
        "k8s/.sops.yaml": { creation_rules: [{ age: recipient }] },
      },
    });
    const markers = ["first-marker-1", "second-marker-2", "whole-marker-3", '"q7"', " q7", '"z9"', " z9"];
    const applied = await shop.cli(["apply", "--yes", "--json"]);
    expect(applied.code).toBe(0);
    expect(decoded((await shop.live(secret("login", {}))).data.password)).toBe("first-marker-1");
    expect((await shop.live(configMap("whole"))).data).toEqual({ url: "whole-marker-3" });
    expect((await shop.plan()).changes).toEqual([]);

    shop.write({ "k8s/login.enc.yaml": second });
    const [plan, rendered] = await Promise.all([shop.plan(), shop.must("render")]);
    expect(plan.changes.find(({ id }) => id.endsWith("settings"))?.fields).toEqual([
      { path: "data.password", before: "(old secret)", after: "(new secret)" },
      { path: "data.pin", before: "(old secret)", after: "(new secret)" },
    ]);
    expectHidden([applied, plan, rendered, await shop.must("destroy")], ...markers);
  });

  test("a values file is decrypted, and what the chart makes of a value is masked too", async () => {
    const template = [
      "{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {",
      "url: 'db://{{ .Values.db.login }}@host', loud: '{{ upper .Values.db.login }}', color: '{{ .Values.color }}' }}",
    ]
      .join(" ")
      .replace(/ }}$/, " } }");
    const shop = project([], {
      config: {
        steps: [{ name: "app", helm: { chart: "chart", valuesFiles: ["secrets.yaml"], values: { color: "green" } } }],
      },
      files: { ...chart("chart", template), "secrets.yaml": await encrypted({ db: { login: "values-marker" } }) },
    });
    const applied = await shop.apply();
    expect((await shop.live(configMap("app"))).data).toEqual({
      url: "db://values-marker@host",
      loud: "VALUES-MARKER",
      color: "green",
    });
    expect(applied.changes.at(-1)?.diff).toContain("green");
    shop.write({ "secrets.yaml": await encrypted({ db: { login: "another-marker" } }) });
    const plan = await shop.plan();
    expect(plan.changes[0]?.fields).toHaveLength(2);
    expectHidden([applied, plan], "values-marker", "VALUES-MARKER", "another-marker", "ANOTHER-MARKER");
  });

  test("ciphertext that comes out of Kustomize or a command is refused", async () => {
    const [manifest, file] = await Promise.all([encrypted(configMap("a"), [ONLY_DATA]), encrypted({ token: "t" })]);
    const steps = [
      { name: "resource", kustomize: "resource" },
      { name: "generator", kustomize: "generator" },
      { name: "program", command: ["cat", "resource/a.yaml"] },
    ];
    const files = {
      "resource/kustomization.yaml": { resources: ["a.yaml"] },
      "resource/a.yaml": manifest,
      "generator/kustomization.yaml": { secretGenerator: [{ name: "b", files: ["b.yaml"] }] },
      "generator/b.yaml": file,
    };
    expect(codes(await project([], { config: { steps }, files }).run("apply"))).toEqual(Array(3).fill("ciphertext"));
  });

  test("a fork's plan labels the step that it cannot decrypt, and shows the others", async () => {
    const scratch = scratchRepository();
    const steps = [
      { name: "all", manifests: "k8s" },
      { name: "locked", manifests: "locked" },
    ];
    const text = await encrypted(secret("login", { password: "locked-marker" }), [ONLY_DATA]);
    const shop = project([configMap("a")], { scratch, config: { steps }, files: { "locked/login.yaml": text } });
    scratch.commit();
    const fork = { untrusted: true, offlineBase: "HEAD" };
    const plan = await shop.set(configMap("a", { key: "new" })).plan(fork);
    expect(actions(plan)).toEqual(["update ConfigMap/a", "update Step/locked"]);
    expect(plan.changes.at(-1)?.unchecked).toContain("unknown");
    shop.write({ "k8s/new.yaml": text });
    expect(await shop.run("plan", fork)).toMatchObject({ changes: [], errors: [{ code: "untrusted" }] });
  });

  test("a wrong key, an edit by hand and an untrusted checkout are errors that name the file", async () => {
    const text = await encrypted(secret("login", { password: "locked-marker" }), [ONLY_DATA]);
    const shop = project([], { files: { "k8s/login.yaml": text } });
    expect(codes(await shop.run("render", { untrusted: true, offline: true }))).toEqual(["untrusted"]);
    const wrongKey = await shop.cli(["plan", "--json"], { env: { SOPS_AGE_KEY: await generateX25519Identity() } });
    shop.write({ "k8s/login.yaml": text.replace("name: login", "name: other") });
    for (const result of [wrongKey.json.targets[0], await shop.run("plan")]) {
      expect(result?.errors).toMatchObject([{ code: "sops-failed", place: { file: "k8s/login.yaml" } }]);
      expectHidden(result, "locked-marker");
    }
  });
});
