import {
  configurationId,
  groupBy,
  groupOf,
  type JsonObject,
  type Link,
  locatedId,
  parseId,
  type Step,
  schemeOf,
  valueAt,
} from "@fairlead/model";
import { parseOutput } from "../outputs/order.ts";
import { referencesIn } from "../references.ts";
import { mentionsIn, podLabelsOf, selectorOf } from "./mentions.ts";

export interface Node {
  id: string;
  step: string;
  context?: string;
  attributes: JsonObject;
  /** Links that only its runtime knows. */
  dependsOn?: string[];
}

/** Two steps that would have more links than this are joined through one node. */
const MAX_LINKS_OF_STEPS = 100;

function objectLinks(nodes: Node[]): Link[] {
  const objects = nodes
    .filter(({ attributes }) => attributes.apiVersion)
    .map((node) => ({ ...node, ...parseId(node.id) }));
  const named = groupBy(objects, ({ context, kind, name }) => `${context} ${kind} ${name}`);
  const workloads = objects.flatMap((object) => {
    const labels = podLabelsOf(object.attributes);
    return labels ? { ...object, labels } : [];
  });
  const definitions = objects.filter(({ kind }) => kind === "CustomResourceDefinition");
  return objects.flatMap((object) => {
    const { attributes, context, namespace } = object;
    const mentioned = [{ kind: "Namespace", name: namespace }, ...mentionsIn(attributes)].flatMap((mention) =>
      (named.get(`${context} ${mention.kind} ${mention.name}`) ?? []).filter(
        (other) => !other.namespace || other.namespace === (mention.namespace ?? namespace),
      ),
    );
    const selector = selectorOf(attributes);
    const selected = (selector.length > 0 ? workloads : []).filter(
      (other) => other.namespace === namespace && selector.every(([key, value]) => other.labels[key] === value),
    );
    const defining = definitions.filter(
      (other) =>
        valueAt(other.attributes, ["spec", "names", "kind"]) === object.kind &&
        valueAt(other.attributes, ["spec", "group"]) === groupOf(object.apiVersion),
    );
    return [...mentioned, ...selected, ...defining]
      .filter((other) => other.context === context)
      .map((other): Link => [locatedId(object), locatedId(other)]);
  });
}

function outputLinks(nodes: Node[], steps: Step[]): Link[] {
  const recipes = new Map(steps.map(({ name, recipe }) => [name, recipe && { attributes: { values: recipe.values } }]));
  return nodes.flatMap((node) =>
    [node, recipes.get(node.step) ?? []]
      .flat()
      .flatMap(referencesIn)
      .filter(({ reference }) => schemeOf(reference) === "output")
      .map(({ reference }): Link => [locatedId(node), configurationId(parseOutput(reference).step)]),
  );
}

/** From what needs nothing else of its own step, to what nothing else needs in the earlier one. The rest follows. */
function stepLinks(nodes: Node[], steps: Step[], links: Link[]): Link[] {
  const stepOf = new Map(nodes.map((node) => [locatedId(node), node.step]));
  const inner = links.filter(([from, to]) => stepOf.get(from) === stepOf.get(to));
  const [needing, needed] = [new Set(inner.map(([from]) => from)), new Set(inner.map(([, to]) => to))];
  const byStep = groupBy(nodes, ({ step }) => step);
  const idsOf = (step: string, but: Set<string>): string[] =>
    (byStep.get(step) ?? []).map(locatedId).filter((id) => !but.has(id));
  return steps.flatMap(({ name, dependsOn }) =>
    dependsOn.flatMap((earlier): Link[] => {
      const [firsts, lasts] = [idsOf(name, needing), idsOf(earlier, needed)];
      if (firsts.length * lasts.length <= MAX_LINKS_OF_STEPS) {
        return firsts.flatMap((from) => lasts.map((to): Link => [from, to]));
      }
      const joint = `fairlead:Step:${earlier}`;
      return [...firsts.map((from): Link => [from, joint]), ...lasts.map((to): Link => [joint, to])];
    }),
  );
}

/** A Terraform step's configuration stands for its outputs, so it depends on all that the step makes. */
export function linksOf(nodes: Node[], steps: Step[]): Link[] {
  const ids = new Set(nodes.map(locatedId));
  const known = nodes.flatMap(({ id, dependsOn = [] }) => dependsOn.map((other): Link => [id, other]));
  const needed = new Set(known.map(([, to]) => to));
  const made = nodes.flatMap(({ id, step }): Link[] => (needed.has(id) ? [] : [[configurationId(step), id]]));
  const direct = [...objectLinks(nodes), ...outputLinks(nodes, steps), ...known, ...made].filter(
    ([from, to]) => from !== to && ids.has(from) && ids.has(to),
  );
  const all = [...direct, ...stepLinks(nodes, steps, direct)];
  return [...new Map(all.map((link) => [link.join("\n"), link])).values()];
}
