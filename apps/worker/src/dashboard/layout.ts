import type { Problem, TargetRef } from "@fairlead/model";
import { html } from "hono/html";
import type { Action } from "../actions.ts";

/** `html` escapes all that is put into it, unless that is `Html` itself. */
export type Html = ReturnType<typeof html>;
export type Tone = "good" | "bad" | "warn" | "busy" | "plain";
export type Place = TargetRef & { deployment: string };

/** A `live` page fetches itself again every few seconds. */
export function page(title: string, body: Html, { live = false, signedIn = true } = {}): Html {
  return html`<!doctype html>
<html lang="en">
<head>
  <meta charset="utf-8">
  <meta name="viewport" content="width=device-width, initial-scale=1">
  <title>${title} · Fairlead</title>
  <link rel="stylesheet" href="/style.css">
  <script src="/script.js" defer></script>
</head>
<body>
  <header>
    <a class="brand" href="/">Fairlead</a>
    <span id="stale" class="badge bad" role="alert" hidden>No answer from the worker. This page is out of date.</span>
    ${signedIn ? html`<form method="post" action="/logout"><button class="quiet">Sign out</button></form>` : ""}
  </header>
  <main data-live="${String(live)}">${body}</main>
</body>
</html>`;
}

export function failurePage(message: string): Html {
  return page("Error", html`<p class="notice bad" role="alert">${message}</p><p><a href="/">Back to the fleet</a></p>`);
}

export function badge(tone: Tone, text: string): Html {
  return html`<span class="badge ${tone}">${text}</span>`;
}

export function notices(tone: Tone, problems: Pick<Problem, "message">[]): Html {
  return html`${problems.map(({ message }) => html`<p class="notice ${tone}">${message}</p>`)}`;
}

export function commitOf(commit: string | undefined): Html {
  return html`${commit ? html`<code>${commit.slice(0, 7)}</code>` : ""}`;
}

export function timeOf(time: string | Date): Html {
  const iso = new Date(time).toISOString();
  return html`<time datetime="${iso}">${iso.slice(0, 19).replace("T", " ")} UTC</time>`;
}

export function pathOf(start: string, { deployment, project, target }: Place): string {
  return [start, ...[deployment, project, target].map(encodeURIComponent)].join("/");
}

interface Button<Subject> {
  deployment: string;
  name: string;
  action: Action<Subject>;
  subject: Subject;
  /** Sent with it. `next` is the page to go to afterwards. */
  fields?: Record<string, string | number | undefined>;
}

/** Nothing where the action does not apply. */
export function actionButton<Subject>({ deployment, name, action, subject, fields = {} }: Button<Subject>): Html {
  if (!action.applies(subject)) return html``;
  const given = Object.entries(fields).filter(([, value]) => value !== undefined);
  return html`<form method="post" action="/actions/${deployment}/${name}" data-question="${action.question ?? ""}">
    ${given.map(([field, value]) => html`<input type="hidden" name="${field}" value="${value}">`)}
    <button>${action.label}</button>
  </form>`;
}
