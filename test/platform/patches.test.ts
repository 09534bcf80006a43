import { expect, test } from "vitest";
import { codes } from "../render/rendering.ts";
import { configMap, deployment, job, manifest, secret } from "../rig/index.ts";
import { appStep, envOf, podOf, rendered } from "./apps.ts";

const patched = (objects, patches) =>
  rendered([{ name: "all", manifests: "k8s", patches }], { files: { "k8s/a.yaml": objects } });
const byId = (id, type, payload) => ({ jsonPatcher: { [id]: { type, payload } } });

test("a patcher reaches the Pods of every kind of workload", async () => {
  const { spec } = job("any");
  const objects = [
    deployment("web"),
    manifest("batch/v1", "CronJob", "cron", { spec: { jobTemplate: { spec } } }),
    manifest("example.com/v1", "Rollout", "custom", { spec }),
    manifest("v1", "Pod", "bare", { spec: spec.template.spec }),
    configMap("plain"),
  ];
  const { get } = await patched(objects, {
    labels: { a: "1" },
    podAnnotations: { b: "2" },
    environments: [{ name: "C", value: "3" }],
  });
  for (const workload of ["Deployment/web", "CronJob/cron", "Rollout/custom"].map(get)) {
    expect([workload.metadata.labels.a, podOf(workload).metadata.annotations.b, envOf(workload).C]).toEqual([
      "1",
      "2",
      "3",
    ]);
  }
  expect(get("Pod/bare").metadata.annotations).toEqual({ b: "2" });
  expect(get("ConfigMap/plain").metadata.labels).toBeUndefined();
});

test("variables are replaced in place, removed, or put first, and never repeated", async () => {
  const env = ["A", "B", "C"].map((name) => ({ name, value: "old" }));
  const environments = [
    { name: "B", value: "new" },
    { name: "C", remove: true },
    { name: "D", value: "new" },
  ];
  const { get } = await patched([deployment("web", { env })], { environments });
  expect(podOf(get("Deployment/web")).spec.containers[0].env.map(({ name, value }) => name + value)).toEqual([
    "Dnew",
    "Aold",
    "Bnew",
  ]);
});

test("JSON Patch and merge patch apply in turn", async () => {
  const id = "v1:ConfigMap:shop:a";
  const { get } = await patched(
    [configMap("a", { one: "1", two: "2" })],
    [
      byId(id, "MergePatch", { data: { one: null, three: "3" } }),
      byId(id, "JSONPatch", '[{"op":"move","from":"/data/three","path":"/data/four"}]'),
    ],
  );
  expect(get("ConfigMap/a").data).toEqual({ two: "2", four: "3" });
});

test("a value that a patch sets is not kept as a generated one", async () => {
  const patches = byId("v1:Secret:shop:api-key", "MergePatch", { stringData: { token: "chosen-value" } });
  const { resources, secrets } = await rendered([{ ...appStep({ secrets: { key: { type: "token" } } }), patches }]);
  expect(resources.at(-1).attributes.data).toEqual({ token: btoa("chosen-value") });
  expect(resources.at(-1).unstable).toBeUndefined();
  expect(secrets).toContain("chosen-value");
});

test.each([
  [{ labels: { a: "1" } }, "patch-unmatched"],
  [byId("v1:Secret:shop:b", "MergePatch", {}), "patch-unmatched"],
  [byId("v1:Secret:shop:a", "JSONPatch", [{ op: "remove", path: "/data/gone" }]), "patch-failed"],
  [byId("v1:Secret:shop:a", "JSONPatch", [{ op: "test", path: "/data/key", value: "other" }]), "patch-failed"],
  [byId("v1:Secret:shop:a", "JSONPatch", {}), "patch-failed"],
  [byId("v1:Secret:shop:a", "MergePatch", { metadata: { name: "b" } }), "patch-failed"],
  [{ lables: {} }, "invalid-project"],
])("%j is an error that shows no secret", async (patches, code) => {
  const { errors, text } = await patched([secret("a", { key: "hidden-value" })], patches);
  expect(codes(errors)).toEqual([code]);
  expect(text).not.toContain(btoa("hidden-value"));
});

test("removing a variable that no container has is an error", async () => {
  const { errors } = await patched([deployment("web")], { environments: [{ name: "GONE", remove: true }] });
  expect(codes(errors)).toEqual(["patch-unmatched"]);
});
