import { join } from "node:path";
import { describe, expect, test } from "vitest";
import {
  actions,
  codes,
  configMap,
  deployment,
  fairlead,
  freePorts,
  images,
  project,
  sharedCluster,
  uniqueName,
  writeKubeconfig,
} from "../rig/index.ts";
import { fleet, statuses } from "./fleet.ts";

describe.concurrent("many targets", () => {
  test("a selector makes a target for each cluster, and one more cluster is one edit", async () => {
    const clusters = {
      eu: { labels: { env: "prod", region: "europe" }, args: { size: 2 } },
      second: { context: "us", labels: { env: "prod", region: "america" } },
      lab: { labels: { env: "lab" } },
    };
    const repository = fleet({
      "clusters.yaml": { clusters },
      "shop/fairlead.yaml": {
        name: "shop",
        args: { size: 1 },
        targets: { prod: { clusters: { env: ["prod"] } } },
        steps: [
          { name: "all", manifests: "all.yaml", template: true },
          { name: "privacy", manifests: "${{ target.labels.region }}.yaml", when: "target.labels.region == 'europe'" },
        ],
      },
      "shop/all.yaml": configMap("all", { at: "${{ target.context }} ${{ args.size }}" }),
      "shop/europe.yaml": configMap("privacy"),
    });
    const rendered = async () => {
      const { targets } = await repository.must("render", { offline: true });
      return targets.map(({ target, resources }) => [target, resources[0].attributes.data.at, resources.length]);
    };
    expect(await rendered()).toEqual([
      ["prod-eu", "eu 2", 2],
      ["prod-second", "us 1", 1],
    ]);
    repository.write({
      "clusters.yaml": { clusters: { ...clusters, ap: { labels: { env: "prod", region: "asia" } } } },
    });
    expect(await rendered()).toContainEqual(["prod-ap", "ap 1", 1]);
    repository.write({ "clusters.yaml": { clusters: { lab: clusters.lab } } });
    expect((await repository.run("render", { offline: true })).errors[0].message).toMatch(
      /fairlead.yaml:\d+.*selects no cluster/,
    );
  });

  test("a wave waits for the health of the new release, not of the one before, and a failure stops it", async ({
    expect,
  }) => {
    const name = uniqueName();
    const version = (image, tag) => ({
      "first/k8s.yaml": deployment("web", image),
      "second/k8s.yaml": configMap("b", { tag }),
    });
    const steps = [{ name: "all", manifests: "k8s.yaml" }];
    const repository = fleet({
      "clusters.yaml": { clusters: { eu: {} } },
      "first/fairlead.yaml": { name, targets: { canary: { clusters: {}, namespace: name } }, steps },
      "second/fairlead.yaml": {
        name: `${name}-b`,
        targets: { prod: { namespace: name, dependsOn: [`${name}/canary`] } },
        steps,
      },
      ...version("registry.example/app:1", "one"),
    });
    const live = async () => (await sharedCluster().get(`/api/v1/namespaces/${name}/configmaps/b`)).data.tag;
    await repository.must("apply");

    repository.write(version(`${images.heldRunning}:2`, "two"));
    const running = repository.must("apply");
    const pods = async () => (await sharedCluster().get(`/api/v1/namespaces/${name}/pods`)).items;
    await expect.poll(async () => (await pods()).filter(({ status }) => status.phase === "Running").length).toBe(2);
    expect(await live()).toBe("one");
    await sharedCluster().release(name, `${images.heldRunning}:2`);
    await running;
    expect(await live()).toBe("two");

    repository.write(version(images.neverReady, "three"));
    expect(statuses(await repository.run("apply", { timeoutMs: 1000 }))).toEqual({
      "canary-eu": "failed",
      prod: "skipped",
    });
    expect(await live()).toBe("two");
  });

  test("maxParallel bounds the releases under way, and an unreachable cluster hides no other", async () => {
    const [name, cluster, [port]] = [uniqueName(), sharedCluster(), await freePorts(1)];
    const contexts = { eu: cluster, down: { ...cluster, server: `https://127.0.0.1:${port}` } };
    const targets = Object.fromEntries(
      ["a", "b", "c"].map((target) => [target, { context: "eu", namespace: `${name}-${target}` }]),
    );
    const repository = fleet(
      {
        "fairlead.yaml": {
          name,
          targets: { gone: { context: "down" }, ...targets },
          steps: [{ name: "all", manifests: "k8s" }],
        },
        "k8s/a.yaml": configMap("a"),
      },
      writeKubeconfig(join(cluster.directory, name), contexts),
    );
    const phases = [];
    const result = await repository.run("apply", {
      maxParallel: 1,
      onEvent: (event) => event.revision && phases.push(event.phase),
    });
    expect(statuses(result)).toEqual({ gone: "failed", a: "succeeded", b: "succeeded", c: "succeeded" });
    expect(result.targets[0].errors[0].message).toContain(`127.0.0.1:${port}`);
    expect(phases).toEqual(Array(3).fill(["applying", "succeeded"]).flat());
  });

  test("a removed target is reported until it is destroyed, and only by its own repository", async () => {
    const name = uniqueName();
    const backend = { type: "kubernetes", configs: { namespace: `${name}-releases` } };
    const projectOf = (folder) => ({
      [`${folder}/fairlead.yaml`]: {
        name: folder,
        backend,
        targets: { [folder]: { namespace: name } },
        steps: [{ name: "all", manifests: "a.yaml" }],
      },
      [`${folder}/a.yaml`]: configMap(folder),
    });
    const [ours, theirs] = [fleet({ ...projectOf("cart"), ...projectOf("search") }), fleet(projectOf("billing"))];
    const request = { repository: "ours", base: "HEAD~1" };
    await Promise.all([ours.must("apply", { repository: "ours" }), theirs.must("apply", { repository: "theirs" })]);
    ours.commit({ search: null });
    ours.commit({ "notes.txt": "later" });
    const { targets } = await ours.must("plan", request);
    expect(targets.map(actions)).toEqual([[], ["orphan ConfigMap/search"]]);
    const command = targets[1].warnings[0].message.replace(/.*run: fairlead /, "").split(" ");
    expect(await fairlead([...command, "--yes"], { cwd: ours.directory, kubeconfig: ours.kubeconfig })).toMatchObject({
      code: 0,
    });
    expect(statuses(await ours.must("plan", request))).toEqual({ cart: "succeeded" });
  });

  test("a second repository with the same names prunes nothing, unless it says that the project moved", async () => {
    const first = project([configMap("first")]);
    const second = project([configMap("second")], { name: first.name });
    await first.apply({ repository: "one" });
    await first.set(configMap("first", { key: "by hand" })).apply();
    for (const command of ["plan", "apply", "destroy", "unlock"]) {
      expect(codes(await second.run(command, { repository: "two" }))).toEqual(["other-repository"]);
    }
    expect(await first.live(configMap("first"))).toBeDefined();
    await second.configure({ previousRepositories: ["one"] }).apply({ repository: "two" });
    expect(codes(await first.run("apply", { repository: "one" }))).toEqual(["other-repository"]);
  });

  test("a run's own options beat the project's, and are not stored", async () => {
    const shop = project([configMap("a"), configMap("b")]);
    expect(await shop.apply({ dryRun: true })).toMatchObject({ status: "skipped" });
    expect(await shop.live(configMap("a"))).toBeUndefined();
    await shop.apply();
    shop.set(configMap("a"), deployment("web", images.neverReady));
    expect(actions(await shop.apply({ prune: false, noWait: true }))).toEqual([
      "create Deployment/web",
      "orphan ConfigMap/b",
    ]);
    expect(actions(await shop.plan())).toEqual(["delete ConfigMap/b"]);
    expect(actions(await shop.must("rollback"))).toEqual(["delete Deployment/web"]);
    expect(actions(await shop.must("destroy", { prune: false }))).toEqual(["delete ConfigMap/a", "delete ConfigMap/b"]);
  });
});
