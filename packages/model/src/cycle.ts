/** A cycle as a path that ends where it starts, if there is one. */
export function findCycle(names: string[], dependenciesOf: (name: string) => string[]): string[] | undefined {
  const cleared = new Set<string>();
  const visit = (name: string, trail: string[]): string[] | undefined => {
    if (trail.includes(name)) return [...trail.slice(trail.indexOf(name)), name];
    if (cleared.has(name)) return undefined;
    for (const next of dependenciesOf(name)) {
      const cycle = visit(next, [...trail, name]);
      if (cycle) return cycle;
    }
    cleared.add(name);
    return undefined;
  };
  return names.map((name) => visit(name, [])).find(Boolean);
}
