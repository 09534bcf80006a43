export type { ImageOverride } from "./images.ts";

declare module "./spec.ts" {
  interface Target {
    /** Earlier identities of its repository, whose releases it takes over. */
    previousRepositories?: string[];
    /** The entry of `targets` whose selector made it. */
    group?: string;
    /** Set when it was made from the project's `preview` template. */
    preview?: true;
  }

  interface Step {
    tags?: string[];
    /** Where its source is, from the project's folder. */
    deploymentDir?: string;
  }
}
