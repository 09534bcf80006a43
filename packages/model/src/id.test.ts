import * as fc from "fast-check";
import { expect, test } from "vitest";
import { formatId, identityOf, ownerOf, parseId, parseOwner } from "./id.ts";

const seeded = { seed: 1, numRuns: 500 };

test.for([
  { apiVersion: "v1", kind: "Namespace", name: "shop" },
  { apiVersion: "apps/v1", kind: "Deployment", namespace: "shop", name: "web" },
  { apiVersion: "rbac.authorization.k8s.io/v1", kind: "ClusterRole", name: "system:shop:reader" },
  { apiVersion: "rbac.authorization.k8s.io/v1", kind: "Role", namespace: "shop", name: "system:reader" },
])("reads back the id of the $kind $name", (ref) => {
  expect(parseId(formatId(ref))).toEqual(ref);
});

test("an identity ignores the version but not the group", () => {
  expect(identityOf("autoscaling/v1:Scaler:a:b")).toBe(identityOf("autoscaling/v2:Scaler:a:b"));
  expect(identityOf("v1:Service:a:b")).not.toBe(identityOf("serving.example/v1:Service:a:b"));
});

test("an owner is a valid label value that names one target only", async () => {
  const name = fc.oneof(fc.stringMatching(/^a[a._-]{0,3}a$/), fc.stringMatching(/^a[\w.-]{40,61}a$/));
  const seen = new Map<string, object>();
  const check = (project: string, target: string) => {
    const owner = ownerOf({ project, target });
    expect(owner).toMatch(/^[A-Za-z0-9][\w.-]{0,61}[A-Za-z0-9]$/);
    for (const named of [parseOwner(owner), seen.get(owner)]) if (named) expect(named).toEqual({ project, target });
    seen.set(owner, { project, target });
  };
  await fc.assert(fc.property(name, name, check), seeded);
});
