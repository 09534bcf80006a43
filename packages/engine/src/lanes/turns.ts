export interface Turn {
  /** Of its deepest step. */
  depth: number;
  /** `turn` says that all deeper steps are done, and resolves once that holds for every lane. */
  run(turn: (depth: number) => Promise<void>): Promise<void>;
}

/** Runs the lanes' pruning side by side, deepest steps first. Once one fails, no other goes on to an earlier step. */
export async function takeTurns(turns: Turn[]): Promise<void> {
  const depths = turns.map(({ depth }) => depth);
  const failures: unknown[] = [];
  const waiting: (() => void)[] = [];
  const reach = (index: number, depth: number): void => {
    depths[index] = depth;
    for (const wake of waiting.splice(0)) wake();
  };
  const runs = turns.map(async ({ depth: deepest, run }, index) => {
    const turn = async (depth: number): Promise<void> => {
      reach(index, depth);
      while (depths.some((other) => other > depth)) await new Promise<void>((wake) => waiting.push(wake));
      if (failures.length > 0) throw failures[0];
    };
    await turn(deepest)
      .then(() => run(turn))
      .catch((error) => failures.push(error));
    reach(index, -1);
  });
  await Promise.all(runs);
  if (failures.length > 0) throw failures[0];
}
