import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { KubeObject } from "@fairlead/kube";
import { type ApplyContext, HELM_LABELS, withTemporaryFolder } from "@fairlead/model";
import { tierOf } from "../kubernetes/kinds.ts";
import { keyOf } from "./marks.ts";
import type { ReleasePlan } from "./plan-step.ts";
import { timeoutFlag } from "./program.ts";
import { manifestText } from "./storage.ts";

const PLUGIN = "fairlead-plan";

export interface Upgrade {
  plan: ReleasePlan;
  /** The release's ordinary objects, as they are to be sent. */
  bodies: KubeObject[];
  atomic: boolean;
  wait: boolean;
}

function put(folder: string, name: string, content: string | Buffer): string {
  const path = join(folder, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  return path;
}

/** Whatever Helm renders, its post-renderer answers with the planned objects. Helm 4 sends its hooks through too. */
function postRendererFlags({ plan, bodies }: Upgrade, major: number, folder: string): string[] {
  const planned = plan.hooks.map(({ object }) => object);
  const keys = new Set(planned.map(keyOf));
  const hooks = [...planned, ...plan.release.config.hooks.filter((hook) => !keys.has(keyOf(hook as KubeObject)))];
  const objects = [...bodies.toSorted((one, other) => tierOf(one) - tierOf(other)), ...(major > 3 ? hooks : [])];
  // Helm takes an empty answer for a failure.
  const file = put(folder, "planned.yaml", manifestText(objects) || "# no objects\n");
  if (major === 3) return ["--post-renderer=cat", `--post-renderer-args=${file}`];
  const runtime = { runtime: "subprocess", runtimeConfig: { platformCommand: [{ command: "cat" }] } };
  const plugin = { apiVersion: "v1", type: "postrenderer/v1", name: PLUGIN, version: "1.0.0", ...runtime };
  put(folder, `plugins/${PLUGIN}/plugin.yaml`, JSON.stringify(plugin));
  return [`--post-renderer=${PLUGIN}`, `--post-renderer-args=${file}`];
}

async function optionFlags({ plan, atomic, wait }: Upgrade, major: number, context: ApplyContext): Promise<string[]> {
  const { release, run } = plan;
  const { config, survey } = release;
  const { options } = config;
  const [{ base, latest, next }, method] = await Promise.all([release.history(), release.method()]);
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
    "disable-openapi-validation": options.disableOpenapiValidation,
    "render-subchart-notes": options.renderSubchartNotes,
    wait: wait || atomic,
    "wait-for-jobs": (wait || atomic) && options.waitForJobs,
    ...(major === 3
      ? { atomic, force: method === "replace" }
      : {
          "rollback-on-failure": atomic,
          "force-replace": method === "replace",
          "server-side": String(method === "server-side"),
          "force-conflicts": method === "server-side",
        }),
    ...(base
      ? {
          // Values that are to be reused are among the files.
          "reset-values": true,
          "cleanup-on-fail": options.cleanupOnFail,
          "recreate-pods": options.recreatePods,
          "history-max": options.maxHistory,
        }
      : { "skip-crds": true, replace: latest !== undefined }),
  };
  const given = Object.entries(flags).filter(([, value]) => value !== undefined && value !== false);
  return [
    ...given.map(([name, value]) => (value === true ? `--${name}` : `--${name}=${value}`)),
    timeoutFlag(options.timeout, context),
  ];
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
      ...config.values.map((text, index) => `--values=${put(folder, `values-${index}.yaml`, text)}`),
      ...postRendererFlags(upgrade, major, folder),
      ...(await optionFlags(upgrade, major, context)),
      ...["--", config.name, join(chart, config.chart.entry)],
    ];
    await helm.write(args, config, context, { HELM_PLUGINS: join(folder, "plugins") });
  });
}
