import { expect, test } from "vitest";
import { History } from "./history.ts";

test("a release that waited for its cluster does not hide the spec that is still live", async () => {
  const releases = [{}, {}, { deferred: true }, { phase: "failed" }].map((more, index) => ({
    ...{ revision: index + 1, phase: "succeeded" },
    ...more,
  }));
  const history = new History({ readSpec: async (revision) => revision }, { releases });
  expect(await history.pastSpecs()).toEqual([4, 3, 2]);
});
