import { html } from "hono/html";
import type { Condition, Reason, TargetState } from "../status.ts";
import { badge, type Html, type Tone } from "./layout.ts";

type Standing = [Tone, string];

const STANDINGS: Record<Reason, Standing> = {
  Progressing: ["busy", "Deploying"],
  ReconciliationSucceeded: ["good", "Ready"],
  ArtifactFailed: ["bad", "Source failed"],
  PrepareFailed: ["bad", "Not deployable"],
  DependencyNotReady: ["warn", "Waits for another"],
  AwaitingApproval: ["warn", "Needs approval"],
  OnHold: ["warn", "On hold"],
  DeployFailed: ["bad", "Deploy failed"],
  PruneFailed: ["bad", "Prune failed"],
  ValidateFailed: ["bad", "Unhealthy"],
};

export function standingOf(ready: Condition | undefined): Standing {
  return ready ? STANDINGS[ready.reason] : ["plain", "Pending"];
}

/** The most pressing first. */
function standingsOf({ vanished, progress, ready, healthy, drift }: TargetState): Standing[] {
  if (vanished) return [["warn", "Vanished"]];
  if (progress) return [STANDINGS.Progressing];
  const standings: Standing[] = ready?.status === "True" && healthy ? [] : [standingOf(ready)];
  if (healthy) standings.push(healthy.status === "True" ? ["good", "Healthy"] : STANDINGS.ValidateFailed);
  if (drift?.length) standings.push(["warn", "Drifted"]);
  return standings;
}

export function toneOf(state: TargetState): Tone {
  const tones = standingsOf(state).map(([tone]) => tone);
  return (["bad", "busy", "warn", "good"] as const).find((tone) => tones.includes(tone)) ?? "plain";
}

export function badgesOf(state: TargetState): Html {
  return html`${standingsOf(state).map((standing) => badge(...standing))}`;
}
