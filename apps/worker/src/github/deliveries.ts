import { type Payload, triggerOf } from "@fairlead/github";
import { type Config, deploymentsOf } from "../config/load.ts";
import type { Task } from "../queue.ts";

export interface Delivery extends Payload {
  installation?: { id: number };
  sender?: { login: string };
  label?: { name: string };
  changes?: { base?: object };
  merge_group?: Payload["merge_group"] & { head_sha: string; base_ref: string };
  check_run?: { external_id?: string; head_sha: string };
  check_suite?: { pull_requests?: { number: number }[] };
  requested_action?: { identifier: string };
}

const NEW_HEAD = ["opened", "reopened", "synchronize"];

function ofPullRequest({ action = "", label, changes }: Delivery): ("plan" | "preview")[] {
  if (NEW_HEAD.includes(action) || (action === "edited" && changes?.base)) return ["plan", "preview"];
  if (action === "closed") return ["preview"];
  return /^(?:un)?labeled$/.test(action) && label?.name.startsWith("fairlead:") ? ["plan"] : [];
}

function ofCheckRun(id: string, payload: Delivery, repository: string, own: string[]): Task[] {
  const { action, check_run: check, requested_action: button, sender } = payload;
  if (!check || (action !== "rerequested" && action !== "requested_action")) return [];
  const [kind, name = ""] = (check.external_id ?? "").split(":");
  if (kind === "pull" && /^\d+$/.test(name)) return [{ type: "plan", repository, number: Number(name), anew: true }];
  if (kind !== "deployment" || !own.includes(name) || button?.identifier !== "approve" || !sender) return [];
  return [
    { type: "approve", repository, deployment: name, commit: check.head_sha, sender: sender.login, delivery: id },
  ];
}

/** The work that a delivery calls for. There is none for a repository that the operator's file does not list. */
export function tasksOf(config: Config, event: string, id: string, payload: Delivery): Task[] {
  const deployments = deploymentsOf(config, String(payload.repository?.full_name));
  const repository = deployments[0]?.sourceRef.name;
  if (!repository) return [];
  const { action, pull_request: pull, merge_group: group } = payload;
  switch (event) {
    case "push": {
      const [, branch] = /^refs\/heads\/(.+)/.exec(payload.ref ?? "") ?? [];
      if (!branch || payload.deleted) return [];
      return deploymentsOf(config, repository, branch).map(({ name }) => ({ type: "reconcile", deployment: name }));
    }
    case "pull_request":
      if (!pull) return [];
      return ofPullRequest(payload)
        .filter((type) => type === "plan" || deployments.some(({ previews }) => previews))
        .map((type) => ({ type, repository, number: pull.number, anew: !NEW_HEAD.includes(action ?? "") }));
    case "issue_comment": {
      // The job finds the branch's commit.
      const trigger = triggerOf(event, payload, "");
      return trigger.type === "comment" ? [{ type: "comment", repository, trigger }] : [];
    }
    case "merge_group": {
      if (action !== "checks_requested" || !group) return [];
      const trigger = triggerOf(event, payload, group.head_sha);
      const branch = group.base_ref.replace(/^refs\/heads\//, "");
      return trigger.type === "merge-group" ? [{ type: "merge-group", repository, branch, trigger }] : [];
    }
    case "check_run":
      return ofCheckRun(
        id,
        payload,
        repository,
        deployments.map(({ name }) => name),
      );
    case "check_suite": {
      const pulls = action === "rerequested" ? (payload.check_suite?.pull_requests ?? []) : [];
      return pulls.map(({ number }) => ({ type: "plan", repository, number, anew: true }));
    }
    default:
      return [];
  }
}
