import type { Target } from "@fairlead/model";
import type { Project } from "../../project/load.ts";

const PREVIEW = "preview";

/** What settings for a target may go by, the one that counts most last. */
export function namesOf({ target, group, preview }: Target): string[] {
  if (preview) return [PREVIEW];
  return group === undefined ? [target] : [group, target];
}

export function targetNamesIn({ targets, config }: Project): string[] {
  return [...new Set([...targets.flatMap(namesOf), ...(config.preview ? [PREVIEW] : [])])];
}
