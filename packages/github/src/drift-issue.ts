import { hasChanges, hasFailed, problemsOf, type Result } from "@fairlead/model";
import { commentBody, findComment, ownPosts } from "./comments.ts";
import type { Flow, Outcome } from "./job.ts";

const DRIFT_LABEL = "fairlead:drift";

async function updateIssue({ repository, job }: Flow, result: Result): Promise<void> {
  const labelled = await repository.list("list the drift issues", (api, common) =>
    api("GET /repos/{owner}/{repo}/issues", { ...common, labels: DRIFT_LABEL, state: "all" }),
  );
  const posts = labelled.map((issue) => ({ ...issue, id: issue.number }));
  const own = findComment(await ownPosts(repository, posts), "drift", job);
  const existing = labelled.find(({ number }) => number === own?.id);
  const drifted = hasChanges(result);
  // A cluster that could not be read may have drifted.
  const state = drifted || hasFailed(result) ? "open" : "closed";
  if (state === "closed" && existing?.state !== "open") return;

  const title = drifted || state === "closed" ? "Clusters have drifted from their releases" : "Drift cannot be checked";
  const body = commentBody(job, { kind: "drift", data: state }, result, {});
  const doing = "write the drift issue";
  await (existing
    ? repository.call(doing, (api, common) =>
        api("PATCH /repos/{owner}/{repo}/issues/{issue_number}", {
          ...common,
          issue_number: existing.number,
          title,
          body,
          state,
        }),
      )
    : repository.call(
        doing,
        (api, common) => api("POST /repos/{owner}/{repo}/issues", { ...common, title, body, labels: [DRIFT_LABEL] }),
        { repeatable: false },
      ));
}

/** One issue for each job: open while there is drift, closed when there is none, and opened again when it returns. */
export async function keepDriftIssue(flow: Flow, outcome: Outcome): Promise<Outcome> {
  const { comment, request } = flow.job;
  if (outcome.result.command !== "drift" || comment === false || request.signal?.aborted) return outcome;
  // Nobody reads a scheduled run's warnings.
  const errors = await updateIssue(flow, outcome.result).then(() => [], problemsOf);
  return { ...outcome, errors: [...outcome.errors, ...errors] };
}
