export { kubernetesRuntime } from "./kubernetes/runtime.ts";
