import { expect, test } from "vitest";
import { compareMoments } from "./tree.ts";

test("a node lists 100 children, and the summary counts them all", () => {
  const root = { apiVersion: "apps/v1", kind: "ReplicaSet", metadata: { name: "web", uid: "root" } };
  const pods = Array.from({ length: 130 }, (_, index) => ({
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name: `web-${index}`, uid: `pod-${index}`, ownerReferences: [{ uid: "root" }] },
  }));
  const { objectTree, summary } = compareMoments({ members: [] }, { root, members: [root, ...pods] }, new Set());
  expect([objectTree.secondaries.length, objectTree.omitted]).toEqual([100, 30]);
  expect(summary.objectSummaries[0]).toMatchObject({ total: 130, changeSummary: { added: 130 } });
});
