import { locatedId, type Trace } from "@fairlead/model";
import { byUrgency, isEventful, timelineOf } from "@fairlead/report";
import { html } from "hono/html";
import { badge, type Html, notices, type Tone } from "./layout.ts";

const TONES: Record<Trace["state"], Tone> = { ready: "good", progressing: "busy", failed: "bad", deleted: "plain" };

function timeline(trace: Trace): Html {
  const { firstFailure, rows, summary, notes } = timelineOf(trace);
  const headline = firstFailure ? [{ message: `First failure: ${firstFailure.object}: ${firstFailure.text}` }] : [];
  const lines = rows.map(
    ({ time, object, text, failure }) =>
      html`<tr class="${failure ? "removed" : ""}"><td>${time}</td><td><code>${object}</code></td><td>${text}</td></tr>`,
  );
  return html`<div class="change">
    ${notices("bad", headline)}
    <details ${firstFailure ? "open" : ""}>
      <summary>${badge(TONES[trace.state], trace.state)} <code>${locatedId(trace)}</code> <small>${summary}</small></summary>
      <table class="list">${lines}</table>
      ${notes.map((note) => html`<p><small>${note}</small></p>`)}
    </details>
  </div>`;
}

/** Nothing where no controller acted. */
export function timelineCard(traces: Trace[] = []): Html {
  const shown = byUrgency(traces.filter(isEventful));
  return shown.length > 0 ? html`<section class="card"><h2>Timeline</h2>${shown.map(timeline)}</section>` : html``;
}
