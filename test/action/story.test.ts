import { expect, onTestFinished, test } from "vitest";
import { runAction } from "../rig/action.ts";
import { startGitHub } from "../rig/github/index.ts";
import { configMap, deployment, images, sharedCluster, uniqueName } from "../rig/index.ts";
import { changesOf, codesOf } from "./shop.ts";

const WEB = "registry.example/web";

test("a team adopts, ships, promotes, fails, rolls back, merges in a rush and removes a service", async () => {
  const cluster = sharedCluster();
  const [staging, prod] = [await cluster.namespace(), await cluster.namespace()];
  const [web, search] = [uniqueName("web"), uniqueName("search")];
  const project = (name) => ({
    name,
    targets: {
      staging: { context: "local", namespace: staging },
      prod: { context: "local", namespace: prod, environment: "production", dependsOn: ["staging"] },
    },
    steps: [{ name: "all", manifests: "k8s" }],
  });
  const github = await startGitHub({ "README.md": "Shop" });
  onTestFinished(github.stop);
  const run = (event, inputs = {}) => runAction(github, event, { kubeconfig: cluster.kubeconfig, inputs });
  const ok = async (event, inputs) => {
    const ran = await run(event, inputs);
    expect(ran.errors).toEqual([]);
    return ran;
  };
  const gated = { environment: "production" };
  const live = (namespace) => cluster.get(`/apis/apps/v1/namespaces/${namespace}/deployments/web`);
  const imageIn = async (namespace) => (await live(namespace)).spec.template.spec.containers[0].image;
  const mapIn = (namespace, name) => cluster.get(`/api/v1/namespaces/${namespace}/configmaps/${name}`);

  // Adopt what kubectl deployed, with no restart.
  await cluster.kubectl(["apply", "-n", prod, "-f", "-"], deployment("web", `${WEB}:1`));
  const before = await live(prod);
  const adoption = github.openPullRequest({
    "web/fairlead.yaml": project(web),
    "web/k8s/web.yaml": deployment("web", `${WEB}:1`),
    "web/k8s/old.yaml": configMap("old"),
    "search/fairlead.yaml": project(search),
    "search/k8s/index.yaml": configMap("index"),
  });
  await ok(adoption.event());
  expect(adoption.comments()[0]).toContain("adopted");
  expect(adoption.comments()[0]).not.toContain("replaces");
  const adopted = adoption.merge();
  await ok(adopted);
  await ok(adopted, gated);
  expect((await live(prod)).spec).toEqual(before.spec);
  expect((await live(prod)).metadata.uid).toBe(before.metadata.uid);

  // Ship an image to staging, and promote it through the gate exactly as it was approved.
  const built = github.push({ "src/main.c": "// faster" });
  const staged = await ok(built, { path: "web", images: `${WEB}=${WEB}:2` });
  expect([await imageIn(staging), await imageIn(prod)]).toEqual([`${WEB}:2`, `${WEB}:1`]);
  const promotion = { ...gated, path: "web", promote: staged.outputs["result-file"] };
  const approved = await ok(built, { ...promotion, command: "plan" });
  expect(approved.summary).toContain(`\`${WEB}:1\` → \`${WEB}:2\``);
  await ok(built, { ...promotion, expect: approved.outputs["result-file"] });
  expect(await imageIn(prod)).toBe(`${WEB}:2`);

  // A bad merge fails in staging. A comment rolls it back, and the hold lasts until another resumes it.
  const bad = github.openPullRequest({ "web/k8s/web.yaml": deployment("web", images.badImage) });
  expect((await ok(bad.event())).result.targets.filter(({ unaffected }) => unaffected)).toHaveLength(2);
  expect((await run(bad.merge(), { timeout: "2s" })).code).toBe(1);
  await ok(bad.comment("maintainer", "/fairlead rollback"));
  expect([await imageIn(staging), await imageIn(prod)]).toEqual([`${WEB}:2`, `${WEB}:2`]);
  const fix = github.openPullRequest({ "web/k8s/web.yaml": deployment("web", `${WEB}:3`) });
  await ok(fix.event());
  expect(fix.comments()[0]).toContain("#### Holds");
  expect(changesOf(await ok(fix.merge()))).toEqual([]);
  await ok(fix.comment("maintainer", "/fairlead resume"));

  // Ten merges. GitHub drops most runs, the deletion's too, and starts the others out of order.
  const rush = Array.from({ length: 10 }, (_, index) =>
    github.openPullRequest(
      index === 2 ? { "web/k8s/old.yaml": null } : { [`web/k8s/${index}.yaml`]: configMap(`m${index}`) },
    ),
  );
  await ok(rush[2].event());
  const pushes = rush.map((pull, index) => pull.merge(index % 2 ? "squash" : "merge"));
  for (const index of [5, 9, 1]) await ok(pushes[index]);
  await ok(pushes[9], gated);
  expect(changesOf(await ok(pushes[7], gated))).toEqual([]);
  expect([await imageIn(prod), await mapIn(prod, "old")]).toEqual([`${WEB}:3`, undefined]);
  expect(changesOf(await ok(github.dispatch()))).toEqual([]);

  // Remove a service. It keeps running until it is destroyed by name, in production only through the gate.
  const removal = github.openPullRequest({ search: null });
  expect(changesOf(await ok(removal.event()))).toEqual(["orphan index", "orphan index"]);
  const removed = removal.merge();
  expect(codesOf(await run(removed))).toEqual([]);
  const destroy = { command: "destroy", path: "search", base: removed.payload.before };
  await ok(github.dispatch(), destroy);
  expect([await mapIn(staging, "index"), await mapIn(prod, "index")]).toEqual([undefined, expect.any(Object)]);
  await ok(github.dispatch(), { ...destroy, ...gated });
  expect([await mapIn(prod, "index"), await imageIn(prod)]).toEqual([undefined, `${WEB}:3`]);
}, 300_000);
