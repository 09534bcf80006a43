import type { Change } from "@fairlead/model";
import { describePrediction, labelsOf } from "@fairlead/report";
import { html } from "hono/html";
import { badge, type Html, type Tone } from "./layout.ts";

const TONES: Record<Change["action"], Tone> = {
  create: "good",
  update: "busy",
  replace: "bad",
  delete: "bad",
  orphan: "warn",
  hook: "plain",
};
const LINES: Record<string, string> = { "+": "added", "-": "removed", "@": "hunk" };

function diffOf(diff: string): Html {
  const lines = diff.trimEnd().split("\n");
  return html`<pre class="diff">${lines.map((line) => html`<span class="${LINES[line.charAt(0)] ?? ""}">${line}\n</span>`)}</pre>`;
}

function change(shown: Change): Html {
  const predicted = describePrediction(shown);
  return html`<div class="change">
    <p>${badge(TONES[shown.action], shown.action)} <code>${shown.id}</code></p>
    ${labelsOf(shown).map(({ label, text }) => html`<p><small>${label}: ${text}</small></p>`)}
    ${predicted ? html`<p><small>sets off: ${predicted}</small></p>` : ""}
    ${shown.diff ? diffOf(shown.diff) : ""}
  </div>`;
}

/** Nothing where there are none. Deletions come first. */
export function changesCard(title: string, changes: Change[] = []): Html {
  if (changes.length === 0) return html``;
  const rank = ({ action }: Change): number => Number(TONES[action] !== "bad");
  const ordered = changes.toSorted((one, other) => rank(one) - rank(other));
  return html`<section class="card"><h2>${title}</h2>${ordered.map(change)}</section>`;
}

export function logCard(title: string, lines: string[] = []): Html {
  if (lines.length === 0) return html``;
  return html`<section class="card"><h2>${title}</h2><pre>${lines.join("\n")}</pre></section>`;
}
