import { deepStrictEqual, ok } from "node:assert";
import type { Result, TargetResult } from "@fairlead/model";
import type { Cluster, Files } from "../../rig/index.ts";
import { changesAmong, OBJECTS_A_TENANT, projectFile, tenants } from "./tenants.ts";

/** Seconds, by the name of the work. */
export type Times = Record<string, number>;
export type Tour = (cluster: Cluster, count: number) => Promise<Times>;

/** The CLI or the Action. */
export interface FrontEnd {
  /** Changes the files, on `main`. */
  commit(files: Files): void;
  /** Runs a command. With `proposed`, on those files as a pull request has them. */
  run(command: string, options?: { proposed?: Files; flag?: "full" | "offline" }): Promise<[number, Result]>;
}

/** Takes one target from its first apply to its end, and checks what each command found. */
export async function tour(frontEnd: FrontEnd, count: number): Promise<Times> {
  const [objects, changed] = [count * OBJECTS_A_TENANT, changesAmong(count)];
  const times: Times = {};
  const time = async (name: string, ...call: Parameters<FrontEnd["run"]>): Promise<TargetResult> => {
    const [seconds, { errors, targets }] = await frontEnd.run(...call);
    deepStrictEqual([errors, targets[0]?.errors], [[], []], name);
    console.error(`${objects} objects, ${name}: ${seconds.toFixed(2)} s`);
    times[name] = seconds;
    return targets[0] as TargetResult;
  };
  const changing = async (expected: number, ...call: Parameters<typeof time>): Promise<void> => {
    const { changes } = await time(...call);
    deepStrictEqual(changes.filter(({ id }) => !id.includes(":Namespace:")).length, expected, call[0]);
  };
  const proposed = tenants(count, 1);

  deepStrictEqual((await time("render", "render")).resources?.length, objects);
  await changing(objects, "plan, all new", "plan", { proposed: { NOTES: "A first plan" } });
  await changing(objects, "apply, all new", "apply");
  await changing(changed, "plan", "plan", { proposed });
  await changing(changed, "plan, full", "plan", { proposed, flag: "full" });
  await changing(changed, "plan, offline", "plan", { proposed, flag: "offline" });
  frontEnd.commit(proposed);
  await changing(changed, "apply", "apply");
  await changing(0, "apply, no change", "apply");
  deepStrictEqual((await time("releases", "releases")).releases?.length, 2);
  ok((await time("validate", "validate")).health);
  await changing(0, "drift", "drift");
  ok((await time("graph", "graph")).graph);
  await changing(changed, "rollback", "rollback");
  await time("resume", "resume");
  await time("unlock", "unlock");
  frontEnd.commit(projectFile({ type: "kubernetes", configs: { namespace: "releases" } }));
  await time("migrate", "migrate");
  await changing(objects, "destroy", "destroy");
  return times;
}
