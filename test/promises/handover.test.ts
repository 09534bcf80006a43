import { expect, test } from "vitest";
import { actions, configMap, project } from "../rig/index.ts";

test("an object that changes after the plan is deleted only if it is still the target's", async () => {
  const [stays, edited, taken] = ["stays", "edited", "taken"].map((name) => configMap(name));
  const app = project([stays, edited, taken]);
  await app.apply();
  const review = async () => {
    await app.patch(edited, { data: { key: "another" } });
    await app.patch(taken, { metadata: { labels: { "fairlead.dev/owner": "other.main" } } });
    return {};
  };
  expect(actions(await app.set(stays).apply({ review }))).toEqual(["delete ConfigMap/edited"]);
  expect(await app.live(edited)).toBeUndefined();
  expect(await app.live(taken)).toBeDefined();
});
