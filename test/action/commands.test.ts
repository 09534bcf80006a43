import { expect, test } from "vitest";
import { violations } from "../rig/github/openapi.ts";
import { changesOf, codesOf, configMap, openShop } from "./shop.ts";

const edit = (value) => ({ "k8s/cart.yaml": configMap("cart", { value }) });

test("a comment applies only what was planned when a writer wrote it", async () => {
  const { cluster, github, run, deploy, value, namespace } = await openShop({ "k8s/flags.yaml": configMap("flags") });
  await deploy();
  const pull = github.openPullRequest(edit("2"));
  await run(pull.event());
  const chatter = await run(pull.comment("maintainer", "Shall I /fairlead apply this?"), { command: "apply" });
  expect([chatter.code, chatter.result.targets]).toEqual([0, []]);
  expect(codesOf(await run(pull.comment("stranger", "/fairlead apply")))).toEqual(["not-permitted"]);
  expect(pull.comments()).toHaveLength(3);

  const early = pull.comment("maintainer", "/fairlead apply");
  pull.push(edit("3"));
  expect(codesOf(await run(early))).toEqual(["not-planned"]);
  expect(pull.comments().at(-1)).toContain("No plan of the head commit");
  await run(pull.comment("maintainer", "/fairlead plan"));
  expect(pull.comments()[0]).toContain('value: "3"');
  expect(codesOf(await run(early))).toEqual(["not-planned"]);

  const setFlag = (text) =>
    cluster.kubectl(["patch", "-n", namespace, "configmap/flags", "-p", JSON.stringify({ data: { value: text } })]);
  await setFlag("hotfix");
  const command = pull.comment("maintainer", "/fairlead apply\r\nPlease.");
  expect([codesOf(await run(command)), await value("cart")]).toEqual([["unreviewed-change"], "1"]);
  await setFlag("1");
  expect([changesOf(await run(command)), await value("cart")]).toEqual([["update cart"], "3"]);
  expect([github.deployments.at(-1).sha, pull.comments().at(-1)]).toEqual([
    pull.head,
    expect.stringContaining("revision 2"),
  ]);
});

test("a comment respects environments, names its targets, repeats a merge, and runs nothing of a fork's", async () => {
  const { github, run, value } = await openShop({}, { staging: {}, other: {}, prod: { environment: "production" } });
  const pull = github.openPullRequest(edit("2"));
  await run(pull.event());
  await run(pull.comment("maintainer", "/fairlead apply staging, prod"));
  expect([await value("cart"), await value("cart", "other"), await value("cart", "prod")]).toEqual([
    "2",
    undefined,
    undefined,
  ]);
  expect(pull.comments().at(-1)).toContain("environment: production");
  expect(codesOf(await run(pull.comment("maintainer", "/fairlead destroy")))).toEqual(["bad-command"]);
  pull.merge("squash");
  github.push(edit("later"));
  await run(pull.comment("maintainer", "/fairlead apply other"));
  expect(await value("cart", "other")).toBe("2");
  const fork = github.openPullRequest(edit("3"), { fork: true });
  expect(codesOf(await run(fork.comment("maintainer", "/fairlead plan")))).toEqual(["untrusted"]);
});

test("a pull request has a preview until it closes, however late its runs", async () => {
  const preview = { context: "local" };
  const { cluster, github, run, value, name } = await openShop({}, undefined, { preview });
  const inputs = { preview: "true" };
  const pull = github.openPullRequest(edit("2"));
  const opened = pull.event();
  expect([(await run(opened, inputs)).errors, await value("cart", "pr-1"), await value("cart")]).toEqual([
    [],
    "2",
    undefined,
  ]);
  expect(pull.comments()).toEqual([expect.stringContaining(`${name}/pr-1`)]);

  expect((await run(pull.close(), inputs)).errors).toEqual([]);
  await run(opened, inputs);
  await expect.poll(() => cluster.get(`/api/v1/namespaces/${name}-pr-1`)).toBeUndefined();
  expect(
    github.deployments.map((each) => [each.transient_environment, ...each.statuses.map(({ state }) => state)]),
  ).toEqual([
    [true, "success", "inactive"],
    [true, "inactive"],
  ]);
  const fork = await run(github.openPullRequest(edit("3"), { fork: true }).event("pull_request_target"), inputs);
  expect([fork.result.targets, fork.warnings]).toEqual([[], [expect.stringContaining("no preview")]]);
});

test("one issue is open for as long as there is drift", async () => {
  const { cluster, github, run, deploy, namespace } = await openShop();
  await deploy();
  const check = async (value) => {
    await cluster.api("PATCH", `/api/v1/namespaces/${namespace}/configmaps/cart`, { data: { value } });
    expect((await run(github.dispatch("schedule"), { command: "drift" })).code).toBe(0);
    return github.issues.map(({ state, body }) => [state, body.includes(`value: ${value}`)]);
  };
  expect(await check("1")).toEqual([]);
  expect(await check("hotfix")).toEqual([["open", true]]);
  expect(await check("1")).toEqual([["closed", false]]);
  expect(await check("again")).toEqual([["open", true]]);
  expect(github.requests.filter(({ route }) => route.includes("issues")).flatMap(violations)).toEqual([]);
});
