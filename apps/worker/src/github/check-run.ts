import type { Repository } from "@fairlead/github";
import { hasChanges, hasFailed, type Problem, problemsOf, type Result } from "@fairlead/model";
import { formatMarkdown, plural } from "@fairlead/report";
import { messageOf } from "../status.ts";
import type { JobContext } from "../worker.ts";

/** GitHub's limit is 65,535. */
const MAX_SUMMARY_BYTES = 65_000;

const BUTTONS = {
  rerun: { identifier: "rerun", label: "Re-run", description: "Plan every target again" },
  approve: { identifier: "approve", label: "Approve", description: "Deploy to the targets that wait" },
};

interface Subject {
  repository: Repository;
  repositoryName: string;
  name: string;
  commit: string;
  /** Comes back with a click on a button: `pull:NUMBER` or `deployment:NAME`. */
  externalId: string;
}

interface Update {
  status: "in_progress" | "completed";
  conclusion?: "success" | "failure" | "action_required";
  output?: { title: string; summary: string };
  actions?: (typeof BUTTONS.rerun)[];
}

function titleOf(result: Result, waiting: boolean): string {
  const { targets, command } = result;
  const failed = targets.filter(({ status }) => status === "failed").length;
  if (hasFailed(result)) return failed > 0 ? `${failed} of ${plural(targets.length, "target")} failed` : "Failed";
  if (waiting) return "Waits for approval";
  if (command !== "plan") return "Deployed";
  const changed = targets.filter((target) => hasChanges({ ...result, targets: [target] })).length;
  return changed > 0 ? `Changes to ${changed} of ${plural(targets.length, "target")}` : "No changes";
}

/** The newest check run of this name on a commit, which is the one that GitHub shows. */
export class CheckRun {
  readonly #context: JobContext;
  readonly #subject: Subject;
  readonly #key: string;

  constructor(context: JobContext, subject: Subject) {
    this.#context = context;
    this.#subject = subject;
    this.#key = [subject.repositoryName.toLowerCase(), subject.commit, subject.externalId].join(" ");
  }

  async exists(): Promise<boolean> {
    return (await this.#context.history.checkRun(this.#key)) !== undefined;
  }

  /** GitHub never starts a completed run again, so its conclusion would stand for as long as the next plan takes. */
  begin(anew = false): Promise<void> {
    return this.#write({ status: "in_progress" }, anew);
  }

  complete(result: Result, warnings: Problem[], button?: keyof typeof BUTTONS): Promise<void> {
    const waiting = button === "approve";
    const summary = formatMarkdown(result, { maxBytes: MAX_SUMMARY_BYTES, rest: "the worker's page", warnings });
    return this.#write({
      status: "completed",
      conclusion: hasFailed(result) ? "failure" : waiting ? "action_required" : "success",
      output: { title: titleOf(result, waiting), summary },
      actions: button ? [BUTTONS[button]] : [],
    });
  }

  /** A check that cannot be written is no reason to plan or deploy again. A required one then blocks the merge. */
  async #write(update: Update, anew = false): Promise<void> {
    const { history, url, id: run, log } = this.#context;
    const { repository, name, commit, externalId } = this.#subject;
    const fields = { ...update, name, external_id: externalId, details_url: `${url}/runs/${run}` };
    try {
      const known = anew ? undefined : await history.checkRun(this.#key);
      const { id } = await repository.call<{ id: number | bigint }>("write the check run", (api, common) =>
        known === undefined
          ? api("POST /repos/{owner}/{repo}/check-runs", { ...common, ...fields, head_sha: commit })
          : api("PATCH /repos/{owner}/{repo}/check-runs/{check_run_id}", { ...common, ...fields, check_run_id: known }),
      );
      if (known === undefined) await history.keepCheckRun(this.#key, Number(id));
    } catch (error) {
      log.warn({ error: messageOf(problemsOf(error)) }, "the check run was not written");
    }
  }
}
