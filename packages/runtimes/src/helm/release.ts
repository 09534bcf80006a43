import type { KubeObject } from "@fairlead/kube";
import {
  groupBy,
  HELM_LABELS,
  type HelmRecord,
  type HelmRelease,
  type HelmReleaseResult,
  identityOf,
  type JsonObject,
  once,
  type Step,
} from "@fairlead/model";
import type { Item } from "../kubernetes/item.ts";
import type { Survey } from "../kubernetes/plan/survey.ts";
import { isHelmHook } from "./marks.ts";
import type { Helm } from "./program.ts";
import { type History, type Manifest, Storage } from "./storage.ts";

/** How Helm writes an object that exists. */
export type Method = "server-side" | "client-side" | "replace";

/** A `helmRelease` step and what Helm has stored of it. Each thing is read at most once, and only if asked for. */
export class Release {
  readonly step: Step;
  readonly config: HelmRelease;
  readonly storage: Storage;
  readonly survey: Survey;
  readonly helm: Helm;

  constructor(step: Step, survey: Survey, helm: Helm) {
    this.step = step;
    this.config = step.helmRelease as HelmRelease;
    this.storage = new Storage(this.config, survey);
    this.survey = survey;
    this.helm = helm;
  }

  readonly history: () => Promise<History> = once(() => this.storage.history(this.survey.input.signal));

  readonly deployed: () => Promise<HelmRecord | undefined> = once(async () => {
    const { base } = await this.history();
    return base && this.storage.read(base);
  });

  /** That of the deployed revision. */
  readonly manifest: () => Promise<Manifest> = once(async () =>
    this.storage.manifestOf((await this.deployed())?.manifest),
  );

  /** As Helm 4 does by default, a release keeps the method that it was installed with. */
  async method(): Promise<Method> {
    if (this.config.options.forceUpdate) return "replace";
    const [major, deployed] = await Promise.all([this.helm.major(), this.deployed()]);
    return major > 3 && (!deployed || deployed.apply_method === "ssa") ? "server-side" : "client-side";
  }

  #resourceNames(): Record<string, string[]> {
    const { spec, withheld = [] } = this.survey.input;
    const objects = [...spec.resources, ...withheld]
      .flatMap(({ step, attributes }) => (step === this.step.name ? (attributes as KubeObject) : []))
      .filter((object) => !isHelmHook(object));
    const nameOf = ({ metadata: { namespace, name } }: KubeObject): string =>
      namespace ? `${namespace}/${name}` : name;
    const groups = groupBy(objects, ({ kind, apiVersion }) => `${kind}/${apiVersion}`);
    return Object.fromEntries(Array.from(groups, ([type, own]) => [type, own.map(nameOf).sort()]));
  }

  async describe({ latest }: History): Promise<HelmReleaseResult> {
    const result = { step: this.step.name, resourceNames: this.#resourceNames() };
    if (!latest) return result;
    const { name, namespace, chart, inputs } = this.config;
    const isOfThisChart = latest.byFairlead && latest.labels[HELM_LABELS.inputs] === inputs;
    const metadata = isOfThisChart ? chart.metadata : (await this.storage.read(latest)).chart?.metadata;
    const { name: chartName = "", version = "", appVersion } = metadata ?? {};
    const status = {
      name,
      namespace,
      chart: chartName,
      version,
      appVersion,
      revision: latest.number,
      status: latest.status,
    };
    return { ...result, status };
  }

  /** The object as the deployed revision has it, if it does. */
  async listed(item: Item): Promise<JsonObject[]> {
    const entry = (await this.manifest()).get(identityOf(item.id));
    return entry ? [entry.object] : [];
  }

  /** Whether the step's last run failed or was killed, and so may have written what no deployed revision lists. */
  get isUnfinished(): boolean {
    return this.survey.input.ledger.steps[this.step.name]?.attempt !== undefined;
  }

  /** All that the object may last have been given, by Helm or by a step of another kind. */
  async lastSent(item: Item): Promise<JsonObject[]> {
    const listed = await this.listed(item);
    if ((listed.length > 0 && !this.isUnfinished) || !this.survey.recordOf(item)) return listed;
    const past = (await this.survey.past()).get(identityOf(item.id)) ?? [];
    return [...listed, ...past.map(({ attributes }) => attributes)];
  }
}
