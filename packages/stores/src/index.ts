export { listStoredTargets } from "./backends/catalog.ts";
export { DEFAULT_BACKEND_NAMESPACE } from "./backends/kubernetes.ts";
export { openBackend } from "./backends/open.ts";
export { secretResolver } from "./secrets/resolver.ts";
