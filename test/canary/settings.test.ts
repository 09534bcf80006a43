import { expect, test } from "vitest";
import { HTTP, renderedApp } from "../platform/apps.ts";

const querying = (url, query) => ({
  canary: { prometheus: { url, queries: [{ name: "up", query: "up", ...query }] } },
});

test.for([
  [{ rollout: { canary: { step: 0 } } }, "step"],
  [{ rollout: { canary: { interval: "5" } } }, "is not a duration"],
  [{ rollout: { canary: { traffic: "istio" } } }, "needs a TCP port"],
  [{ rollout: { canary: {} }, type: "job" }, "works only in an app of type service"],
  [{ rollout: querying("https://metrics.example", {}) }, "must have a min or a max"],
  [{ rollout: querying("https://user:word@metrics.example", { min: 1 }) }, "with no login"],
])("a rollout that cannot work is refused: %#", async ([app, cause]) => {
  expect((await renderedApp(app)).text).toContain(cause);
});

test("a target can turn the canary off", async () => {
  const annotationsOf = async (targets) =>
    (await renderedApp({ ports: HTTP, rollout: { canary: {} }, targets })).get("Deployment/api").metadata.annotations;
  expect(JSON.parse((await annotationsOf([]))["fairlead.dev/canary"])).toEqual({
    traffic: "replicas",
    step: 25,
    interval: "5s",
  });
  expect(await annotationsOf([{ name: "dev", rollout: { canary: null } }])).not.toHaveProperty(["fairlead.dev/canary"]);
});
