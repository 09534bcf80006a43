import { expect, test } from "vitest";
import { violations } from "../rig/github/openapi.ts";
import { images } from "../rig/index.ts";
import { changesOf, claim, codesOf, configMap, LABEL, openShop } from "./shop.ts";

const edit = (value) => ({ "k8s/cart.yaml": configMap("cart", { value }) });
const old = { "k8s/old.yaml": configMap("old") };
const states = ({ deployments }) => deployments.map(({ statuses }) => statuses.at(-1).state);

test("a merge does what its comment showed, and says so", async () => {
  const { cluster, github, run, deploy, value, steady, namespace, name } = await openShop({
    ...old,
    "k8s/flags.yaml": configMap("flags"),
  });
  await deploy();
  await cluster.kubectl(["patch", "-n", namespace, "configmap/flags", "-p", '{"data":{"value":"by hand"}}']);
  const pull = github.openPullRequest({ ...edit("2"), "k8s/old.yaml": null });
  await run(pull.event());
  const push = pull.merge();
  const merged = await run(push);
  expect([merged.code, merged.warnings, merged.outputs.changed]).toEqual([0, [], "true"]);
  expect([await value("cart"), await value("flags"), await value("old")]).toEqual(["2", "1", undefined]);
  expect(github.deployments[1]).toMatchObject({ sha: push.sha, environment: `${name}/staging` });

  expect((await run(push)).outputs.changed).toBe("false");
  expect(states(github)).toEqual(["success", "success"]);
  const [plan, outcome] = pull.comments().map(steady);
  await expect(plan).toMatchFileSnapshot("fixtures/plan-comment.md");
  await expect(outcome).toMatchFileSnapshot("fixtures/outcome-comment.md");
  expect(github.requests.flatMap(violations)).toEqual([]);
  expect(new Set(github.requests.map(({ apiVersion }) => apiVersion))).toEqual(new Set(["2022-11-28"]));
});

test("the last of several merges deploys them all, and a late run deploys nothing", async () => {
  const maps = Object.fromEntries(["merge", "squash", "rebase"].map((name) => [`k8s/${name}.yaml`, configMap(name)]));
  const { github, run, deploy, value } = await openShop(maps);
  await deploy();
  const pulls = [];
  const pushes = [];
  for (const method of ["merge", "squash", "rebase"]) {
    const pull = github.openPullRequest({ [`k8s/${method}.yaml`]: null });
    pull.push({ [`${method}.txt`]: "more" });
    await run(pull.event());
    pulls.push([pull, method]);
  }
  for (const [pull, method] of pulls) pushes.push(pull.merge(method));
  expect(changesOf(await run(pushes[2])).sort()).toEqual(["delete merge", "delete rebase", "delete squash"]);

  const late = await run(pushes[0]);
  expect([late.code, late.result.targets[0].status, await value("rebase")]).toEqual([0, "skipped", undefined]);
  for (const [pull] of pulls) expect(pull.comments()[1]).toContain("3 deleted");
});

test("a rebase merge that GitHub has yet to link does not pass for a push that needs no review", async () => {
  const { github, run, deploy, value } = await openShop(old);
  await deploy();
  const push = github.openPullRequest({ "k8s/old.yaml": null }).merge("rebase");
  github.fail({ route: /commits/, status: 200, body: [], times: 9 });
  expect([codesOf(await run(push)), await value("old")]).toEqual([["unreviewed-removal"], "1"]);
  expect(github.requests.filter(({ route }) => route.endsWith("{repo}/pulls")).flatMap(violations)).toEqual([]);
});

test("a deletion that no comment showed is refused, whoever copies a comment, and however late GitHub links the commit", async () => {
  const { github, run, deploy, value } = await openShop(old);
  await deploy();
  const other = github.openPullRequest({ "k8s/old.yaml": null });
  await run(other.event());
  const pull = github.openPullRequest(edit("2"));
  await run(pull.event());
  pull.push({ "k8s/old.yaml": null });
  pull.comment("person", other.comments()[0]);
  const unplanned = pull.event();
  const push = pull.merge("squash");
  await run(unplanned);

  github.fail({ route: /commits/, status: 200, body: [] });
  const merged = await run(push);
  expect([merged.code, codesOf(merged)]).toEqual([1, ["unreviewed-removal"]]);
  expect([await value("cart"), await value("old")]).toEqual(["1", "1"]);
  expect(pull.comments().at(-1)).toContain("no comment on pull request 2 showed");

  expect(changesOf(await run(github.dispatch(), { command: "apply" }))).toContain("delete old");
});

