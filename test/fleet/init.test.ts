import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { lintWorkflows } from "../rig/actionlint.ts";
import {
  actions,
  chart,
  configMap,
  deployment,
  fairlead,
  manifest,
  project,
  readFiles,
  scratchProject,
  sharedCluster,
  start,
  tool,
  uniqueName,
  writeKubeconfig,
} from "../rig/index.ts";
import { fleet } from "./fleet.ts";

describe.concurrent("init", () => {
  test("writes a project that plans and workflows that pass actionlint, and overwrites nothing", async () => {
    const overlay = { resources: ["../../base"] };
    const repository = fleet(
      {
        "package.json": "{}",
        "k8s/settings.yml": configMap("settings"),
        "k8s/prod/alerts.yaml": configMap("alerts"),
        "web/base/kustomization.yaml": { resources: ["web.yaml"] },
        "web/base/web.yaml": deployment(uniqueName("web")),
        "web/overlays/staging/kustomization.yaml": overlay,
        "web/overlays/prod/kustomization.yaml": overlay,
        ...chart("charts/cache", [configMap("cache-{{ .Values.size }}")], { size: "small" }),
        "charts/cache/values-prod.yaml": { size: "large" },
      },
      sharedCluster().kubeconfigWith("local"),
    );
    const { directory: cwd, kubeconfig } = repository;
    expect(await fairlead(["init"], { cwd, kubeconfig })).toMatchObject({ code: 0, stderr: "" });
    const { targets } = await repository.must("plan");
    const configMaps = targets.map((result) => [
      result.target,
      actions(result)
        .filter((action) => action.includes("ConfigMap"))
        .join()
        .replaceAll("create ConfigMap/", ""),
    ]);
    expect(configMaps).toEqual([
      ["prod", "alerts,cache-large,settings"],
      ["staging", "cache-small,settings"],
    ]);
    expect(targets.map(({ summary }) => summary.find(({ kind }) => kind === "Deployment").added)).toEqual([1, 1]);

    const workflows = readFiles(join(cwd, ".github/workflows"));
    expect(Object.keys(workflows)).toHaveLength(2);
    expect(await lintWorkflows(workflows)).toBe("");

    repository.commit();
    expect((await fairlead(["init", "--json"], { cwd })).json.written).toEqual([]);
    expect(repository.git("status", "--porcelain")).toBe("");
  });

  test("says so where there is nothing to deploy", async () => {
    const { json } = await fairlead(["init", "--json"], { cwd: scratchProject({ "a.yaml": "a: 1" }).directory });
    expect(json.errors[0].code).toBe("no-sources");
  });

  test("--rbac makes an identity that deploys, and one that can dry-run but not write", async ({ expect }) => {
    const cluster = sharedCluster();
    const role = manifest("rbac.authorization.k8s.io/v1", "Role", "r", {
      rules: [{ apiGroups: [""], resources: ["nodes"], verbs: ["get"] }],
    });
    const shop = project([configMap("a"), deployment("web"), role]);
    await cluster.kubectl(["apply", "-f", "-"], (await shop.cli(["init", "--rbac"])).stdout);
    const [deployer, planner] = await Promise.all(
      ["fairlead-deploy", "fairlead-plan"].map(async (name) => {
        const { body } = await cluster.api("POST", `/api/v1/namespaces/fairlead-system/serviceaccounts/${name}/token`, {
          spec: {},
        });
        return writeKubeconfig(join(cluster.directory, uniqueName(name)), {
          local: { ...cluster, token: body.status.token },
        });
      }),
    );
    const asPlanner = async (...args) =>
      (
        await start(tool("kubectl"), ["-n", shop.name, ...args], {
          env: { KUBECONFIG: planner, KUBECACHEDIR: join(cluster.directory, "cache") },
        }).done
      ).stderr;
    shop.kubeconfig = deployer;
    await shop.apply();
    await expect.poll(() => asPlanner("create", "configmap", uniqueName())).toContain("may only dry-run");

    shop.kubeconfig = planner;
    shop.set(configMap("a", { key: "new" }), configMap("b"), deployment("web", "registry.example/app:2"), {
      ...role,
      rules: [{ ...role.rules[0], verbs: ["list"] }],
    });
    const { changes } = await shop.plan();
    expect(changes.map(({ unchecked }) => unchecked)).toEqual(Array(4).fill(undefined));
    expect((await shop.run("apply")).status).toBe("failed");
    expect(await asPlanner("scale", "deployment/web", "--replicas=0")).toContain("may only dry-run");
    expect(await asPlanner("delete", "validatingadmissionpolicybinding", "fairlead-plan")).toContain("Forbidden");
    expect(await asPlanner("create", "token", "default")).toContain("forbidden");
    expect((await shop.live(configMap("a"))).data.key).toBe("value");
  });
});
