import { readFileSync } from "node:fs";
import { type RunRequest, run } from "@fairlead/core";
import type { Command, Result } from "@fairlead/model";
import { type Files, type ScratchRepository, scratchRepository, sharedCluster } from "../rig/index.ts";

export interface Fleet extends ScratchRepository {
  kubeconfig: string;
  run(command: Command, request?: Partial<RunRequest>): Promise<Result>;
  /** Throws if anything fails. */
  must(command: Command, request?: Partial<RunRequest>): Promise<Result>;
}

/** A repository whose contexts `eu`, `us` and `ap` all lead to the shared cluster. */
export function fleet(files: Files, kubeconfig: string = sharedCluster().kubeconfigWith("eu", "us", "ap")): Fleet {
  const repository = scratchRepository(files);
  const { directory } = repository;
  const runIn: Fleet["run"] = (command, request) =>
    run({ command, directory, kubeconfig: readFileSync(kubeconfig, "utf8"), timeoutMs: 90_000, ...request });
  const must: Fleet["must"] = async (command, request) => {
    const result = await runIn(command, request);
    const errors = [result, ...result.targets].flatMap((part) => part.errors);
    if (errors.length > 0) throw new Error(errors.map(({ message }) => message).join("\n"));
    return result;
  };
  return { ...repository, kubeconfig, run: runIn, must };
}

export function statuses({ targets }: Result): Record<string, string> {
  return Object.fromEntries(targets.map(({ target, status }) => [target, status]));
}
