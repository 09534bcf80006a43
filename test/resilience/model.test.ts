import type { TargetResult } from "@fairlead/model";
import * as fc from "fast-check";
import { afterAll, describe, expect, test } from "vitest";
import { codes, configMap, deployment, LONG, merged, type Project, project, sharedCluster } from "../rig/index.ts";
import { CONTROLLER, drift, inflict } from "./drift.ts";
import { edit, filesOf, objectsOf, SEED, type Source, STEPS, source } from "./edits.ts";
import { happened, idOf, promised, snapshot, unmet } from "./snapshot.ts";

const [HISTORIES, ROUNDS] = LONG ? [40, 25] : [4, 12];
const round = fc.record({
  edit: edit(0, 2),
  drifts: fc.array(drift, { maxLength: 3 }),
  rollsBack: fc.integer({ min: 0, max: 5 }).map((roll) => roll === 0),
});
const history = fc.record({ start: source, rounds: fc.array(round, { minLength: ROUNDS, maxLength: ROUNDS }) });

// Health is not the subject here, and a paused Deployment makes no Pods.
const paused = (git: Source): Source =>
  git.deployment ? merged(git, { deployment: { object: { spec: { paused: true } } } }) : git;
const request = { wait: false, allowDelete: true };
const tally: Record<string, number> = {};
const count = (name: string): void => {
  tally[name] = (tally[name] ?? 0) + 1;
};

/** A plan, once `plan --full` has been seen to say the same. */
async function agreedPlan(app: Project): Promise<TargetResult> {
  const [plan, full] = await Promise.all([app.run("plan", request), app.run("plan", { ...request, full: true })]);
  expect({ changes: plan.changes, errors: plan.errors }, "plan against plan --full").toEqual({
    changes: full.changes,
    errors: full.errors,
  });
  count("plans compared with --full");
  return plan;
}

/** Runs the command and holds it to its plan. The only refusal that random input can earn is a controller's field. */
async function carryOut(app: Project, command: "apply" | "rollback", revision?: number): Promise<TargetResult> {
  const before = await snapshot(app);
  let plan = command === "apply" ? await agreedPlan(app) : undefined;
  const confirm = async ([shown]: TargetResult[]) => {
    plan = shown;
    return true;
  };
  const result = await app.run(command, { ...request, ...(command === "rollback" && { revision, confirm }) });
  const did = happened(before, await snapshot(app));
  if (result.status === "failed") {
    expect(result.errors.filter(({ code }) => code !== "field-held")).toEqual([]);
    expect([did, codes(plan ?? result)]).toEqual([[], codes(result)]);
  } else {
    expect(promised(plan?.changes ?? []), "the plan against the cluster").toEqual(did);
    expect(promised(result.changes), "the result against the cluster").toEqual(did);
  }
  count(`${command} ${result.status === "failed" ? "refused" : "succeeded"}`);
  for (const { action } of result.changes) count(action);
  return result;
}

/** The cluster holds what git does, but for what is a controller's or an autoscaler's, and no plan sees more to do. */
async function expectSettled(app: Project, git: Source): Promise<void> {
  const live = await snapshot(app);
  for (const object of objectsOf(git)) {
    const found = live.get(idOf(object, app.name));
    const shared = found?.metadata.managedFields?.some(({ manager }) => manager === CONTROLLER);
    expect(shared ? [] : unmet(object, found).filter((path) => !(git.autoscaler && path === "spec.replicas"))).toEqual(
      [],
    );
    live.delete(idOf(object, app.name));
  }
  expect([...live.values()].filter(({ metadata }) => metadata.labels?.["fairlead.dev/owner"])).toEqual([]);
  expect(await agreedPlan(app), "the next plan").toMatchObject({ changes: [], errors: [] });
}

describe.concurrent(`under random edits, drift and rollbacks (seed ${SEED})`, async () => {
  afterAll(() => void (LONG && console.log(tally)));

  const histories = await fc.sample(history, { seed: SEED, numRuns: HISTORIES, unbiased: true });
  test.for(histories.map((one, index) => [index, one] as const))(
    "every plan is true: history %i",
    { timeout: 600_000 },
    async ([, { start, rounds }], { onTestFailed }) => {
      const app = project([], { name: await sharedCluster().namespace() });
      const released = new Map<number, { git: Source; forceApply: boolean }>();
      let position: unknown;
      onTestFailed(async () => console.log(JSON.stringify([position, git, [...(await snapshot(app)).values()]])));
      let git = start;
      const checkOut = (forceApply: boolean) =>
        app.configure({ steps: STEPS, forceApply, maxHistory: 100 }).write(filesOf(git));

      for (const [index, { edit, drifts, rollsBack }] of rounds.entries()) {
        position = { index, edit, drifts, rollsBack };
        for (const one of drifts) if (await inflict(app, git[one.slot]?.object, one)) count("drifts");
        const [revision, earlier] = (rollsBack && [...released][index % (released.size - 1)]) || [];
        let forceApply = earlier?.forceApply ?? false;
        let result = await (earlier ? carryOut(app, "rollback", revision) : undefined);
        if (earlier && result?.status === "succeeded") {
          await app.must("resume");
          git = earlier.git;
          checkOut(forceApply);
        } else {
          git = paused({ ...git, ...edit });
          for (forceApply of [false, true]) {
            checkOut(forceApply);
            result = await carryOut(app, "apply");
            if (result.status === "succeeded") break;
          }
        }
        released.set(result?.revision as number, { git, forceApply });
        await expectSettled(app, git);
      }
    },
  );
});

describe.concurrent("cases that random histories can reach", () => {
  test("a field that was added under Fairlead's own name is seen without --full", async () => {
    const app = project([configMap("a")]);
    await app.apply();
    await app.patch(configMap("a"), { data: { extra: "1" } }, "fairlead");
    expect((await agreedPlan(app)).changes).toMatchObject([{ fields: [{ path: "data.extra", before: "1" }] }]);
  });

  test.for(["kubectl-edit", CONTROLLER])("a dropped container goes though %s holds a field of it", async (manager) => {
    const withContainers = (...containers: object[]) =>
      deployment("web", {}, { spec: { paused: true, template: { spec: { containers } } } });
    const [main, side] = ["main", "side"].map((name) => ({ name, image: "app:1" }));
    const app = project([withContainers(main, side)]);
    await app.apply(request);
    await app.kubectl(["set", "env", "deployment/web", "--containers=side", "DEBUG=1", `--field-manager=${manager}`]);
    expect((await carryOut(app.set(withContainers(main)), "apply")).status).toBe("succeeded");
    expect((await app.live(deployment("web"))).spec.template.spec.containers).toMatchObject([main]);
  });
});
