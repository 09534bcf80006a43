import { describe, expect, test } from "vitest";
import { actions, annotated, chart, codes, configMap, manifest, project, secret } from "../rig/index.ts";
import { data, infra, useLocalProviders } from "./infra.ts";

useLocalProviders();
const BUCKET = `variable "size" {}
${data("bucket", "triggers_replace = var.size")}
output "bucket" { value = terraform_data.bucket.id }
`;
const step = (size: number, name = "infra") => ({ name, terraform: { path: "infra", vars: { size } } });
const uses = configMap("uses", { bucket: "output://infra/bucket" });

describe.concurrent("outputs", () => {
  test("reach an app and a chart beside references, and a selection leaves their step alone", async () => {
    const steps = (tag: string) => [
      step(1),
      { name: "cache", helm: { chart: "./cache", values: { bucket: "output://infra/bucket", tag } } },
      {
        name: "api",
        app: {
          image: "registry.example/api",
          imageTag: tag,
          env: [
            { name: "BUCKET", value: "output://infra/bucket" },
            { name: "TOKEN", value: "ref://db/password" },
          ],
          config: { dsn: "ref://db/password", store: "output://infra/bucket" },
          secrets: { own: { type: "external", data: { password: "ref://db/password" } } },
        },
      },
    ];
    const fake = { data: [{ key: "db", valueMap: { password: "marker-password" } }] };
    const configured = (tag: string) => ({ targets: { main: { workspace: "prod" } }, steps: steps(tag) });
    const shop = project([], {
      config: configured("1"),
      files: {
        "infra/main.tf": BUCKET,
        "workspaces/prod.yaml": { secretStore: { provider: { fake } } },
        ...chart("cache", [configMap("cache", { url: "s3://{{ .Values.bucket }}/{{ .Values.tag }}" })]),
      },
    });
    const expected = await shop.runAll("plan");
    const applied = await shop.apply({ expect: expected, wait: false });
    expect(actions(applied)).toEqual(actions(expected.targets[0]));
    expect((await shop.plan()).changes).toEqual([]);

    shop.configure(configured("2")).write({ "infra/main.tf": "not even valid" });
    const selected = await shop.apply({ excludeTags: ["infra"], wait: false });
    expect(actions(selected)).toEqual(["update ConfigMap/cache", "update Deployment/api"]);
    const api = await shop.live(manifest("apps/v1", "Deployment", "api"));
    const env = Object.fromEntries(api.spec.template.spec.containers[0].env.map(({ name, value }) => [name, value]));
    expect(env).toMatchObject({ BUCKET: expect.stringMatching(/^[\da-f-]{36}$/), STORE: env.BUCKET });
    expect((await shop.live(configMap("cache"))).data.url).toBe(`s3://${env.BUCKET}/2`);
    const password = btoa("marker-password");
    expect((await shop.live(secret("api-refs", {}))).data).toEqual({ TOKEN: password, DSN: password });
    expect((await shop.live(secret("api-own", {}))).data).toEqual({ password });
    expect(JSON.stringify([expected, applied, selected, api])).not.toContain("marker-password");
  });

  test("that are unknown hide no hook, stop no approved replacement, and let nothing past a review", async () => {
    const hook = annotated(configMap("migrate"), { "fairlead.dev/hook": "pre-upgrade" });
    const frozen = (key: string) => configMap("frozen", { key }, { immutable: true });
    const shop = infra(BUCKET, { vars: { size: 1 } }, [uses, hook, frozen("1")]);
    await shop.apply();
    const resize = (size: number, options = {}) =>
      shop.configure({ steps: [{ name: "all", manifests: "k8s", ...options }, step(size)] });
    expect(actions(await resize(2).plan())).toContain("hook ConfigMap/migrate");

    shop.set({ ...uses, immutable: true }, hook, frozen("2"));
    expect(actions(await shop.apply({ allowDelete: true }))).toContain("replace ConfigMap/frozen");

    const expected = await resize(3, { forceReplaceOnError: true }).runAll("plan", { allowDelete: true });
    expect(actions(expected.targets[0])).toContain("update ConfigMap/uses");
    const { uid } = (await shop.live(uses)).metadata;
    expect(codes(await shop.run("apply", { allowDelete: true, expect: expected }))).toEqual(["unconfirmed"]);
    expect((await shop.live(uses)).metadata.uid).toBe(uid);
  });
});

test.concurrent("a Job that uses an unknown output is planned as replaced", async () => {
  const app = { type: "job", image: "registry.example/seed", env: [{ name: "A", value: "output://infra/bucket" }] };
  const sized = (size: number) => ({ steps: [step(size), { name: "seed", app }] });
  const shop = project([], { config: sized(1), files: { "infra/main.tf": BUCKET } });
  await shop.apply({ wait: false });
  const expected = await shop.configure(sized(2)).runAll("plan", { allowDelete: true });
  expect(actions(await shop.apply({ allowDelete: true, wait: false, expect: expected }))).toContain("replace Job/seed");
});

test.concurrent("a renamed terraform step is refused, and not made again beside the old one", async () => {
  const shop = infra(BUCKET, { vars: { size: 1 } });
  await shop.apply();
  shop.configure({ steps: [step(1, "storage")] });
  expect(codes(await shop.run("apply", { allowDelete: true }))).toEqual(["terraform-renamed"]);
});
