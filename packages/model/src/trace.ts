import type { ObjectRef } from "./id.ts";
import type { Problem } from "./problem.ts";

/** An object that is only predicted has no `uid`, and a `*` for the part of its name that a controller picks. */
export interface ObjectReference extends ObjectRef {
  uid?: string;
}

export interface ObjectTreeNode {
  primary: ObjectReference;
  secondaries?: ObjectTreeNode[];
  /** How many more secondaries it has. */
  omitted?: number;
}

/** A description before it is put in a language. */
export interface Phrase {
  id: string;
  values?: string[];
}

export interface ObjectChange {
  objectReference: ObjectReference;
  changeType: "Creation" | "Update" | "Deletion" | "Event";
  eventAttributes?: { name: string; type: string; reason: string };
  /** The `resourceVersion`. In a prediction, the place in the list. */
  revision: number;
  /** When Fairlead saw it. */
  timestamp?: string;
  description: string;
  localDescription?: string;
  phrase: Phrase;
  /** A warning Event, a container that cannot run, or an object that has failed. */
  failure?: true;
}

export interface ObjectSummary {
  objectType: { apiVersion: string; kind: string };
  /** At the end. */
  total: number;
  changeSummary?: { added?: number; updated?: number; deleted?: number };
}

/** What happens to one root object and all that it owns. A tree is null while its root does not exist. */
export interface Cycle {
  initialObjectTree: ObjectTreeNode | null;
  objectTree: ObjectTreeNode | null;
  changes: ObjectChange[];
  /** How many changes are left out. The summary counts them. */
  omitted?: number;
  summary: { objectSummaries: ObjectSummary[] };
}

export interface Prediction extends Cycle {
  /** As `replaces 6 Pods, 2 at a time`. Empty if the controllers do nothing that is worth a line. */
  description: string;
  /** What it cannot tell. */
  unpredicted?: string;
}

export interface DryRunResult {
  phase: "Succeed" | "Failed";
  reason?: string;
  message?: string;
  desiredSpecRevision: string;
  observedTargetGeneration: number;
  specDiff: string;
  plan: Prediction;
}

export interface Trace extends Cycle {
  /** The root object's. */
  id: string;
  context?: string;
  /** How the root stood when the trace ended. */
  state: "ready" | "progressing" | "failed" | "deleted";
  message?: string;
  /** What could not be recorded, and why. */
  lacks?: string[];
  dryRunResult?: DryRunResult;
}

/** Records what the cluster does during a release. */
export interface Recording {
  /** Ends it at once, with what has been seen. Not yet masked, and not yet bounded. */
  finish(outcome: { done: ReadonlySet<object>; errors: Problem[] }): Trace[];
}

/** A blob of this name is written once, and is dropped with its release. */
export function traceBlob(revision: number): string {
  return `trace-${revision}`;
}

export function isTraceBlob(name: string): boolean {
  return /^trace-\d+$/.test(name);
}

const LOCALES = { en: /^en(?:[-_]|$)/i, "zh-CN": /^zh(?:[-_](?:CN|SG|Hans(?:[-_]\w+)?))?$/i };
export type Locale = keyof typeof LOCALES;

/** Undefined for a language that the catalogue lacks. */
export function localeOf(tag: string): Locale | undefined {
  return (Object.keys(LOCALES) as Locale[]).find((locale) => LOCALES[locale].test(tag));
}

/** `{0}` is the first of a phrase's values. What the cluster itself says is quoted, not translated. */
const CATALOGUE = {
  created: { en: "Created", "zh-CN": "已创建" },
  updated: { en: "Updated", "zh-CN": "已更新" },
  deleted: { en: "Deleted", "zh-CN": "已删除" },
  terminating: { en: "Marked for deletion", "zh-CN": "已标记为删除" },
  specChanged: { en: "Spec changed, to generation {0}", "zh-CN": "规格已变更为第 {0} 代" },
  observed: { en: "Its controller has seen generation {0}", "zh-CN": "控制器已处理第 {0} 代" },
  scaled: { en: "Scaled from {0} to {1}", "zh-CN": "副本数从 {0} 调整为 {1}" },
  scheduled: { en: "Scheduled on the node {0}", "zh-CN": "已调度到节点 {0}" },
  phase: { en: "Now {0}", "zh-CN": "进入 {0} 阶段" },
  ready: { en: "Ready", "zh-CN": "已就绪" },
  unready: { en: "No longer ready", "zh-CN": "不再就绪" },
  pods: { en: "{0} of {1} Pods are ready", "zh-CN": "{1} 个 Pod 中有 {0} 个已就绪" },
  condition: { en: "Condition {0} is {1}", "zh-CN": "状况 {0} 变为 {1}" },
  trouble: { en: "Cannot run: {0}", "zh-CN": "无法运行：{0}" },
  failed: { en: "Failed: {0}", "zh-CN": "已失败：{0}" },
  event: { en: "{0}: {1}", "zh-CN": "事件 {0}：{1}" },
  warning: { en: "Warning {0}: {1}", "zh-CN": "警告 {0}：{1}" },
  withheld: {
    en: "Warning {0}. Its text is withheld: the Pod's Secrets were not read, so it cannot be masked",
    "zh-CN": "警告 {0}。未能读取该 Pod 的 Secret，无法脱敏，因此不显示其内容",
  },
  willCreate: { en: "Will be created", "zh-CN": "将被创建" },
  willUpdate: { en: "Will be updated", "zh-CN": "将被更新" },
  willDelete: { en: "Will be deleted", "zh-CN": "将被删除" },
} satisfies Record<string, Record<Locale, string>>;

export type PhraseId = keyof typeof CATALOGUE;

/** Undefined for a phrase that a newer Fairlead stored. */
export function describePhrase({ id, values = [] }: Phrase, locale: Locale = "en"): string | undefined {
  return CATALOGUE[id as PhraseId]?.[locale].replace(/\{(\d)\}/g, (_, index: string) => values[Number(index)] ?? "");
}

export function phrased(id: PhraseId, ...values: unknown[]): Pick<ObjectChange, "description" | "phrase"> {
  const phrase = { id, ...(values.length > 0 && { values: values.map(String) }) };
  return { description: describePhrase(phrase) as string, phrase };
}
