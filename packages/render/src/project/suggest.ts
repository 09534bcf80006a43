function editDistance(from: string, to: string): number {
  let row = Array.from({ length: to.length + 1 }, (_, index) => index);
  for (let i = 0; i < from.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < to.length; j++) {
      next.push(Math.min((row[j] ?? 0) + Number(from[i] !== to[j]), (row[j + 1] ?? 0) + 1, (next[j] ?? 0) + 1));
    }
    row = next;
  }
  return row[to.length] ?? 0;
}

/** A sentence that offers the nearest known word, or else lists them all. */
export function suggest(written: string, known: string[]): string {
  const word = written.slice(0, 100).toLowerCase();
  const [nearest] = known
    .map((candidate) => ({ candidate, distance: editDistance(word, candidate.toLowerCase()) }))
    .sort((a, b) => a.distance - b.distance);
  if (!nearest) return "There are none.";
  if (nearest.distance <= Math.max(2, word.length / 3)) return `Did you mean "${nearest.candidate}"?`;
  return `Use one of: ${known.join(", ")}.`;
}
