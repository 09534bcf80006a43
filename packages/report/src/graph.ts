import { formatTarget, type Graph, type GraphResource, type Link, parseId, type Result } from "@fairlead/model";
import { oneLine } from "./printable.ts";

const TITLES: Record<keyof Graph["Resources"], string> = {
  WorkloadResources: "Workloads",
  DependencyResources: "Dependencies",
  OtherResources: "Other resources",
};

export function resourcesOf(graph: Graph | undefined): GraphResource[] {
  return Object.values(graph?.Resources ?? {}).flatMap((group) => Object.values(group));
}

/** Each resource over what it needs. Its branches are drawn once. */
export function treeLines(graph: Graph | undefined): string[] {
  const byId = new Map(resourcesOf(graph).map((resource) => [resource.ID, resource]));
  const drawn = new Set<string>();
  const branch = (id: string, lead: string, indent: string): string[] => {
    const { Status, CloudResourceID, Dependencies } = byId.get(id) as GraphResource;
    const again = drawn.has(id);
    drawn.add(id);
    const facts = again ? ["(above)"] : [CloudResourceID && `(${CloudResourceID})`, Status && `[${Status}]`];
    const below = (again ? [] : Dependencies).flatMap((next, index, all) =>
      index === all.length - 1
        ? branch(next, `${indent}└─ `, `${indent}   `)
        : branch(next, `${indent}├─ `, `${indent}│  `),
    );
    return [lead + oneLine([id, ...facts].filter(Boolean).join(" ")), ...below];
  };
  return Object.entries(graph?.Resources ?? {}).flatMap(([group, resources]) => {
    const lines = Object.values(resources)
      .sort((a, b) => Number(a.Dependents.length > 0) - Number(b.Dependents.length > 0))
      .flatMap(({ ID }) => (drawn.has(ID) && group !== "WorkloadResources" ? [] : branch(ID, "    ", "    ")));
    return lines.length > 0 ? [`  ${TITLES[group as keyof typeof TITLES]}`, ...lines] : [];
  });
}

/** Mermaid reads Markdown, HTML and its own syntax in a label, so all but plain characters become entity codes. */
function label(text: string): string {
  return `"${oneLine(text).replace(/[^A-Za-z\d ./-]/gu, (character) => `#${character.codePointAt(0)};`)}"`;
}

/** The lines of a flowchart. `notes` are by id, and also list the nodes that have no link. */
export function chartLines(links: Link[], notes: Map<string, string>, prefix = "n"): string[] {
  const keys = new Map([...new Set([...notes.keys(), ...links.flat()])].map((id, index) => [id, prefix + index]));
  const nodes = [...keys].map(([id, key]) => {
    const { kind, name } = parseId(id);
    return `  ${key}[${label([`${kind} ${name}`, notes.get(id)].filter(Boolean).join(" - "))}]`;
  });
  return [...nodes, ...links.map(([from, to]) => `  ${keys.get(from)} --> ${keys.get(to)}`)];
}

/** One flowchart, with a box for each target. */
export function formatMermaid({ targets }: Result): string {
  const boxes = targets.flatMap((target, index) => {
    const resources = resourcesOf(target.graph);
    const links = resources.flatMap(({ ID, Dependencies }) => Dependencies.map((to): Link => [ID, to]));
    const notes = new Map(
      resources.map((one) => [one.ID, [one.CloudResourceID, one.Status].filter(Boolean).join(" - ")]),
    );
    return [`subgraph t${index}[${label(formatTarget(target))}]`, ...chartLines(links, notes, `t${index}n`), "end"];
  });
  return `${["flowchart LR", ...boxes].join("\n")}\n`;
}