test("any other difference from the comment is applied and reported", async () => {
  const { github, run, deploy, value, namespace } = await openShop();
  await deploy();
  const pull = github.openPullRequest(edit("2"));
  await run(pull.event());
  pull.push(edit("3"));
  const merged = await run(pull.merge());
  expect([merged.code, await value("cart")]).toEqual([0, "3"]);
  expect(merged.warnings).toEqual([expect.stringMatching(`differs.*v1:ConfigMap:${namespace}:cart`)]);
});

test("a push with no pull request has only the engine's guards", async () => {
  const { github, run, deploy } = await openShop({ ...old, "k8s/data.yaml": claim("data") });
  await deploy({ wait: "false" });
  const pushed = await run(github.push({ "k8s/old.yaml": null, "k8s/data.yaml": null }));
  expect(changesOf(pushed).sort()).toEqual(["delete old", "orphan data"]);
});

test("the label approves only what the comment showed when it was set", async () => {
  const { github, run, deploy, hasClaim } = await openShop({ "k8s/a.yaml": claim("a"), "k8s/b.yaml": claim("b") });
  await deploy({ wait: "false" });
  const pull = github.openPullRequest({ "k8s/a.yaml": null });
  expect(changesOf(await run(pull.event()))).toEqual(["orphan a"]);
  pull.label(LABEL);
  pull.push({ "k8s/b.yaml": null });
  await run(pull.event());
  expect(changesOf(await run(pull.event())).sort()).toEqual(["delete a", "orphan b"]);
  expect(pull.comments()[0]).toContain("remove it first");

  const push = pull.merge();
  await run(push);
  expect([await hasClaim("a"), await hasClaim("b")]).toEqual([false, true]);
  pull.unlabel(LABEL);
  pull.label(LABEL);
  await run(push);
  expect(await hasClaim("b")).toBe(false);
});

test("a mass deletion passes with the label, and not once it is taken off", async () => {
  const { github, run, deploy, value } = await openShop({
    "k8s/many.yaml": Array.from({ length: 12 }, (_, index) => configMap(`m${index}`)),
  });
  await deploy();
  const pull = github.openPullRequest({ "k8s/many.yaml": null });
  expect(codesOf(await run(pull.event()))).toEqual(["mass-deletion"]);
  pull.label(LABEL);
  expect((await run(pull.event())).code).toBe(0);
  pull.unlabel(LABEL);
  const push = pull.merge();
  expect(codesOf(await run(push))).toEqual(["mass-deletion"]);
  pull.label(LABEL);
  expect([(await run(push)).code, await value("m0")]).toEqual([0, undefined]);
  expect(pull.comments()[1]).toContain("12 deleted");
});

test("where GitHub cannot say which commit is newer the clone is asked, and else nothing is deployed", async () => {
  const { github, run, deploy, value } = await openShop();
  await deploy();
  const [first, second] = [github.push(edit("2")), github.push(edit("3"))];
  github.fail({ route: /compare|git\/ref/, status: 404, times: 4 });
  expect([(await run(second)).code, await value("cart")]).toEqual([0, "3"]);
  expect([(await run(first)).result.targets[0].status, await value("cart")]).toEqual(["skipped", "3"]);

  github.origin.git("reset", "--hard", "HEAD~");
  const [rewritten, tip] = [github.push(edit("4")), github.push(edit("5"))];
  github.fail({ route: /compare/, status: 404, times: 2 });
  expect([codesOf(await run(rewritten)), await value("cart")]).toEqual([["unknown-ancestry"], "3"]);
  expect([(await run(tip)).code, await value("cart")]).toEqual([0, "5"]);
});

