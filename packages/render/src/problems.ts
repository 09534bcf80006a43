import { FairleadError, type Place, type Problem, problem } from "@fairlead/model";

export function throwIfAny(problems: Problem[]): void {
  const distinct = new Map(problems.map((found) => [found.message, found]));
  if (distinct.size > 0) throw new FairleadError([...distinct.values()]);
}

/** The problems of a failure that users can act on. Anything else is thrown on. */
export function userProblems(error: unknown): Problem[] {
  if (error instanceof FairleadError) return error.problems;
  throw error;
}

/** Gives a place, and words that say what was being done, to problems that have no place. */
export function placed(problems: Problem[], place: Place, lead: string): Problem[] {
  return problems.map((found) => (found.place ? found : problem(found.code, `${lead}: ${found.message}`, { place })));
}

/** Like `Promise.all`, but lets all work end and then throws every problem at once. */
export async function allOrProblems<T>(work: Promise<T>[]): Promise<T[]> {
  const outcomes = await Promise.allSettled(work);
  throwIfAny(outcomes.flatMap((outcome) => (outcome.status === "rejected" ? userProblems(outcome.reason) : [])));
  return outcomes.map((outcome) => (outcome as PromiseFulfilledResult<T>).value);
}

/** Goes on from a value's name. It does not quote the value, which may be a password. */
export const RESPELLED =
  "would not stay as it is written: YAML reads 1.10 as 1.1, and 010 as 8. If it is a number, write it in plain decimal, with no spare zero";
