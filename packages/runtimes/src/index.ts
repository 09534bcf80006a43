export { helmRuntime } from "./helm/runtime.ts";
export { OWNER_LABEL } from "./kubernetes/labels.ts";
export { kubernetesRuntime } from "./kubernetes/runtime.ts";
export { terraformRuntime } from "./terraform/runtime.ts";
