import { existsSync } from "node:fs";
import { join } from "node:path";
import { presentChange, type Settings } from "@fairlead/engine";
import {
  FairleadError,
  fail,
  type JsonObject,
  type Masker,
  maskPair,
  once,
  type PlannedChange,
  type Problem,
  parseId,
  problem,
  problemsOf,
  readText,
  repositoryRoot,
  runGit,
  runProgram,
  type Target,
} from "@fairlead/model";
import { type Policy, parsePolicies } from "@fairlead/render";
import type { RunRequest } from "./request.ts";

const FILES = [".fairlead/policies.yaml", ".fairlead/policies.yml"];

async function inCheckout(root: string): Promise<Policy[]> {
  const files = FILES.filter((file) => existsSync(join(root, file)));
  return (await Promise.all(files.map((file) => parsePolicies(readText(join(root, file), file), file)))).flat();
}

async function inRevision(root: string, revision: string): Promise<Policy[]> {
  const files = await runGit(root, ["ls-tree", "--name-only", "--end-of-options", revision, ...FILES]);
  const read = async (file: string): Promise<Policy[]> => {
    const text = await runProgram("git", ["cat-file", "blob", `${revision}:${file}`], { cwd: root });
    // The pull request that mends a broken file must be able to pass. Its own copy is checked.
    return parsePolicies(text, file).catch((error) => (error instanceof FairleadError ? [] : Promise.reject(error)));
  };
  return (await Promise.all(files.split("\n").filter(Boolean).map(read))).flat();
}

/** Every name is always there, so that a rule needs no `has()`. Rules see no more of a secret than a reviewer does. */
function variablesOf(target: Target, planned: PlannedChange, masker: Masker): JsonObject {
  const { id, action, step, fields, restarts = false, grants = [], drift, unchecked } = presentChange(planned, masker);
  const [oldObject = null, object = null] = maskPair(planned.before, planned.after, { ...planned, masker });
  const { project, environment = "", namespace = "", context = "" } = target;
  return {
    target: { project, name: target.target, environment, namespace, context },
    change: {
      ...{ namespace: "", ...parseId(id), id, action, step, restarts, grants },
      ...{ drift: drift === true, unchecked: unchecked !== undefined },
      fields: fields.map(({ path, before = null, after = null }) => ({ path, before, after })),
    },
    object,
    oldObject,
  };
}

async function breach({ name, when, message, place }: Policy, id: string, variables: JsonObject): Promise<Problem[]> {
  try {
    const broken = when(variables);
    if (typeof broken !== "boolean") fail("cel-evaluation", "The expression must give true or false.");
    return broken ? [problem("policy", `${id} breaks the policy ${name}: ${message}`, { id })] : [];
  } catch (error) {
    const doubt = `The policy ${name} cannot judge ${id}. ${problemsOf(error)[0]?.message}`;
    return [problem("policy-failed", doubt, { id, place: await place() })];
  }
}

/** A pull request cannot loosen the policies of its base. It must also meet its own, since its merge will. */
export function policiesOf({ directory, trustedBase, command }: RunRequest, masker: Masker): Settings["judge"] {
  const root = repositoryRoot(directory);
  const own = once(() => inCheckout(root));
  const trusted = once(async () => {
    if (!trustedBase) return [];
    // Whoever could not fetch the base has said so. A plan may go on without it, and a write may not.
    const missing = (): Policy[] =>
      command === "plan" ? [] : fail("no-base", `The policies of ${trustedBase} cannot be read. Fetch that commit.`);
    return inRevision(root, trustedBase).catch((error) =>
      error instanceof FairleadError ? missing() : Promise.reject(error),
    );
  });
  return async (target, changes) => {
    const policies = [...(await own()), ...(changes.length > 0 ? await trusted() : [])];
    const verdict = { errors: [] as Problem[], warnings: [] as Problem[] };
    for (const change of policies.length > 0 ? changes : []) {
      const variables = variablesOf(target, change, masker);
      for (const policy of policies) {
        const found = await breach(policy, change.id, variables);
        verdict[policy.severity === "fail" ? "errors" : "warnings"].push(...found);
      }
    }
    return verdict;
  };
}
