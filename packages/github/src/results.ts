import { fail, formatTarget, groupBy, hasChanges, type Result, type TargetResult } from "@fairlead/model";
import { keepDriftIssue } from "./drift-issue.ts";
import { History } from "./history.ts";
import { type Flow, type Outcome, publish } from "./job.ts";
import { commentOutcomes } from "./outcome-comment.ts";
import { commentPlan } from "./plan-comment.ts";
import type { Trigger } from "./trigger.ts";

/** Jobs overlap where one skips what another runs. What each of them did, and every failure, is kept. */
function combine(versions: TargetResult[]): TargetResult {
  const ran = versions.filter(({ status }) => status !== "skipped");
  const [first] = ran;
  if (!first || ran.length === 1) return first ?? (versions[0] as TargetResult);
  const all = <Item>(itemsOf: (version: TargetResult) => Item[], keyOf: (item: Item) => string): Item[] => [
    ...new Map(ran.flatMap(itemsOf).map((item) => [keyOf(item), item])).values(),
  ];
  const base = ran.find(({ status }) => status === "failed") ?? ran.find(({ changes }) => changes.length > 0) ?? first;
  const changes = all(
    (version) => version.changes,
    ({ id, action, diff }) => id + action + diff,
  );
  const problems = (severity: "errors" | "warnings"): TargetResult["errors"] =>
    all(
      (version) => version[severity],
      ({ message }) => message,
    );
  const summary = changes.length === base.changes.length ? base.summary : [];
  return { ...base, changes, summary, errors: problems("errors"), warnings: problems("warnings") };
}

function mergeResults(results: Result[]): Result {
  const commands = new Set(results.map(({ command }) => command));
  const commits = new Set(results.flatMap(({ commit }) => commit ?? []));
  const [command] = commands;
  if (!command || commands.size > 1 || commits.size > 1) {
    fail("mixed-results", "The result files are not all of one command and one commit. Narrow the input results.");
  }
  const targets = groupBy(
    results.flatMap((result) => result.targets),
    formatTarget,
  );
  return {
    command,
    commit: [...commits][0],
    errors: results.flatMap(({ errors }) => errors),
    targets: [...targets.values()].map(combine),
  };
}

/** Reports several jobs' results as one job would have. */
export async function onResults(flow: Flow, trigger: Trigger, results: Result[]): Promise<Outcome> {
  const result = mergeResults(results);
  if (trigger.type === "pull-request" && result.commit && result.commit !== trigger.head) {
    fail("mixed-results", "The result files are not of this pull request's head. Run the jobs that made them again.");
  }
  await publish(flow.host, result);
  const outcome: Outcome = { result, errors: [], warnings: [] };
  if (trigger.type === "schedule") return keepDriftIssue(flow, outcome);
  if (trigger.type === "pull-request" && result.command === "plan") return commentPlan(flow, trigger, outcome);
  if (trigger.type !== "push" || result.command !== "apply") return outcome;
  const pulls = await new History(flow.repository, trigger).reviews([trigger.commit]);
  const numbers = pulls.map(({ number }) => number);
  return { ...outcome, warnings: await commentOutcomes(flow, numbers, result, hasChanges(result)) };
}
