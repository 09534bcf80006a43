import { FIELD_MANAGER, type KubeObject, type ManagedFieldsEntry } from "@fairlead/kube";

/**
 * - `ours`: our server-side applies.
 * - `stray`: our patches, which the next apply takes in.
 * - `deployer`: a tool that applied the whole manifest before us.
 * - `hand`: a person's edit.
 * - `controller`: anything else. Unknown managers get the benefit of the doubt.
 */
export type Role = "ours" | "stray" | "deployer" | "hand" | "controller";

const DEPLOYERS =
  /^(kubectl-client-side-apply|kubectl-last-applied|helm|kustomize-controller|helm-controller|argocd-(application-)?controller|kluctl|kusion|pulumi-(resource-)?kubernetes.*)$/;
/** The server names a client that gives no manager after its user agent, which is all that scripts and consoles have. */
const HANDS =
  /^(kubectl.*|oc|k9s|rancher|agent|dashboard|headlamp|(free|open)?lens|Mozilla|GoogleCloudConsole|curl|node|node-fetch|undici|OpenAPI-Generator|python-requests|before-first-apply|unknown)$/i;

export function roleOf({ manager, operation }: ManagedFieldsEntry): Role {
  if (manager === FIELD_MANAGER) return operation === "Apply" ? "ours" : "stray";
  if (DEPLOYERS.test(manager) || (manager === "kubectl" && operation === "Apply")) return "deployer";
  return HANDS.test(manager) ? "hand" : "controller";
}

/** Status has no bearing on what is applied. */
export function managersOf({ metadata }: KubeObject): ManagedFieldsEntry[] {
  return (metadata.managedFields ?? []).filter(({ subresource }) => subresource !== "status");
}

export function ourEntry(object: KubeObject): ManagedFieldsEntry | undefined {
  return managersOf(object).find((entry) => roleOf(entry) === "ours");
}

export function otherManagers(object: KubeObject): ManagedFieldsEntry[] {
  return managersOf(object).filter((entry) => roleOf(entry) !== "ours");
}
