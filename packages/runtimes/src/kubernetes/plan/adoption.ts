import type { KubeObject } from "@fairlead/kube";
import { fail, formatTarget, parseOwner, problem } from "@fairlead/model";
import { otherManagers, roleOf } from "../fields/managers.ts";
import { type Item, ownerLabelOf } from "../item.ts";
import { ADOPT_ANNOTATION } from "../labels.ts";
import type { Survey } from "./survey.ts";

function warnOfHelmRelease({ metadata: { annotations = {} } }: KubeObject, survey: Survey): void {
  const [name, namespace] = ["name", "namespace"].map((part) => annotations[`meta.helm.sh/release-${part}`]);
  if (!name || !namespace) return;
  const message =
    `Helm still lists the release ${name}, and uninstalling it would delete what this target adopts. ` +
    `Once that is applied, have Helm forget it: kubectl delete secret -n ${namespace} -l owner=helm,name=${name}`;
  survey.warnings.push(problem("helm-release-stays", message));
}

/** Whom the live object would be taken from, or undefined if it is ours. Refuses one that its owner still wants. */
export async function adoptedFrom(item: Item, live: KubeObject, survey: Survey): Promise<string | undefined> {
  const owner = ownerLabelOf(live);
  if (owner === survey.owner) return undefined;
  if (owner === undefined) {
    warnOfHelmRelease(live, survey);
    const entries = otherManagers(live);
    const authors = entries.filter((entry) => roleOf(entry) !== "controller");
    return (
      [...new Set((authors.length > 0 ? authors : entries).map(({ manager }) => manager))].join(", ") || "the cluster"
    );
  }
  const ref = parseOwner(owner);
  const name = ref ? formatTarget(ref) : owner;
  const free =
    survey.owners.includes(owner) ||
    item.object.metadata.annotations?.[ADOPT_ANNOTATION] === name ||
    (await survey.input.neighbours.hasLetGo(owner, item.id));
  if (free) return name;
  const remedy =
    "To move it, remove it there and run both targets together, " +
    `or annotate it here with ${ADOPT_ANNOTATION}: ${name}. If this target was renamed, list the old name in previousNames.`;
  return fail("owned-by-another", `${item.id} belongs to the target ${name}. ${remedy}`, item.resource);
}
