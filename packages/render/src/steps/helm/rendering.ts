import { type Problem, problem, withValue } from "@fairlead/model";
import type { Manifest } from "../../documents.ts";
import { userProblems } from "../../problems.ts";
import type { ProgramContext } from "../step-kind.ts";
import type { Job } from "./job.ts";
import { type ChartOutput, HOOK, isTest } from "./output.ts";
import { withShapes } from "./shapes.ts";
import { runJob } from "./template.ts";
import { withUpgradeHooks } from "./upgrade-hooks.ts";

export interface Rendering {
  /** What the step applies, `crds` included. */
  manifests: Manifest[];
  crds: Manifest[];
  tests: Manifest[];
  warnings: Problem[];
}

function renderingOf({ crds, templated, warnings }: ChartOutput, { appliesTests }: Job): Rendering {
  const tests = templated.filter(isTest);
  const applied = appliesTests
    ? tests.map((test) => ({ ...test, object: withValue(test.object, HOOK, undefined) }))
    : [];
  return { manifests: [...crds, ...templated.filter((one) => !isTest(one)), ...applied], crds, tests, warnings };
}

export async function renderJob(job: Job, context: ProgramContext): Promise<Rendering> {
  const warnings: Problem[] = [];
  const warn = (message: string): undefined => void warnings.push(problem("upgrade-differs", message));
  const render = async (one: Job): Promise<Rendering> =>
    renderingOf(await withShapes(await runJob(one, context), one, context), one);
  const [own, upgrade] = await Promise.all([
    render(job),
    job.isUpgrade === undefined && job.traits.readsOperation
      ? // Charts refuse an upgrade while their `lookup` finds nothing installed.
        render({ ...job, isUpgrade: true, lint: false }).catch((error) =>
          warn(
            `the chart does not render as an upgrade now, so it has an install's hooks. ${userProblems(error)[0]?.message}`,
          ),
        )
      : undefined,
  ]);
  const { manifests, unequal } = upgrade ? withUpgradeHooks(own.manifests, upgrade.manifests) : { ...own, unequal: [] };
  if (unequal.length > 0) {
    warn(`an upgrade would render ${unequal.join(", ")} differently. Only a \`helmRelease\` step applies that.`);
  }
  return { ...own, manifests, warnings: [...own.warnings, ...warnings] };
}
