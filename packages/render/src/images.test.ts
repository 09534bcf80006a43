import { expect, test } from "vitest";
import { parseImages, selectsSlot, slotsOf, withImages } from "./images.ts";

test("replaces images by name in any Pod template, and copies only what changes", () => {
  const pod = (first, second) => ({
    initContainers: [{ image: first }],
    containers: [{ image: "host:5000/web-other:1" }, { image: second }],
  });
  const cronJob = (spec) => ({ kind: "CronJob", spec: { jobTemplate: { spec: { template: { spec } } } } });
  const resources = [
    cronJob(pod("host:5000/web", "host:5000/web:1@sha256:ab")),
    { kind: "Pod", spec: pod("host", "web") },
  ];
  const spec = { steps: [], resources: resources.map((attributes) => ({ id: "v1:Kind:ns:name", attributes })) };
  const before = structuredClone(spec);
  const slots = slotsOf(spec).filter((slot) => selectsSlot({ image: "host:5000/web" }, slot));
  const result = withImages(
    spec,
    slots.map((slot) => [slot, "new:2"]),
  );
  expect(result.resources[0].attributes).toEqual(cronJob(pod("new:2", "new:2")));
  expect(result.resources[1]).toBe(spec.resources[1]);
  expect(spec).toEqual(before);
});

test.each(["web", "web=", "=web:1", "web=web:", "web:1=web:2", "web=a b"])("refuses %j", (pair) => {
  expect(() => parseImages([pair])).toThrow(/NAME=REF|without its tag/);
});
