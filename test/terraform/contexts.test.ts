import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import {
  type ControlPlane,
  codes,
  configMap,
  project,
  scratchProject,
  sharedCluster,
  startControlPlane,
} from "../rig/index.ts";
import { writeKubeconfig } from "../rig/kubeconfig.ts";

let far: ControlPlane;
let kubeconfig: string;
beforeAll(async () => {
  far = await startControlPlane();
  const near = sharedCluster();
  kubeconfig = writeKubeconfig(join(scratchProject().directory, "config"), { near, alias: near, far });
});
afterAll(() => far.stop());

const step = (name: string, more = {}) => ({ name, manifests: "k8s", ...more });
const listed = ({ changes }) =>
  changes.filter(({ id }) => id.includes("ConfigMap")).map(({ action, step, context }) => [action, step, context]);
const settings = configMap("settings");

describe.concurrent("a step with a context of its own", () => {
  test("puts the same id on two clusters, and prunes dependents first", async () => {
    const steps = [
      step("a"),
      step("b", { context: "far", dependsOn: ["a"] }),
      step("c", { manifests: "c", dependsOn: ["b"] }),
    ];
    const shop = project([settings], { kubeconfig, config: { steps }, files: { "c/c.yaml": configMap("last") } });
    const { stdout } = await shop.cli(["plan"]);
    expect(stdout).toMatch(/context.*far/);
    expect(listed(await shop.apply())).toContainEqual(["create", "b", "far"]);
    expect(await far.get(shop.pathOf(settings))).toBeDefined();
    expect(await shop.live(settings)).toBeDefined();
    expect((await shop.plan()).changes).toEqual([]);
    expect((await shop.must("validate")).health?.map(({ context }) => context)).toContain("far");

    shop.events.length = 0;
    await shop.must("destroy");
    const deleted = shop.events.flatMap((event) => (event.type === "changed" ? event.id.split(":").at(-1) : []));
    expect(deleted).toEqual(["last", "settings", "settings"]);
    expect(await far.get(shop.pathOf(settings))).toBeUndefined();
  });

  test("is deleted from its old cluster only through the plan", async () => {
    const shop = project([settings], { kubeconfig, config: { steps: [step("a", { context: "far" })] } });
    await shop.apply();
    shop.configure({ steps: [step("a")] });
    const expected = [
      ["create", "a", undefined],
      ["delete", "a", "far"],
    ];
    expect(listed(await shop.plan())).toEqual(expected);
    expect(listed(await shop.apply())).toEqual(expected);
    expect(await far.get(shop.pathOf(settings))).toBeUndefined();
    expect(await shop.live(settings)).toBeDefined();
    expect((await shop.plan()).changes).toEqual([]);
  });

  test("keeps its objects when the new context reaches the same cluster", async () => {
    const shop = project([settings], { kubeconfig, config: { steps: [step("a")] } });
    await shop.apply();
    const { uid } = (await shop.live(settings)).metadata;
    expect((await shop.configure({ steps: [step("a", { context: "alias" })] }).apply()).changes).toEqual([]);
    expect((await shop.configure({ steps: [step("b")] }).apply()).changes).toEqual([]);
    expect((await shop.live(settings)).metadata.uid).toBe(uid);
    shop.configure({ steps: [step("a"), step("b", { context: "alias" })] });
    expect(codes(await shop.run("plan"))).toEqual(["duplicate-resource"]);
  });

  test("is rendered with that cluster's kinds", async () => {
    const names = { kind: "Beacon", plural: "beacons" };
    const versions = [{ name: "v1", served: true, storage: true, schema: { openAPIV3Schema: { type: "object" } } }];
    await far.kubectl(["apply", "-f", "-"], {
      apiVersion: "apiextensions.k8s.io/v1",
      kind: "CustomResourceDefinition",
      metadata: { name: "beacons.far.test" },
      spec: { group: "far.test", scope: "Cluster", names, versions },
    });
    await far.kubectl(["wait", "--for=condition=Established", "crd/beacons.far.test"]);
    const beacon = { apiVersion: "far.test/v1", kind: "Beacon", metadata: { name: "one" } };
    const shop = project([beacon], { kubeconfig, config: { steps: [step("a", { context: "far" })] } });
    expect((await shop.must("render")).resources).toMatchObject([{ id: "far.test/v1:Beacon:one", context: "far" }]);
  });
});
