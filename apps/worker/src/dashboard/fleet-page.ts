import { groupBy } from "@fairlead/model";
import { plural } from "@fairlead/report";
import { html } from "hono/html";
import { type Action, DEPLOYMENT_ACTIONS, type DeploymentSubject } from "../actions.ts";
import type { RunRow } from "../database/history.ts";
import type { TargetRow } from "../status.ts";
import type { Surveyed } from "../survey.ts";
import { actionButton, badge, commitOf, type Html, notices, page, pathOf, type Tone, timeOf } from "./layout.ts";
import { runBadge } from "./release-page.ts";
import { badgesOf, standingOf, toneOf } from "./standing.ts";

/** Past this many, a table of projects against targets is wider than a screen. */
const MAX_COLUMNS = 6;
const TALLIES: [Tone, string][] = [
  ["bad", "failing"],
  ["busy", "deploying"],
  ["warn", "to look at"],
  ["good", "fine"],
];

function tile(row: TargetRow, named: boolean): Html {
  const { commit, revision, progress, environment } = row.state;
  return html`<a class="tile ${toneOf(row.state)}" href="${pathOf("/targets", row)}" aria-label="${row.project}/${row.target}">
    ${named ? html`<strong>${row.target}</strong>` : ""}
    <span>${badgesOf(row.state)}</span>
    <small>${progress ? progress.at(-1) : html`${commitOf(commit)} ${revision ? `revision ${revision}` : "no release"}${environment ? ` · ${environment}` : ""}`}</small>
  </a>`;
}

function matrix(targets: TargetRow[]): Html {
  const names = [...new Set(targets.map(({ target }) => target))].sort();
  const projects = [...groupBy(targets, ({ project }) => project)];
  if (names.length > MAX_COLUMNS) {
    const rank = ({ state }: TargetRow): number => TALLIES.findIndex(([tone]) => tone === toneOf(state));
    return html`${projects.map(
      ([project, rows]) => html`<h3>${project}</h3>
        <div class="tiles">${rows.toSorted((one, other) => rank(one) - rank(other)).map((row) => tile(row, true))}</div>`,
    )}`;
  }
  const cells = (rows: TargetRow[]): Html[] =>
    names.map((name) => html`<td>${rows.filter(({ target }) => target === name).map((row) => tile(row, false))}</td>`);
  return html`<table class="matrix">
    <tr><td></td>${names.map((name) => html`<th scope="col">${name}</th>`)}</tr>
    ${projects.map(([project, rows]) => html`<tr><th scope="row">${project}</th>${cells(rows)}</tr>`)}
  </table>`;
}

function section(subject: Surveyed): Html {
  const { name, deployment, state, targets } = subject;
  const { sourceRef: source, suspend, dryRun } = deployment;
  const [tone, text] = standingOf(state.ready);
  const ownFault =
    state.ready?.status === "False" && !targets.some((row) => row.state.ready?.reason === state.ready?.reason);
  const actions = Object.entries<Action<DeploymentSubject>>(DEPLOYMENT_ACTIONS);
  return html`<section class="card" aria-label="${name}">
    <div class="bar">
      <h2>${name}</h2>
      ${badge(tone, text)}
      ${suspend || state.suspended ? badge("warn", suspend ? "Suspended in the file" : "Suspended") : ""}
      ${dryRun ? badge("plain", "Dry run") : ""}
      <small class="grow">${source.name}${source.kind === "GitRepository" ? ` · ${source.branch}` : ""} ${commitOf(state.lastAttemptedRevision)}</small>
      ${actions.map(([id, action]) => actionButton({ deployment: name, name: id, action, subject }))}
    </div>
    ${ownFault && state.ready ? notices(tone, [state.ready]) : ""}
    ${targets.length > 0 ? matrix(targets) : html`<p><small>No target has been found yet.</small></p>`}
  </section>`;
}

export function fleetPage(fleet: Surveyed[], runs: RunRow[]): Html {
  const targets = fleet.flatMap((each) => each.targets);
  const byTone = groupBy(targets, ({ state }) => toneOf(state));
  const body = html`<div class="bar">
      <h1>${plural(targets.length, "target")}</h1>
      ${TALLIES.map(([tone, text]) => (byTone.has(tone) ? badge(tone, `${byTone.get(tone)?.length} ${text}`) : ""))}
    </div>
    ${fleet.map(section)}
    <section class="card"><h2>Recent runs</h2><table class="list">
      ${runs.map(
        (run) => html`<tr>
          <td><a href="/runs/${run.id}">${run.title}</a></td><td>${runBadge(run)}</td><td>${timeOf(run.started_at)}</td>
        </tr>`,
      )}
    </table></section>`;
  const failing = byTone.get("bad")?.length;
  return page(failing ? `${failing} failing` : "Fleet", body, { live: true });
}
