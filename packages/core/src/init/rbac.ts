import { dumpYaml, type JsonObject, DEFAULT_BACKEND_NAMESPACE as NAMESPACE } from "@fairlead/model";

const DEPLOY = "fairlead-deploy";
const PLAN = "fairlead-plan";
const RBAC = "rbac.authorization.k8s.io";
const ADMISSION = "admissionregistration.k8s.io";
const READ = ["get", "list", "watch"];

/** Listed, since `*` would also open shells in Pods and on nodes, and make tokens. */
const CORE_RESOURCES =
  "configmaps endpoints limitranges namespaces persistentvolumeclaims persistentvolumes pods replicationcontrollers resourcequotas secrets serviceaccounts services";
const BUILT_IN_GROUPS =
  "apps autoscaling batch policy apiextensions.k8s.io apiregistration.k8s.io coordination.k8s.io networking.k8s.io node.k8s.io scheduling.k8s.io storage.k8s.io";

function identity(name: string, rules: JsonObject[]): JsonObject[] {
  const apiVersion = `${RBAC}/v1`;
  return [
    { apiVersion: "v1", kind: "ServiceAccount", metadata: { name, namespace: NAMESPACE } },
    { apiVersion, kind: "ClusterRole", metadata: { name }, rules },
    {
      apiVersion,
      kind: "ClusterRoleBinding",
      metadata: { name },
      roleRef: { apiGroup: RBAC, kind: "ClusterRole", name },
      subjects: [{ kind: "ServiceAccount", name, namespace: NAMESPACE }],
    },
  ];
}

/** RBAC cannot tell a dry-run from a write. Admission can. */
function dryRunsOnly(): JsonObject[] {
  const head = { apiVersion: `${ADMISSION}/v1`, metadata: { name: PLAN } };
  const everything = { apiGroups: ["*"], apiVersions: ["*"], operations: ["*"], resources: ["*/*"] };
  const spec = {
    failurePolicy: "Fail",
    matchConstraints: { resourceRules: [everything] },
    matchConditions: [
      { name: "planner", expression: `request.userInfo.username == "system:serviceaccount:${NAMESPACE}:${PLAN}"` },
    ],
    validations: [
      { expression: "has(request.dryRun) && request.dryRun", message: `${PLAN} may only dry-run`, reason: "Forbidden" },
    ],
  };
  return [
    { ...head, kind: "ValidatingAdmissionPolicy", spec },
    { ...head, kind: "ValidatingAdmissionPolicyBinding", spec: { policyName: PLAN, validationActions: ["Deny"] } },
  ];
}

/** An identity that deploys and one that only plans, for the built-in API groups and `customGroups`. */
export function rbacManifests(customGroups: string[]): string {
  const groups = [...new Set([...BUILT_IN_GROUPS.split(" "), RBAC, ...customGroups])].filter(
    (group) => group && group !== ADMISSION,
  );
  const rules = (verbs: string[], admissionVerbs: string[]): JsonObject[] => [
    { apiGroups: [""], resources: CORE_RESOURCES.split(" "), verbs: [...READ, ...verbs] },
    { apiGroups: [""], resources: ["events", "pods/log"], verbs: [...READ] },
    { apiGroups: groups, resources: ["*"], verbs: [...READ, ...verbs] },
    { apiGroups: [RBAC], resources: ["roles", "clusterroles"], verbs: ["bind", "escalate"] },
    { apiGroups: [ADMISSION], resources: ["*"], verbs: [...READ, ...admissionVerbs] },
  ];
  const dryRun = ["create", "patch", "update"];
  const write = [...dryRun, "delete"];
  const objects = [
    { apiVersion: "v1", kind: "Namespace", metadata: { name: NAMESPACE } },
    // First, so that a cluster which refuses the policy has said so before the rights are granted.
    ...dryRunsOnly(),
    // No policy guards admission policies themselves, so the planner gets no write verb on them.
    ...identity(PLAN, rules(dryRun, [])),
    ...identity(DEPLOY, rules(write, write)),
  ];
  const warning = `# Bind the role ${PLAN} to no one else: only the policy, which names its service account, keeps it from writing.\n`;
  return warning + objects.map((object) => dumpYaml(object)).join("---\n");
}
