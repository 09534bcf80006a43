import * as fc from "fast-check";
import { expect, test } from "vitest";
import { allot, canaryPods, recede, stepsOf } from "./arithmetic.ts";
import { joinRules, splitRules } from "./routes.ts";

const SEEDED = { seed: 9, numRuns: 300 };
const fleets = fc.record({
  desired: fc.integer({ min: 1, max: 200 }),
  method: fc.constantFrom("weights", "swap", "surge"),
  ceiling: fc.integer({ min: 0, max: 400 }),
});
const percent = fc.integer({ min: 1, max: 100 });

test("four Pods are swapped one at a time", () => {
  const fleet = { desired: 4, method: "swap" };
  const stages = stepsOf(25, "swap").map((step) => allot(step, canaryPods(step, fleet), fleet));
  expect(stages.map(({ active, weight }) => `${active} ${weight}%`)).toEqual(["3 25%", "2 50%", "1 75%", "0 100%"]);
});

test("traffic only grows, and a step's Pods are enough for it", async () => {
  await fc.assert(
    fc.property(fleets, percent, (fleet, size) => {
      let last = { step: 0, pods: 0, weight: 0 };
      for (const step of stepsOf(size, fleet.method)) {
        const pods = canaryPods(step, fleet);
        const { weight } = allot(step, pods, fleet);
        expect(step - last.step).toBeLessThanOrEqual(size);
        expect(pods).toBeGreaterThanOrEqual(Math.max(1, last.pods));
        expect(pods + fleet.desired).toBeLessThanOrEqual(Math.max(2 * fleet.desired, fleet.ceiling));
        expect(weight).toBeGreaterThanOrEqual(last.weight);
        if (fleet.method === "weights") expect(weight).toBe(step);
        // One Pod may already be more than a step.
        else if (pods > 1 && fleet.method === "surge") expect(weight).toBeLessThanOrEqual(step);
        last = { step, pods, weight };
      }
      if (fleet.method !== "surge") expect(last.weight).toBe(100);
    }),
    SEEDED,
  );
});

test("however few Pods are ready, traffic is not ahead of them and capacity holds", async () => {
  await fc.assert(
    fc.property(fleets, percent, fc.nat(), (fleet, step, seed) => {
      const ready = seed % (canaryPods(step, fleet) + 1);
      const { active, weight } = allot(step, ready, fleet);
      expect(active + ready).toBeGreaterThanOrEqual(fleet.desired);
      if (fleet.method !== "swap") expect(active).toBe(fleet.desired);
      if (fleet.method === "weights") expect(weight * fleet.desired).toBeLessThanOrEqual(100 * ready);
      if (ready === 0) expect(weight).toBe(0);
    }),
    SEEDED,
  );
});

test("on the way back the canary gives up only what the active Pods can take", async () => {
  await fc.assert(
    fc.property(fleets, percent, fc.nat(), (fleet, weight, seed) => {
      const canary = canaryPods(weight, { ...fleet, method: "weights" });
      const activeReady = seed % (fleet.desired + 1);
      const next = recede({ canary, weight }, activeReady, fleet);
      expect(next.canary + activeReady).toBeGreaterThanOrEqual(Math.min(fleet.desired, canary + activeReady));
      expect(next.weight).toBeLessThanOrEqual(weight);
      expect(next.weight * fleet.desired).toBeLessThanOrEqual(100 * next.canary);
      if (activeReady === fleet.desired) expect(next).toEqual({ canary: 0, weight: 0 });
    }),
    SEEDED,
  );
});

test("weighting a route keeps other backends' parts, and can be undone", async () => {
  const backend = fc.record({
    name: fc.constantFrom("api", "other"),
    weight: fc.integer({ min: 2, max: 1000 }),
    port: fc.nat(9),
  });
  const routeOf = (rules) => ({ metadata: { name: "api", namespace: "shop" }, spec: { rules } });
  const others = (rules) => rules[0].backendRefs.filter(({ name }) => name === "other").map(({ weight }) => weight);
  await fc.assert(
    fc.property(fc.array(backend, { maxLength: 4 }), percent, percent, (more, first, second) => {
      const rules = [{ backendRefs: [{ name: "api" }, ...more] }, { filters: [] }];
      const split = splitRules(routeOf(splitRules(routeOf(rules), "api", first)), "api", second);
      expect(split[0].backendRefs.slice(0, 2).map(({ weight }) => weight)).toEqual([100 - second, second]);
      expect(others(split)).toEqual(others(rules).map((weight) => weight * 100));
      expect(joinRules(routeOf(split), "api")).toEqual(rules);
    }),
    SEEDED,
  );
});
