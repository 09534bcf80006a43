import { formatTarget } from "@fairlead/model";
import { html } from "hono/html";
import { type Action, TARGET_ACTIONS } from "../actions.ts";
import type { Entry, Headline } from "../database/history.ts";
import type { TargetRow } from "../status.ts";
import { changesCard, logCard } from "./changes.ts";
import { actionButton, commitOf, type Html, notices, page, pathOf, timeOf } from "./layout.ts";
import { entryTable } from "./release-page.ts";
import { badgesOf, standingOf } from "./standing.ts";

const VANISHED = "The source no longer has this target. Its resources stay until it is destroyed.";

/** Every action of a target, but the one that a release's page offers. */
function buttons(row: TargetRow): Html[] {
  const { deployment, project, target, state } = row;
  const next = state.vanished ? "/" : pathOf("/targets", row);
  const fields = { project, target, key: state.awaiting?.key, next };
  return Object.entries<Action<TargetRow>>(TARGET_ACTIONS)
    .filter(([name]) => name !== "rollback")
    .map(([name, action]) => actionButton({ deployment, name, action, subject: row, fields }));
}

export function targetPage(row: TargetRow, releases: Headline[], waiting: Entry | undefined): Html {
  const { ready, healthy, vanished, commit, revision, drift, progress, lastValidateResult: validated } = row.state;
  const faults = vanished ? [] : [ready, healthy].flatMap((found) => (found?.status === "False" ? found : []));
  const body = html`<div class="bar">
      <h1>${formatTarget(row)}</h1>
      ${badgesOf(row.state)}
      <small class="grow">${commitOf(commit)} ${revision ? `revision ${revision}` : ""}
        ${validated ? html`· checked ${timeOf(validated.time)}` : ""}</small>
      ${buttons(row)}
    </div>
    ${vanished ? notices("warn", [{ message: VANISHED }]) : ""}
    ${faults.map((fault) => notices(standingOf(fault)[0], [fault]))}
    ${logCard("Progress", progress)}
    ${changesCard(`What approving ${waiting?.commit?.slice(0, 7)} does`, waiting?.result.notApplied)}
    ${changesCard("Drift, as a re-run would undo it", drift)}
    ${entryTable("Releases", releases, (entry) => `Revision ${entry.release}`)}`;
  return page(formatTarget(row), body, { live: true });
}
