export { helmRuntime, readReleasesAhead } from "./helm/runtime.ts";
export { leadsTo } from "./kubernetes/canary/routes.ts";
export { OWNER_LABEL } from "./kubernetes/labels.ts";
export { kubernetesRuntime } from "./kubernetes/runtime.ts";
export { terraformRuntime } from "./terraform/runtime.ts";

/** What the `trace` command needs of a live object. */
export function loadTracing(): Promise<typeof import("./kubernetes/trace/index.ts")> {
  return import("./kubernetes/trace/index.ts");
}
