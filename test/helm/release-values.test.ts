import { join } from "node:path";
import { formatMarkdown } from "@fairlead/report";
import { generateX25519Identity, identityToRecipient } from "age-encryption";
import { describe, expect, test } from "vitest";
import { actions, configMap, exec, tool } from "../rig/index.ts";
import { expectHidden } from "../secrets/hidden.ts";
import { data } from "../terraform/infra.ts";
import { release } from "./releases.ts";

process.env.SOPS_AGE_KEY = await generateX25519Identity();
const recipient = await identityToRecipient(process.env.SOPS_AGE_KEY);
const comment = (result) => formatMarkdown(result, { maxBytes: 60_000, rest: "the log" });
const web = (options) => ({ name: "web", helmRelease: { chart: "./app", skipAwait: true, ...options } });

describe.concurrent("a release's values", () => {
  test("take references and SOPS files, which reach the objects and are never shown", async () => {
    const app = release([configMap("a", { url: "{{ .Values.url }}", loud: "{{ upper .Values.token }}" })]);
    const store = (url) => ({ secretStore: { provider: { fake: { data: [{ key: "db", valueMap: { url } }] } } } });
    app.write({ "workspaces/prod.yaml": store("first-marker"), "secret.yaml": { token: "sops-marker" } });
    await exec(tool("sops"), ["--encrypt", "--in-place", `--age=${recipient}`, join(app.directory, "secret.yaml")]);
    const steps = [web({ values: { url: "ref://db/url" }, valuesFiles: ["secret.yaml"] })];
    app.configure({ targets: { main: { workspace: "prod" } }, steps });
    const shown = [await app.must("render"), await app.apply()];
    expect((await app.live(configMap("a"))).data).toEqual({ url: "first-marker", loud: "SOPS-MARKER" });
    expect((await app.plan()).changes).toEqual([]);

    app.write({ "workspaces/prod.yaml": store("second-marker") });
    shown.push(await app.apply());
    expect(actions(shown[2])).toEqual(["update ConfigMap/a"]);
    expect((await app.live(configMap("a"))).data.url).toBe("second-marker");
    shown.push(await app.must("releases"), await app.must("destroy"));
    expectHidden([shown, app.events], "first-marker", "second-marker", "sops-marker", "SOPS-MARKER");
  });

  test("take an output, and the release waits for it", async () => {
    const app = release([configMap("a", { bucket: "at-{{ .Values.bucket }}" }), configMap("b")]);
    app.write({ "infra/main.tf": `${data("bucket")}output "bucket" { value = terraform_data.bucket.id }\n` });
    const infra = { name: "infra", terraform: { path: "infra" } };
    await app.configure({ steps: [web({ values: { bucket: "output://infra/bucket" } }), infra] }).apply();
    expect((await app.live(configMap("a"))).data.bucket).toMatch(/^at-[\da-f-]{36}$/);
    expect(await app.statuses()).toEqual(["deployed"]);
    expect((await app.plan()).changes).toEqual([]);
  });

  test("that change no object still make a revision, which the comment names and explains", async () => {
    const app = release([configMap("a")], { skipAwait: true });
    await app.apply();
    const text = comment(await app.configure({ steps: [web({ values: { unused: 1 } })] }).runAll("plan"));
    expect(text).toContain(`helm.sh/v3:Release:${app.name}:web`);
    expect(text).toContain("its chart, values or objects changed");
    expect(text).not.toMatch(/no changes|in the log/i);
  });
});