test("a plan is commented where GitHub knows comments, but not the pull request", async () => {
  const { github, run } = await openShop();
  const pull = github.openPullRequest(edit("2"));
  github.fail({ route: /pulls/, status: 404, times: 9 });
  expect([(await run(pull.event())).code, pull.comments()]).toEqual([0, [expect.stringContaining("cart")]]);
});

test("no deletion is made while GitHub cannot say what was shown", async () => {
  const { github, run, deploy, value } = await openShop(old);
  await deploy();
  // A commit with no pull request gets an empty list. A 404 is for a token that may not look.
  github.fail({ route: /commits/, status: 404 });
  const refused = await run(github.push({ "k8s/old.yaml": null }));
  expect([codesOf(refused), await value("old")]).toEqual([["unreviewed-removal"], "1"]);
  expect(refused.errors).toEqual([expect.stringContaining("permissions")]);
});

test("a failure to report neither repeats nor hides a deploy", async () => {
  const { github, run } = await openShop();
  const pull = github.openPullRequest(edit("2"));
  await run(pull.event());
  github.fail({ route: /POST/, status: 403, retryAfter: 0, times: 99 });
  const merged = await run(pull.merge());
  expect([merged.code, merged.outputs.changed, merged.result.targets[0].revision]).toEqual([0, "true", 1]);
  expect(merged.summary).toContain("revision 1");
  expect(merged.warnings).toEqual([expect.stringContaining("deployment"), expect.stringContaining("comment")]);
});

test("a cancelled job reports its failed release, and frees the lock", async () => {
  const { github, run, spawn } = await openShop();
  const pod = {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name: "web" },
    spec: { containers: [{ name: "web", image: images.neverReady }] },
  };
  const pull = github.openPullRequest({ "k8s/web.yaml": pod });
  const running = spawn(pull.merge());
  await expect.poll(() => running.output.stdout).toMatch(/created v1:Pod/);
  running.child.kill("SIGINT");
  running.child.kill("SIGTERM");
  expect((await running.done).code).toBe(1);
  expect([states(github), pull.comments()]).toEqual([["failure"], [expect.stringContaining("revision 1 failed")]]);
  const next = await run(github.push({ "k8s/web.yaml": null }));
  expect([next.code, next.log]).toEqual([0, expect.not.stringContaining("waiting for the lock")]);
});

test("a fleet's plan and merge take a handful of API calls", async () => {
  const { github, run } = await openShop(
    {},
    Object.fromEntries(Array.from({ length: 31 }, (_, index) => [`t${index}`, {}])),
  );
  const pull = github.openPullRequest(edit("2"));
  await run(pull.event());
  expect(github.requests.length).toBeLessThanOrEqual(5);
  expect(pull.comments()[0].match(/\+ {2}name: cart/g)).toHaveLength(1);
  await run(pull.merge());
  expect(github.requests.length).toBeLessThanOrEqual(11);
  expect(github.deployments).toMatchObject([{ environment: "fairlead", description: "apply 31 targets, 0 failed" }]);
});

test("a project that a pull request removes is reported as orphaned, and left running", async () => {
  const { github, run, deploy, value } = await openShop();
  await deploy();
  const pull = github.openPullRequest({ "fairlead.yaml": null, k8s: null });
  expect(changesOf(await run(pull.event()))).toContain("orphan cart");
  expect(pull.comments()[0]).toMatch(/fairlead destroy/);
  expect(pull.comments()[0]).not.toContain(LABEL);
  const merged = await run(pull.merge());
  expect([merged.code, changesOf(merged), await value("cart")]).toEqual([
    0,
    expect.arrayContaining(["orphan cart"]),
    "1",
  ]);
});

test("an apply that follows other workflows, or a schedule, is held to the comments as a push is", async () => {
  const { github, run, deploy, value } = await openShop(old);
  await deploy();
  const { sha } = github.openPullRequest({ "k8s/old.yaml": null }).merge();
  const after = github.dispatch("workflow_run");
  Object.assign(after.payload, { workflow_run: { event: "push", head_branch: "main", head_sha: sha } });
  const runs = await Promise.all([after, github.dispatch("schedule")].map((event) => run(event, { command: "apply" })));
  expect([runs.flatMap(codesOf), await value("old")]).toEqual([["unreviewed-removal", "unreviewed-removal"], "1"]);
});
