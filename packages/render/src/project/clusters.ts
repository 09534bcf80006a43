import type { JsonObject } from "@fairlead/model";
import { mergeDeep } from "../values.ts";
import type { ClustersConfig, TargetConfig } from "./schema.ts";
import type { Finding } from "./validate.ts";

/** A target as written, or as a selector made it. */
export interface ExpandedTarget extends TargetConfig {
  origin?: { group: string; cluster: string; labels: JsonObject };
}

type Targets = Record<string, ExpandedTarget | null>;

const MAX_NAME_LENGTH = 63;

/** Replaces each entry that has a selector by a target for each cluster that it selects. */
export function expandTargets(
  written: Targets,
  { clusters }: ClustersConfig,
): { targets: Targets; findings: Finding[] } {
  const targets: Targets = {};
  const findings: Finding[] = [];
  for (const [group, template] of Object.entries(written)) {
    if (!template?.clusters) {
      targets[group] = template;
      continue;
    }
    const { clusters: selector, ...shared } = template;
    const refuse = (message: string): number => findings.push({ path: ["targets", group, "clusters"], message });
    const selected = Object.entries(clusters).filter(([, cluster]) =>
      Object.entries(selector).every(([label, wanted]) =>
        [wanted].flat().some((value) => cluster?.labels?.[label] === value),
      ),
    );
    if (selected.length === 0) refuse("selects no cluster in clusters.yaml");
    if (shared.context) refuse("gives each target its context, so remove `context`");
    for (const [cluster, settings] of selected) {
      const name = `${group}-${cluster}`;
      if (Object.hasOwn(written, name) || Object.hasOwn(targets, name)) refuse(`makes a second target named ${name}`);
      if (name.length > MAX_NAME_LENGTH) refuse(`makes the name ${name}, which is over ${MAX_NAME_LENGTH} characters`);
      targets[name] = {
        ...shared,
        context: settings?.context ?? cluster,
        args: mergeDeep(settings?.args ?? {}, shared.args ?? {}),
        previousNames: shared.previousNames?.map((previous) => `${previous}-${cluster}`),
        origin: { group, cluster, labels: settings?.labels ?? {} },
      };
    }
  }
  return { targets, findings };
}
