import { hasFailed, type Problem, problemsOf, type Result } from "@fairlead/model";
import { commentBody, findComment, ownComments, writeComment } from "./comments.ts";
import type { Flow } from "./job.ts";

const MAX_OUTCOME_COMMENTS = 10;

async function commentOutcome({ repository, job }: Flow, pull: number, result: Result, wrote: boolean): Promise<void> {
  const existing = findComment(await ownComments(repository, pull), "outcome", job);
  const failed = hasFailed(result);
  // A late or repeated run with nothing to do must not replace the report of the one that deployed.
  const mends = existing?.data === "failed" && result.targets.some(({ status }) => status === "succeeded");
  if (existing && !wrote && !failed && !mends) return;
  const body = commentBody(job, { kind: "outcome", data: failed ? "failed" : "succeeded" }, result, { diffs: false });
  await writeComment(repository, pull, body, existing);
}

/** Tells pull requests what was done. It returns a failure as warnings, since the deploy stands either way. */
export async function commentOutcomes(flow: Flow, pulls: number[], result: Result, wrote: boolean): Promise<Problem[]> {
  if (flow.job.comment === false) return [];
  try {
    for (const pull of [...new Set(pulls)].slice(0, MAX_OUTCOME_COMMENTS))
      await commentOutcome(flow, pull, result, wrote);
    return [];
  } catch (error) {
    return problemsOf(error);
  }
}
