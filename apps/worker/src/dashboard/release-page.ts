import { formatTarget } from "@fairlead/model";
import { html } from "hono/html";
import { TARGET_ACTIONS } from "../actions.ts";
import type { Entry, Headline, RunRow } from "../database/history.ts";
import type { TargetRow } from "../status.ts";
import { changesCard, logCard } from "./changes.ts";
import { actionButton, badge, commitOf, type Html, notices, page, pathOf, type Tone, timeOf } from "./layout.ts";
import { timelineCard } from "./timeline.ts";

const TONES: Record<string, Tone> = { succeeded: "good", failed: "bad", running: "busy" };

/** The parts of a release's page, in order. */
const SECTIONS: ((entry: Entry) => Html)[] = [
  ({ result }) => notices("bad", result.errors),
  ({ result }) => notices("warn", [...(result.reason ? [{ message: result.reason }] : []), ...result.warnings]),
  ({ result }) => timelineCard(result.traces),
  ({ result, release }) => changesCard(release === undefined ? "Plan" : "Changes", result.changes),
  ({ result }) => changesCard("Not applied", result.notApplied),
  ({ log }) => logCard("Log", log),
];

export function runBadge({ status }: { status: string }): Html {
  return badge(TONES[status] ?? "plain", status);
}

export function entryTable(title: string, entries: Headline[], nameOf: (entry: Headline) => string): Html {
  if (entries.length === 0) return html``;
  const line = (entry: Headline): Html => {
    const { run, command, outcome, commit, time } = entry;
    return html`<tr>
      <td><a href="${pathOf(`/runs/${run}`, entry)}">${nameOf(entry)}</a></td>
      <td>${runBadge(entry)}</td>
      <td>${command}: ${outcome}</td>
      <td>${command === "rollback" ? "" : commitOf(commit)}</td>
      <td>${timeOf(time)}</td>
    </tr>`;
  };
  return html`<section class="card"><h2>${title}</h2><table class="list">${entries.map(line)}</table></section>`;
}

export function runPage(run: RunRow, entries: Headline[]): Html {
  const running = run.status === "running";
  const body = html`<div class="bar"><h1>${run.title}</h1>${runBadge(run)}<small>${timeOf(run.started_at)}</small></div>
    ${notices(run.status === "failed" ? "bad" : "warn", run.problems)}
    ${entryTable("Targets", entries, formatTarget)}
    ${entries.length === 0 && run.status === "succeeded" ? html`<p>No target has changes.</p>` : ""}`;
  return page(run.title, body, { live: running });
}

function rollbackButton({ release, result, command }: Entry, row: TargetRow): Html | string {
  if (release === undefined || release === row.state.revision) return "";
  if (result.status !== "succeeded" || command === "destroy") return "";
  const { deployment, project, target } = row;
  const fields = { project, target, revision: release, next: pathOf("/targets", row) };
  return actionButton({ deployment, name: "rollback", action: TARGET_ACTIONS.rollback, subject: row, fields });
}

/** Also the page of a plan. `row` is absent for a preview, and for a target that only a pull request has. */
export function releasePage(entry: Entry, row: TargetRow | undefined): Html {
  const { result, release, command, commit, time, run } = entry;
  const name = formatTarget(result);
  const what = release === undefined ? command : `revision ${release}`;
  const body = html`<div class="bar">
      <h1>${row ? html`<a href="${pathOf("/targets", row)}">${name}</a>` : name} ${what}</h1>
      ${runBadge(result)}
      <small class="grow">${commitOf(commit)} <a href="/runs/${run}">${timeOf(time)}</a></small>
      ${row ? rollbackButton(entry, row) : ""}
    </div>
    ${SECTIONS.map((section) => section(entry))}`;
  return page(`${name} ${what}`, body);
}
