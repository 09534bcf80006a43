import { expect, test } from "vitest";
import { consequencesOf, predecessorsOf } from "./consequences.ts";
import { grantsOf } from "./grants.ts";

const rbac = (kind, fields) => ({ apiVersion: "rbac.authorization.k8s.io/v1", kind, ...fields });
const role = (...rules) => rbac("ClusterRole", { rules });
const rule = (verbs, resources, more = {}) => ({ apiGroups: [""], resources, verbs, ...more });
const binding = (name, ...users) =>
  rbac("RoleBinding", {
    roleRef: { kind: "ClusterRole", name },
    subjects: users.map((user) => ({ kind: "User", name: user })),
  });

test.each([
  ["a new verb", role(rule(["get"], ["pods"])), role(rule(["get", "delete"], ["pods"])), ["delete on pods"]],
  ["a new role", undefined, role(rule(["get"], ["pods", "secrets"])), ["get on pods, secrets"]],
  ["a wildcard", role(rule(["get"], ["pods"])), role(rule(["get"], ["*"])), ["get on *"]],
  ["less than a wildcard", role(rule(["*"], ["*"])), role(rule(["get"], ["pods"])), []],
  ["a split rule", role(rule(["get"], ["a", "b"])), role(rule(["get"], ["b"]), rule(["get"], ["a"])), []],
  ["dropped names", role(rule(["get"], ["a"], { resourceNames: ["x"] })), role(rule(["get"], ["a"])), ["get on a"]],
  ["added names", role(rule(["get"], ["a"])), role(rule(["get"], ["a"], { resourceNames: ["x"] })), []],
  [
    "aggregation",
    role(),
    rbac("ClusterRole", { metadata: { labels: { "rbac.authorization.k8s.io/aggregate-to-view": "true" } } }),
    ["its rules to view"],
  ],
  ["a new subject", binding("view", "a"), binding("view", "a", "b"), ["ClusterRole view to User b"]],
  ["another role", binding("view", "a"), binding("admin", "a"), ["ClusterRole admin to User a"]],
  ["a deletion", binding("view", "a"), undefined, []],
  ["a malformed role", undefined, rbac("Role", { rules: [null, { verbs: "get" }] }), []],
])("what is granted by %s", (_, before, after, grants) => {
  expect(grantsOf(before, after)).toEqual(grants);
});

test("only a change to the template of a running workload restarts it", () => {
  const restarts = (spec) =>
    consequencesOf({ id: "apps/v1:StatefulSet:a:b", action: "update" }, { spec: { template: 1 } }, { spec }).restarts;
  expect(restarts({ template: 2 })).toBe(true);
  expect(restarts({ template: 1, replicas: 9 })).toBeUndefined();
  expect(restarts({ template: 2, updateStrategy: { type: "OnDelete" } })).toBeUndefined();
});

test("a hashed name is paired only with the one deletion of that name", () => {
  const change = (action, name) => ({ id: `v1:ConfigMap:shop:${name}`, action });
  const [created, deleted] = [change("create", "web-g5hk2b4t77"), change("delete", "web-9ccm6f8d2k")];
  const others = [change("create", "api-production"), change("delete", "api-playground")];
  expect([...predecessorsOf([created, deleted, ...others])]).toEqual([[created, deleted]]);
  expect(predecessorsOf([created, deleted, change("delete", "web-4444444444")]).size).toBe(0);
});
