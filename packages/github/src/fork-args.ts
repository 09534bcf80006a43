import type { RunRequest } from "@fairlead/core";
import { formatPath, leavesOf, MIN_SECRET_LENGTH, problem, type Result, withValues } from "@fairlead/model";

/** Passes as a name, a label, a tag and base64. */
const STAND_IN = "withheld";

/** A fork can encode an arg past any mask, so an untrusted checkout gets stand-ins. */
export async function runGuardingArgs(
  request: RunRequest,
  run: (request: RunRequest) => Promise<Result>,
): Promise<Result> {
  const { args = {}, untrusted } = request;
  const guarded = leavesOf(args, (leaf) => typeof leaf !== "boolean" && String(leaf).length >= MIN_SECRET_LENGTH);
  if (!untrusted || guarded.length === 0) return run(request);
  const standIns = guarded.map(({ path, leaf }) => ({ path, value: typeof leaf === "number" ? 1 : STAND_IN }));
  const result = await run({ ...request, args: withValues(args, standIns) });
  const names = guarded.map(({ path }) => formatPath(path)).join(", ");
  const warning = problem(
    "fork-args",
    `A fork is planned with stand-ins for the args ${names}, so the merge may differ. Set those that are no secret in fairlead.yaml instead.`,
  );
  return {
    ...result,
    targets: result.targets.map((target) => ({ ...target, warnings: [...target.warnings, warning] })),
  };
}
