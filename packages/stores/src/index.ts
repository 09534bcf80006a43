export { listStoredTargets } from "./backends/catalog.ts";
export { openBackend, type Surroundings } from "./backends/open.ts";
export { Whereabouts } from "./backends/whereabouts.ts";
export { openSecretStore } from "./secrets/open.ts";
export { secretResolver } from "./secrets/resolver.ts";

/** The SDK is large, so it is loaded on demand. */
export function loadS3(): Promise<typeof import("./backends/s3.ts")> {
  return import("./backends/s3.ts");
}
