import { expect, test } from "vitest";
import { configMap, project, scratchRepository } from "../rig/index.ts";

test("unmerged code cannot lift the environment that gates a target or its cluster", async () => {
  const scratch = scratchRepository();
  const shop = project([configMap("a")], {
    scratch,
    config: { targets: { main: { context: "local", environment: "production" } } },
  });
  scratch.commit();
  shop.configure({ targets: { main: { context: "local" }, twin: { context: "local", namespace: shop.name } } });
  const { targets } = await shop.runAll("apply", { trustedBase: "HEAD", skip: ({ environment }) => environment });
  expect(targets.map(({ status, reason }) => [status, reason])).toEqual(Array(2).fill(["skipped", "production"]));
});
