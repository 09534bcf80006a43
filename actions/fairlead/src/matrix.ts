import { formatTarget, groupBy, hasChanges, type Result, type TargetResult } from "@fairlead/model";

/** The inputs of one job. `name` is for people. */
export interface Leg {
  name: string;
  path: string;
  target: string;
  environment: string;
}

/** GitHub's limit for one matrix. */
const MAX_LEGS = 256;

function patternOf(targets: TargetResult[]): string {
  return [...new Set(targets.map(({ target }) => target.replace(/[^\w-]/g, "\\$&")))].join("|");
}

/** Legs for every project below `path`, each with as few of one environment's target names as the limit allows. */
function sharedLegs(targets: TargetResult[], path: string): Leg[] {
  const environments = [...groupBy(targets, ({ environment }) => environment ?? "")].map(([environment, own]) => ({
    environment,
    names: [...groupBy(own, ({ target }) => target).values()],
  }));
  const total = environments.reduce((sum, { names }) => sum + names.length, 0);
  const size = Math.ceil(total / Math.max(1, MAX_LEGS - environments.length));
  return environments.flatMap(({ environment, names }) =>
    Array.from({ length: Math.ceil(names.length / size) }, (_, index) => {
      const some = names.slice(index * size, (index + 1) * size).flat();
      return { name: `${some[0]?.target} (${some.length} targets)`, path, target: patternOf(some), environment };
    }),
  );
}

/** For `strategy.matrix`. A plan leaves out the targets that are known to need nothing. */
export function matrixOf(result: Result, path: string): { include: Leg[] } {
  const needsWork = (target: TargetResult): boolean =>
    target.status === "failed" || hasChanges({ ...result, targets: [target] });
  const targets = result.command === "plan" ? result.targets.filter(needsWork) : result.targets;
  if (targets.length > MAX_LEGS) return { include: sharedLegs(targets, path) };
  return {
    include: targets.map((target) => ({
      name: formatTarget(target),
      path: target.path || ".",
      target: patternOf([target]),
      environment: target.environment ?? "",
    })),
  };
}
