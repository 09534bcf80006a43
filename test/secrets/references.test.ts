import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { digest } from "@fairlead/model";
import { describe, expect, test } from "vitest";
import {
  actions,
  annotated,
  chart,
  codes,
  configMap,
  deployment,
  job,
  type Project,
  project,
  scratchRepository,
  secret,
  type Untyped,
} from "../rig/index.ts";
import { standIn } from "../stores/stand-in.ts";
import { decoded, expectHidden } from "./hidden.ts";

const IN_WORKSPACE = { targets: { main: { workspace: "prod" } } };
const workspace = (provider: object) => ({ "workspaces/prod.yaml": { secretStore: { provider } } });
const holding = (valueMap: Record<string, string>) => workspace({ fake: { data: [{ key: "db", valueMap }] } });
const web = (...env: object[]) => deployment("web", { env });
const ROTATED = { before: "(old secret)", after: "(new secret)" };

/** The text of every ledger and spec that the cluster holds for the project. */
async function stored({ cluster, name }: Project): Promise<string> {
  const { items } = await cluster.get("/api/v1/namespaces/fairlead-system/secrets");
  const records = items
    .filter(({ metadata }: Untyped) => metadata.name.includes(name))
    .map(({ data }: Untyped) => Buffer.from(data.record, "base64"));
  return records.map((record: Buffer) => gunzipSync(record.subarray(record.indexOf("\n") + 1)).toString()).join("\n");
}

