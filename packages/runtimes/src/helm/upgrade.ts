import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { KubeObject } from "@fairlead/kube";
import { type ApplyContext, HELM_LABELS, withTemporaryFolder } from "@fairlead/model";
import { tierOf } from "../kubernetes/kinds.ts";
import { keyOf } from "./marks.ts";
import type { ReleasePlan } from "./plan-step.ts";
import { timeoutFlag } from "./program.ts";
import type { Method } from "./release.ts";
import { manifestText } from "./storage.ts";

const PLUGIN = "fairlead-plan";

export interface Upgrade {
  plan: ReleasePlan;
  /** The release's ordinary objects, as they are to be sent. */
  bodies: KubeObject[];
  atomic: boolean;
  wait: boolean;
}

function put(folder: string, name: string, content: string | Buffer): void {
  const path = join(folder, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
}

/** Helm 4 sends its hooks through the post-renderer too. */
function plannedText({ plan, bodies }: Upgrade, major: number): string {
  const planned = plan.hooks.map(({ object }) => object);
  const keys = new Set(planned.map(keyOf));
  const hooks = [...planned, ...plan.release.config.hooks.filter((hook) => !keys.has(keyOf(hook as KubeObject)))];
  const objects = [...bodies.toSorted((one, other) => tierOf(one) - tierOf(other)), ...(major > 3 ? hooks : [])];
  // Helm takes an empty answer for a failure.
  return manifestText(objects) || "# no objects\n";
}

/** Whatever Helm renders, its post-renderer answers with the planned objects, from a pipe that it inherits. */
function postRendererFlags(major: number, folder: string): string[] {
  const args = ["--post-renderer-args=-c", "--post-renderer-args=exec cat <&3"];
  if (major === 3) return ["--post-renderer=sh", ...args];
  const runtime = { runtime: "subprocess", runtimeConfig: { platformCommand: [{ command: "sh" }] } };
  const plugin = { apiVersion: "v1", type: "postrenderer/v1", name: PLUGIN, version: "1.0.0", ...runtime };
  put(folder, `plugins/${PLUGIN}/plugin.yaml`, JSON.stringify(plugin));
  return [`--post-renderer=${PLUGIN}`, ...args];
}

function flagsOf(flags: Record<string, unknown>): string[] {
  const given = Object.entries(flags).filter(([, value]) => value !== undefined && value !== false);
  return given.map(([name, value]) => (value === true ? `--${name}` : `--${name}=${value}`));
}

function methodFlags(method: Method, major: number): Record<string, unknown> {
  if (major === 3) return { force: method === "replace" };
  const onServer = method === "server-side";
  return { "force-replace": method === "replace", "server-side": String(onServer), "force-conflicts": onServer };
}

async function optionFlags({ plan, atomic, wait }: Upgrade, major: number, context: ApplyContext): Promise<string[]> {
  const { release, run } = plan;
  const { config, survey } = release;
  const { options } = config;
  const [{ base, latest, next }, method] = await Promise.all([release.history(), release.method()]);
  // Helm would fetch and parse the cluster's schemas, only to learn that the server checks what our dry-runs sent.
  const isValidated = method === "server-side" && plan.outcomes.every(({ change }) => !change?.unchecked);
  const labels = {
    [HELM_LABELS.revision]: next,
    [HELM_LABELS.owner]: survey.owner,
    [HELM_LABELS.inputs]: config.inputs,
    [HELM_LABELS.renderedAs]: config.renderedAs ?? "any",
    [HELM_LABELS.digest]: run?.digest,
  };
  const flags: Record<string, unknown> = {
    labels: Object.entries(labels).map((label) => label.join("=")),
    "take-ownership": true,
    "hide-notes": true,
    "no-hooks": !run?.withHooks,
    description: options.description,
    "disable-openapi-validation": options.disableOpenapiValidation || isValidated,
    "render-subchart-notes": options.renderSubchartNotes,
    wait: wait || atomic,
    "wait-for-jobs": (wait || atomic) && options.waitForJobs,
    [major === 3 ? "atomic" : "rollback-on-failure"]: atomic,
    ...methodFlags(method, major),
    ...(base
      ? {
          // Values that are to be reused are among those that it is given.
          "reset-values": true,
          "cleanup-on-fail": options.cleanupOnFail,
          "recreate-pods": options.recreatePods,
          "history-max": options.maxHistory,
        }
      : { "skip-crds": true, replace: latest !== undefined }),
  };
  return [...flagsOf(flags), timeoutFlag(options.timeout, context)];
}

/** Runs `helm install` or `helm upgrade` on the stored chart and values. */
export async function runUpgrade(upgrade: Upgrade, context: ApplyContext): Promise<void> {
  const { config, helm, history } = upgrade.plan.release;
  const [major, { base }] = await Promise.all([helm.major(), history()]);
  await withTemporaryFolder(async (folder) => {
    const chart = join(folder, "chart");
    for (const [name, content] of Object.entries(config.chart.files)) put(chart, name, Buffer.from(content, "base64"));
    const args = [
      base ? "upgrade" : "install",
      "--values=-",
      ...postRendererFlags(major, folder),
      ...(await optionFlags(upgrade, major, context)),
      ...["--", config.name, join(chart, config.chart.entry)],
    ];
    await helm.write(args, config, context, {
      env: { HELM_PLUGINS: join(folder, "plugins") },
      input: config.values,
      tether: { input: plannedText(upgrade, major) },
    });
  });
}

/** What `atomic` has Helm do after a failure: a rollback to the deployed revision, or with none an uninstall. */
export async function runUndo({ release, run }: ReleasePlan, context: ApplyContext): Promise<void> {
  const { config, helm } = release;
  const { waitForJobs, timeout } = config.options;
  const [major, { base }, method] = await Promise.all([helm.major(), release.history(), release.method()]);
  const flags = flagsOf({
    "no-hooks": !run?.withHooks,
    wait: true,
    ...(base && { "wait-for-jobs": waitForJobs, "history-max": 0, ...methodFlags(method, major) }),
  });
  const [verb, ...revision] = base ? ["rollback", String(base.number)] : ["uninstall"];
  await helm.write(
    [verb as string, ...flags, timeoutFlag(timeout, context), "--", config.name, ...revision],
    config,
    context,
  );
}
