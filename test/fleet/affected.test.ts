import { describe, expect, test } from "vitest";
import { annotated, chart, codes, configMap, fairlead, uniqueName } from "../rig/index.ts";
import { fleet } from "./fleet.ts";

function planned({ targets }) {
  return targets.filter(({ unaffected }) => !unaffected).map(({ target }) => target);
}

function projects(steps) {
  const namespace = uniqueName();
  const files = Object.entries(steps).map(([folder, step]) => [
    `${folder}/fairlead.yaml`,
    { name: `${namespace}-${folder}`, targets: { [folder]: { namespace } }, steps: [{ name: "all", ...step }] },
  ]);
  return { namespace, files: Object.fromEntries(files) };
}

describe.concurrent("affected targets", () => {
  test("are those whose render reads what changed, wherever that lies", async () => {
    const { files } = projects({
      chart: { helm: { chart: "../shared/chart", valuesFiles: ["../shared/values.yaml"] } },
      overlay: { kustomize: "." },
      plain: { manifests: "k8s" },
      program: { command: ["cat", "a.yaml"] },
    });
    const repository = fleet({
      ...files,
      ...chart("shared/chart", [configMap("chart")]),
      "shared/values.yaml": { a: 1 },
      "shared/base/kustomization.yaml": { resources: ["a.yaml"] },
      "shared/base/a.yaml": configMap("overlay"),
      "overlay/kustomization.yaml": { resources: ["../shared/base"] },
      "plain/k8s/a.yaml": configMap("plain"),
      "program/a.yaml": configMap("program"),
    });
    await repository.must("apply");
    const after = async (edit) => {
      repository.git("reset", "--hard");
      repository.git("clean", "-fd");
      repository.write(edit);
      return planned(await repository.must("plan", { affectedSince: "HEAD" }));
    };
    expect(await after({ "plain/k8s/README.md": "words" })).toEqual(["program"]);
    expect(await after({ "shared/base/a.yaml": configMap("overlay", { b: "c" }) })).toEqual(["overlay", "program"]);
    expect(await after({ "shared/values.yaml": { a: 2 } })).toEqual(["chart", "program"]);
    repository.write({ "shared/values.yaml": { a: 1 }, "plain/k8s/b.yaml": configMap("more") });
    const { json } = await fairlead(["plan", "--affected-since", "HEAD", "--json"], {
      cwd: repository.directory,
      kubeconfig: repository.kubeconfig,
    });
    expect(planned(json)).toEqual(["plain", "program"]);
  });

  test("include one that lags behind the base commit, is on hold, or shares an object with another", async () => {
    const names = ["calm", "giver", "held", "lagging", "taker"];
    const { namespace, files } = projects(Object.fromEntries(names.map((name) => [name, { manifests: "a.yaml" }])));
    const repository = fleet({
      ...files,
      ...Object.fromEntries(names.map((name) => [`${name}/a.yaml`, configMap(name)])),
    });
    await repository.must("apply");
    await repository.must("rollback", { target: "held", revision: 1 });
    repository.commit({ "lagging/a.yaml": configMap("lagging", { merged: "but not applied" }) });
    const taken = annotated(configMap("giver"), { "fairlead.dev/adopt-from": `${namespace}-giver/giver` });
    repository.write({ "taker/a.yaml": [configMap("taker"), taken] });
    const result = await repository.run("plan", { affectedSince: "HEAD" });
    expect(planned(result)).toEqual(["giver", "held", "lagging", "taker"]);
    expect(codes(result.targets[4])).toContain("in-two-targets");
  });

  test("follow the clusters file one cluster at a time", async () => {
    const name = uniqueName();
    const repository = fleet({
      "clusters.yaml": { clusters: { eu: { args: { size: "s" } }, us: { args: { size: "s" } } } },
      "fairlead.yaml": {
        name,
        targets: { prod: { clusters: {}, namespace: name } },
        steps: [{ name: "all", manifests: ".", template: true }],
      },
      "a.yaml": configMap("${{ target.cluster }}", { size: "${{ args.size }}" }),
    });
    await repository.must("apply");
    repository.write({ "clusters.yaml": { clusters: { eu: { args: { size: "s" } }, us: { args: { size: "m" } } } } });
    expect(planned(await repository.must("plan", { affectedSince: "HEAD" }))).toEqual(["prod-us"]);
  });
});