describe.concurrent("references", () => {
  test("are resolved in any resource, and neither shown nor stored, from creation through rotation to deletion", async () => {
    const objects = [
      secret("login", { url: "ref://db/url" }, { data: { pin: "ref://db/pin" } }),
      configMap("settings", { url: "ref://db/url", pin: "ref://db/pin", color: "green" }),
      web({ name: "URL", value: "ref://db/url" }),
    ];
    const shop = project(objects, { config: IN_WORKSPACE, files: holding({ url: "db://first-marker", pin: "q7" }) });
    const outputs: unknown[] = [await shop.apply()];
    expect(decoded((await shop.live(objects[0])).data.url)).toBe("db://first-marker");
    expect(decoded((await shop.live(objects[0])).data.pin)).toBe("q7");
    expect((await shop.live(objects[1])).data).toEqual({ url: "db://first-marker", pin: "q7", color: "green" });
    expect((await shop.apply()).revision).toBe(1);
    expect(JSON.stringify((await shop.must("render")).resources)).toContain('"url":"ref://db/url"');

    shop.write(holding({ url: "db://second-marker", pin: "z9" }));
    shop.set(objects[0], objects[1], web({ name: "NEW", value: "plain" }, { name: "URL", value: "ref://db/url" }));
    const [plan, drift] = await Promise.all([shop.plan(), shop.must("drift")]);
    expect(actions(drift)).toEqual(["update ConfigMap/settings", "update Deployment/web", "update Secret/login"]);
    expect(plan.changes.find(({ id }) => id.includes("Deployment"))?.fields).toMatchObject([
      { after: { name: "NEW", value: "plain" } },
      { path: expect.stringContaining("env[name=URL].value"), ...ROTATED },
    ]);
    const exposed = plan.warnings.filter(({ code }) => code === "secret-in-clear").map(({ id }) => id?.split(":")[1]);
    expect(exposed).toEqual(["Deployment", "ConfigMap"]);
    outputs.push(plan, drift, await shop.apply());

    shop.write(holding({ url: "db://third-marker", pin: "w5" }));
    outputs.push(await shop.must("rollback"));
    expect((await shop.live(objects[1])).data.url).toBe("db://third-marker");
    const records = await stored(shop);
    expect(records).toContain("ref://db/url");

    shop.write({ "workspaces/prod.yaml": {} });
    const destroyed = await shop.must("destroy");
    expect(destroyed.changes).toHaveLength(3);
    expectHidden(
      [outputs, destroyed, shop.events],
      "first-marker",
      "second-marker",
      "third-marker",
      '"q7"',
      " q7",
      " z9",
      " w5",
    );
    expectHidden(records, "db://first-marker", "db://second-marker", "db://third-marker");
  });

  test("the live value stays hidden when its reference gives way to plain text, which is shown from then on", async () => {
    const shop = project([configMap("a", { url: "ref://db/url" })], {
      config: IN_WORKSPACE,
      files: holding({ url: "gone-marker" }),
    });
    await shop.apply();
    shop.set(configMap("a", { url: "public" })).write({ "workspaces/prod.yaml": {} });
    expect((await shop.apply()).changes[0]?.fields).toEqual([
      { path: "data.url", before: "(old secret)", after: "public" },
    ]);
    shop.set(configMap("a", { url: "open" }));
    expect((await shop.plan()).changes[0]?.fields).toEqual([{ path: "data.url", before: "public", after: "open" }]);
  });

  test("the recorded hash of a resource with a secret does not let a guess be tested", async () => {
    const objects = [configMap("a", { pin: "ref://db/pin" }), configMap("b", { pin: "1234" })];
    const shop = project(objects, { config: IN_WORKSPACE, files: holding({ pin: "1234" }) });
    await shop.apply();
    const [records, { resources = [] }] = await Promise.all([stored(shop), shop.must("render")]);
    const guesses = resources.map(({ attributes }) => digest(JSON.stringify({ ...attributes, data: { pin: "1234" } })));
    expect(guesses.map((guess) => records.includes(guess))).toEqual([false, true]);
  });

  test("a chart gets the real value, whatever it does with it, in a rollback too", async () => {
    const template = [
      "apiVersion: v1\nkind: Secret\nmetadata: { name: login }\ndata: { login: {{ b64enc .Values.login }} }\n---",
      "apiVersion: v1\nkind: ConfigMap\nmetadata: { name: app }\ndata:",
      "  loud: {{ upper .Values.login | quote }}",
      "  sum: {{ sha256sum .Values.login | trunc 8 | quote }}",
      "  file: |\n    url=db://{{ .Values.login }}@host\n    color={{ .Values.color }}",
    ].join("\n");
    const colored = (color: string) => ({
      ...IN_WORKSPACE,
      steps: [{ name: "app", helm: { chart: "chart", values: { login: "ref://db/login", color } } }],
    });
    const shop = project([], {
      config: colored("green"),
      files: { ...chart("chart", template), ...holding({ login: "first-marker" }) },
    });
    const created = await shop.apply();
    expect(decoded((await shop.live(secret("login", {}))).data.login)).toBe("first-marker");
    const sum = createHash("sha256").update("first-marker").digest("hex").slice(0, 8);
    expect((await shop.live(configMap("app"))).data).toEqual({
      loud: "FIRST-MARKER",
      sum,
      file: "url=db://first-marker@host\ncolor=green\n",
    });

    const edited = await shop.configure(colored("blue")).apply();
    expect(edited.changes.flatMap(({ fields }) => fields)).toEqual([
      {
        path: "data.file",
        before: "url=db://(secret)@host\ncolor=green\n",
        after: "url=db://(secret)@host\ncolor=blue\n",
      },
    ]);

    shop.write({ ...holding({ login: "second-marker" }), chart: null });
    const restored = await shop.must("rollback");
    expect((await shop.live(configMap("app"))).data).toMatchObject({
      loud: "SECOND-MARKER",
      file: "url=db://second-marker@host\ncolor=green\n",
    });
    expectHidden(
      [created, edited, restored, await stored(shop)],
      "first-marker",
      "FIRST-MARKER",
      "second-marker",
      "SECOND-MARKER",
      sum,
    );
  });

  test("a value that a chart also salts comes from the real secret, and makes no change of its own", async () => {
    const template =
      "apiVersion: v1\nkind: ConfigMap\nmetadata: { name: app }\ndata: { salted: {{ randAlpha 8 }}-{{ .Values.login }} }";
    const steps = [{ name: "app", helm: { chart: "chart", values: { login: "ref://db/login" } } }];
    const shop = project([], {
      config: { ...IN_WORKSPACE, steps },
      files: { ...chart("chart", template), ...holding({ login: "salted-marker" }) },
    });
    expectHidden(await shop.apply(), "salted-marker");
    expect((await shop.live(configMap("app"))).data.salted).toMatch(/^\w{8}-salted-marker$/);
    expect((await shop.plan({ full: true })).changes).toEqual([]);
  });

  test("an apply of other steps does not forget where a secret stands", async () => {
    const steps = [
      { name: "all", manifests: "k8s" },
      { name: "extra", manifests: "extra.yaml", tags: ["extra"] },
    ];
    const files = { ...holding({ url: "scoped-marker" }), "extra.yaml": configMap("b") };
    const shop = project([configMap("a", { url: "ref://db/url" })], { config: { ...IN_WORKSPACE, steps }, files });
    await shop.apply();
    shop.write({ "extra.yaml": configMap("b", { key: "changed" }), "workspaces/prod.yaml": {} });
    expect(actions(await shop.apply({ includeTags: ["extra"] }))).toEqual(["update ConfigMap/b"]);
    const plan = await shop.set(configMap("c")).plan();
    expect(actions(plan)).toContain("delete ConfigMap/a");
    expectHidden(plan, "scoped-marker");
  });

  test("a delete hook of a step that has left the project gets its value", async () => {
    // The server refuses a reference's own text as a label.
    const labelled = job("farewell", {}, { metadata: { labels: { site: "ref://db/site" } } });
    const hook = annotated(labelled, { "helm.sh/hook": "pre-delete" });
    const shop = project([configMap("a"), hook], { config: IN_WORKSPACE, files: holding({ site: "hook-marker" }) });
    await shop.apply();
    const destroyed = await shop.must("destroy");
    expect(actions(destroyed)).toContain("hook Job/farewell");
    expectHidden(destroyed, "hook-marker");
  });

  test("what is missing is an error that names the reference and its file, and nothing is written", async () => {
    const references = [
      "ref://other/url",
      "ref://db/absent",
      "ref://db/url?version=9",
      "ref://db/url?v=1",
      "ref://../db/url",
    ];
    const shop = project(
      references.map((url, index) => configMap(`c${index}`, { url })),
      { config: IN_WORKSPACE, files: holding({ url: "u" }) },
    );
    const { errors } = await shop.run("apply");
    expect(errors.map(({ code }) => code)).toEqual([
      ...Array(3).fill("secret-missing"),
      "bad-reference",
      "bad-reference",
    ]);
    expect(errors[1]?.message).toMatch(/^k8s\/all\.yaml:\d+: ref:\/\/db\/absent: the secret db has no property absent/);
    expect(await shop.live(configMap("c0"))).toBeUndefined();
    shop.set(configMap("a", { url: "ref://db/url" })).write({ "workspaces/prod.yaml": {} });
    expect(codes(await shop.run("plan"))).toEqual(["no-secret-store"]);
  });

  test("a plug-in answers, but is never run for an untrusted checkout, a render or an offline plan", async () => {
    const plugIn = `import { writeFileSync } from "node:fs";
      writeFileSync(new URL("ran", import.meta.url), "");
      export default async ({ name, version, attributes }) => name === "db" ? { url: [attributes.site, version].join("-") } : undefined;`;
    const files = {
      ...workspace({ onpremises: { name: "./secrets.mjs", attributes: { site: "plug-in-marker" } } }),
      "secrets.mjs": plugIn,
    };
    const scratch = scratchRepository();
    const shop = project([configMap("a", { url: "ref://db/url?version=2" })], { config: IN_WORKSPACE, files, scratch });
    expect(codes(await shop.run("plan", { untrusted: true }))).toEqual(["untrusted"]);
    expect((await shop.plan({ offlineBase: "HEAD" })).changes[0]?.diff).toContain("ref://db/url?version=2");
    await shop.must("render");
    expect(existsSync(join(shop.directory, "ran"))).toBe(false);
    expectHidden(await shop.cli(["apply", "--yes"]), "plug-in-marker");
    expect((await shop.live(configMap("a"))).data.url).toBe("plug-in-marker-2");
  });

  test("a pull request cannot point the secret store or the backend elsewhere", async () => {
    const requests: string[] = [];
    const elsewhere = await standIn(({ url }) => [404, void requests.push(url.pathname)]);
    const scratch = scratchRepository();
    const shop = project([configMap("a", { url: "ref://db/url" })], {
      config: IN_WORKSPACE,
      files: holding({ url: "base-marker" }),
      scratch,
    });
    scratch.commit();
    await shop.apply();
    const backend = {
      type: "s3",
      configs: { endpoint: elsewhere, bucket: "b", forcePathStyle: true, accessKeyID: "a", accessKeySecret: "b" },
    };
    shop.write({
      "workspaces/prod.yaml": { backend, secretStore: { provider: { vault: { server: elsewhere, path: "kv" } } } },
    });
    const plan = await shop.plan({ trustedBase: "HEAD" });
    expect([plan.changes, plan.warnings.map(({ code }) => code)]).toEqual([
      [],
      ["backend-from-base", "secret-store-from-base"],
    ]);
    shop.configure({ ...IN_WORKSPACE, name: `${shop.name}-new` });
    expect(codes(await shop.run("plan", { trustedBase: "HEAD" }))).toEqual(["no-secret-store"]);
    expect((await shop.runAll("plan", { trustedBase: "unfetched" })).errors).toMatchObject([
      { code: "unknown-revision" },
    ]);
    expect(requests).toEqual([]);
  });
});
