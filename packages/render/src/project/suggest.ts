import leven from "leven";

/** A sentence that offers the nearest known word, or else lists them all. */
export function suggest(written: string, known: string[]): string {
  const word = written.slice(0, 100).toLowerCase();
  const [nearest] = known
    .map((candidate) => ({ candidate, distance: leven(word, candidate.toLowerCase()) }))
    .sort((a, b) => a.distance - b.distance);
  if (!nearest) return "There are none.";
  if (nearest.distance <= Math.max(2, word.length / 3)) return `Did you mean "${nearest.candidate}"?`;
  return `Use one of: ${known.join(", ")}.`;
}
