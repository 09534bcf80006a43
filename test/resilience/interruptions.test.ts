import * as fc from "fast-check";
import { afterAll, describe, expect, test } from "vitest";
import { codes, LONG, scratchRepository } from "../rig/index.ts";
import { edit, filesOf, objectsOf, SEED, type Source, STEPS, source } from "./edits.ts";
import { idOf, leaves, snapshot, unmet } from "./snapshot.ts";
import { hook, nth, type Stage, stage } from "./stage.ts";

const [PROJECTS, RUNS_EACH] = LONG ? [10, 20] : [4, 2];
const MAX_HISTORY = 3;
const FATES = ["killed before", "killed after", "cut off before", "cut off after", "SIGINT"] as const;

const trial = fc.record({
  command: fc.constantFrom("apply", "apply", "apply", "apply", "rollback", "destroy"),
  fate: fc.constantFrom(...FATES),
  // Most requests are reads, and most that can go wrong is at writes.
  point: fc.oneof(
    { arbitrary: fc.record({ writes: fc.constant(true), n: fc.integer({ min: 1, max: 18 }) }), weight: 3 },
    { arbitrary: fc.record({ writes: fc.constant(false), n: fc.integer({ min: 1, max: 60 }) }), weight: 1 },
  ),
  interrupted: edit(3, 6),
  clean: edit(1, 3),
  reverts: fc.boolean(),
  migration: fc.constantFrom(1, 2, 3),
});
type Trial = typeof trial extends fc.Arbitrary<infer Value> ? Value : never;
/** More trials than runs, since a run that ends before its point does not count. */
const history = fc.record({
  start: source,
  trials: fc.array(trial, { minLength: RUNS_EACH * 8, maxLength: RUNS_EACH * 8 }),
});

const tally: Record<string, number> = {};

/** False if the run ended before its point. */
async function interrupt(scene: Stage, { command, fate, point }: Trial): Promise<boolean> {
  const at = nth(
    point.n,
    ({ write, method, path }) => (write || !point.writes) && !(method === "PUT" && path.includes("/leases/")),
  );
  const { state, done } = scene.start([command, "--allow-delete", "--lock-ttl", "4s"], at, (signal) => {
    if (fate.startsWith("cut off")) scene.proxy.cutOff();
    else signal(fate === "SIGINT" ? "SIGINT" : "SIGKILL");
    return fate.endsWith("before") ? { hang: true } : undefined;
  });
  const exit = await done;
  scene.proxy.restore();
  if (exit.code !== null) expect([exit.json, ...exit.json.targets].flatMap(codes)).not.toContain("internal");
  return state.reached !== undefined;
}

/** Nothing is lost, nothing is leaked, and nothing is left locked or half done. */
async function expectClean(scene: Stage, git: Source): Promise<void> {
  const { app } = scene;
  const live = await snapshot(app);
  const objects = objectsOf(git);
  expect([...live.keys()].sort()).toEqual(objects.map((object) => idOf(object, app.name)).sort());
  for (const object of objects) {
    const found = live.get(idOf(object, app.name));
    expect(unmet(object, found).filter((path) => !(git.autoscaler && path === "spec.replicas"))).toEqual([]);
    const authored = leaves({ data: object.stringData, ...object });
    const stale = Object.keys(leaves(found)).filter(
      (path) => /^data\.|^metadata\.labels\.|\.env\[/.test(path) && !(path in authored),
    );
    expect(stale).toEqual([]);
  }
  const { releases } = await scene.ledger();
  expect(releases.at(-1)?.phase).toBe("succeeded");
  expect(releases.filter(({ phase }) => phase.endsWith("ing"))).toEqual([]);
  expect(releases.length).toBeLessThanOrEqual(MAX_HISTORY + 1);
  expect(await scene.records()).toEqual(["ledger", ...releases.map(({ revision }) => `spec-${revision}`)].sort());
  expect(await scene.lease()).toBeUndefined();
  const plan = await app.plan({ full: true });
  expect([plan.changes, plan.unfinished]).toEqual([[], undefined]);
}

describe.concurrent(`after a run that ends at a random request (seed ${SEED})`, async () => {
  afterAll(() => void (LONG && console.log(tally)));

  const histories = await fc.sample(history, { seed: SEED, numRuns: PROJECTS, unbiased: true });
  test.for(histories.map((one, index) => [index, one] as const))(
    "one clean run of another commit mends all: project %i",
    { timeout: 1_800_000 },
    async ([index, { start, trials }], context) => {
      const repository = scratchRepository();
      const config = {
        steps: [
          ...STEPS.map((step) => ({ ...step, dependsOn: ["migrate", ...(step.dependsOn ?? [])] })),
          { name: "migrate", manifests: "migrate.yaml" },
        ],
        maxHistory: MAX_HISTORY,
      };
      const scene = await stage(context, [], { config, scratch: repository });
      const { app } = scene;
      const commit = (git: Source, migration: number) =>
        repository.commit({
          ...filesOf(git),
          "migrate.yaml": hook("migrate", "pre-apply", `migrate:${migration}`, "hook-succeeded"),
        });
      let git = start;
      let runs = 0;
      // Half of the projects are interrupted in their first release.
      if (index % 2 === 1) {
        commit(git, 1);
        await app.apply();
      }

      for (const trial of trials) {
        if (runs === RUNS_EACH) break;
        const attempted = { ...git, ...trial.interrupted };
        commit(attempted, trial.migration);
        const reached = await interrupt(scene, trial);
        git = { ...(trial.reverts ? git : attempted), ...trial.clean };
        commit(git, trial.migration);
        // A rollback's hold is a wish, not damage, and only a person lifts it.
        if (trial.command === "rollback") await app.must("resume");
        await app.apply({ allowDelete: true });
        await expectClean(scene, git).catch((error) => {
          console.log(JSON.stringify(trial));
          throw error;
        });
        if (reached) runs++;
        for (const name of reached ? [trial.command, trial.fate] : ["ended before its point"])
          tally[name] = (tally[name] ?? 0) + 1;
      }
      expect(runs).toBe(RUNS_EACH);
    },
  );
});
