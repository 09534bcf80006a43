import { expect, test } from "vitest";
import { codesOf, openShop } from "../action/shop.ts";
import { appStep, HTTP } from "../platform/apps.ts";
import { until } from "../promises/until.ts";

test("a merge's comment follows the ramp, and comments steer it", { timeout: 240_000 }, async () => {
  const steps = (imageTag) => [appStep({ imageTag, ports: HTTP, rollout: { canary: { step: 50, interval: "1h" } } })];
  const { github, run, deploy, name, namespace } = await openShop({}, { staging: {} }, { steps: steps("1") });
  await deploy();
  const targets = { staging: { context: "local", namespace } };
  const pull = github.openPullRequest({ "fairlead.yaml": { name, targets, steps: steps("2") } });
  await run(pull.event());
  expect(pull.comments()[0]).toContain("as a canary");
  const merging = run(pull.merge("squash"));
  await until(() => pull.comments()[1]?.includes("| canarying | 50% | 1 of 1 |"));

  expect(codesOf(await run(pull.comment("maintainer", "/fairlead pause")))).toEqual([]);
  await until(() => pull.comments()[1].includes("| paused | 50% |"));
  expect(codesOf(await run(pull.comment("maintainer", "/fairlead abort staging")))).toEqual([]);
  expect(pull.comments().at(-1)).toContain("canary aborted");
  expect(codesOf(await merging)).toEqual(["canary-aborted", "release-bad"]);
  expect(pull.comments()[1]).toContain("marked bad");
});
