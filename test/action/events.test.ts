import { expect, test } from "vitest";
import { changesOf, codesOf, configMap, openShop } from "./shop.ts";

test("nothing unmerged is applied, even on request", async () => {
  const { github, run, value } = await openShop();
  const pull = github.openPullRequest({ "a.txt": "a" });
  const unmerged = [pull.event("merge_group"), github.push({}, "refs/heads/other"), github.push({}, "refs/tags/main")];
  for (const event of unmerged) {
    const ran = await run(event);
    expect([ran.code, ran.result.command, ran.outputs.changed]).toEqual([0, "plan", "true"]);
  }
  for (const event of [...unmerged, pull.event(), pull.event("pull_request_target")]) {
    expect(codesOf(await run(event, { command: "apply" }))).toEqual(["unmerged-write"]);
  }
  const push = github.push();
  const deletion = await run({ ...push, payload: { ...push.payload, deleted: true } });
  expect([deletion.code, deletion.result.targets]).toEqual([0, []]);
  expect([await value("cart"), github.requests]).toEqual([undefined, []]);
});

test("a target with an environment is written to only by the job that names it", async () => {
  const { github, run, value } = await openShop(
    {},
    { staging: {}, prod: { environment: "production", dependsOn: ["staging"] } },
  );
  const statuses = ({ result }) => Object.fromEntries(result.targets.map(({ target, status }) => [target, status]));
  const push = github.push();
  expect(statuses(await run(github.dispatch()))).toEqual({ staging: "succeeded", prod: "succeeded" });
  expect(statuses(await run(push))).toEqual({ staging: "succeeded", prod: "skipped" });
  expect(await value("cart", "prod")).toBeUndefined();
  expect(codesOf(await run(push, { environment: "prodcution" }))).toEqual(["unknown-environment"]);
  expect(statuses(await run(push, { environment: "production" }))).toEqual({ staging: "skipped", prod: "succeeded" });
  expect(github.deployments.at(-1).environment).toBe("production");

  await run(github.dispatch(), { command: "destroy", "allow-delete": "true" });
  expect([await value("cart"), await value("cart", "prod")]).toEqual([undefined, "1"]);
  expect(github.deployments.at(-1).statuses[0].state).toBe("inactive");
});

test("a dispatch runs any command, and pull requests show a rollback's hold", async () => {
  const { github, run, deploy, value } = await openShop({
    "k8s/cart.yaml": configMap("cart", { value: "size ${{ args.size }}" }),
  });
  await deploy();
  const dispatch = (inputs) => run(github.dispatch(), inputs);
  github.push();
  await dispatch({
    command: "apply",
    target: "staging",
    args: "size=2\n\n",
    timeout: "30s",
    "lock-ttl": "20s",
    full: "true",
  });
  expect(await value("cart")).toBe("size 2");
  await dispatch({ command: "rollback", revision: "1" });
  expect(await value("cart")).toBe("size 1");
  expect(github.deployments[2].sha).toBe(github.deployments[0].sha);
  expect((await dispatch({ command: "releases" })).summary).toContain("rollback to 1");

  const pull = github.openPullRequest({ "k8s/new.yaml": configMap("new") });
  await run(pull.event());
  expect(pull.comments()[0]).toContain("#### Holds");
  const push = pull.merge();
  await run(push);
  expect(pull.comments()[1]).toContain("apply: skipped");
  await dispatch({ command: "resume" });
  expect(changesOf(await run(push))).toEqual(["create new"]);
});

test("the images input overrides an image", async () => {
  const pod = {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name: "web" },
    spec: { containers: [{ name: "web", image: "web:1" }] },
  };
  const { github, run } = await openShop({ "k8s/web.yaml": pod });
  expect((await run(github.dispatch(), { images: "web=web:2" })).summary).toContain("image: web:2");
});

test("the inputs that select steps, and the deploy mode, reach the run", async () => {
  const steps = ["a", "b", "c", "d"].map((name) => ({ name, manifests: name }));
  const files = Object.fromEntries(steps.map(({ name }) => [`${name}/map.yaml`, configMap(name)]));
  const { github, run } = await openShop(files, undefined, { steps });
  const inputs = { "include-tags": "a, b\nc", "exclude-tags": "b", "exclude-deployment-dirs": "c" };
  const ran = await run(github.push(), { ...inputs, "max-parallel": "1" });
  expect(changesOf(ran).filter((line) => /^create .$/.test(line))).toEqual(["create a"]);
  const poked = await run(github.push(), { "deploy-mode": "poke-images" });
  expect([poked.result.targets[0].limited, changesOf(poked)]).toEqual(["poke-images", []]);
});

test.each([
  [{ command: "aply" }, "must be one of"],
  [{ wait: "no" }, "true or false"],
  [{ timeout: "90" }, "not a duration"],
  [{ command: "rollback", revision: "last" }, "release's number"],
  [{ revision: "1" }, "command: rollback"],
  [{ "github-token": "" }, "github-token is empty"],
])("the inputs %j are refused", async (inputs, message) => {
  const { github, run } = await openShop();
  const ran = await run(github.push(), inputs);
  expect([ran.code, ran.errors, ran.result.targets]).toEqual([1, [expect.stringContaining(message)], []]);
});
