import { expect, test } from "vitest";
import { codesOf, openShop } from "../action/shop.ts";
import { appStep, HTTP } from "../platform/apps.ts";
import { until } from "../promises/until.ts";

const steps = (imageTag) => [appStep({ imageTag, ports: HTTP, rollout: { canary: { step: 50, interval: "1h" } } })];

/** Merges a new release, and pauses and then ends its ramp, by comments or by dispatches. */
async function steer(by: string, ending: string) {
  const { cluster, github, run, deploy, name, namespace } = await openShop({}, { staging: {} }, { steps: steps("1") });
  await deploy();
  const targets = { staging: { context: "local", namespace } };
  const pull = github.openPullRequest({ "fairlead.yaml": { name, targets, steps: steps("2") } });
  const send = (command) =>
    by === "comment"
      ? run(pull.comment("maintainer", `/fairlead ${command} staging`))
      : run(github.dispatch(), { command, target: "staging" });
  await run(pull.event());
  expect(pull.comments()[0]).toContain("as a canary");
  const merging = run(pull.merge("squash"));
  await until(() => pull.comments()[1]?.includes("| canarying | 50% | 1 of 1 |"));

  expect(codesOf(await send("pause"))).toEqual([]);
  await until(() => pull.comments()[1].includes("| paused | 50% |"));
  const ended = await send(ending);
  expect(codesOf(ended)).toEqual([]);
  const codes = codesOf(await merging);
  const { items } = await cluster.get(`/apis/apps/v1/namespaces/${namespace}/deployments`);
  return {
    codes,
    images: items.map(({ spec }) => spec.template.spec.containers[0].image),
    answer: by === "comment" ? pull.comments().at(-1) : ended.summary,
    outcome: pull.comments()[1],
  };
}

test("a merge's comment follows the ramp, and comments and dispatches steer it", { timeout: 240_000 }, async () => {
  const endings = (ending) => Promise.all(["comment", "dispatch"].map((by) => steer(by, ending)));
  const [aborts, promotions] = await Promise.all([endings("abort"), endings("promote")]);
  for (const { codes, images, answer, outcome } of aborts) {
    expect([codes, images]).toEqual([["canary-aborted", "release-bad"], ["acme/api:1"]]);
    expect(answer).toContain("canary aborted");
    expect(outcome).toContain("marked bad");
  }
  for (const { codes, images, answer, outcome } of promotions) {
    expect([codes, images]).toEqual([[], ["acme/api:2"]]);
    expect(answer).toContain("canary promoted");
    expect(outcome).toMatch(/#### Timeline.*Pod\/api-.*Ready/s);
  }
});
