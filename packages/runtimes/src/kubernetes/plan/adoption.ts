import type { KubeObject } from "@fairlead/kube";
import { fail, formatTarget, parseOwner } from "@fairlead/model";
import { otherManagers, roleOf } from "../fields/managers.ts";
import { type Item, ownerLabelOf } from "../item.ts";
import { ADOPT_ANNOTATION } from "../labels.ts";
import type { Survey } from "./survey.ts";

/** Whom the live object would be taken from, or undefined if it is ours. Refuses one that its owner still wants. */
export async function adoptedFrom(item: Item, live: KubeObject, survey: Survey): Promise<string | undefined> {
  const owner = ownerLabelOf(live);
  if (owner === survey.owner) return undefined;
  if (owner === undefined) {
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
