import type { KubeObject } from "@fairlead/kube";
import {
  groupBy,
  groupKind,
  identityOf,
  type PlannedChange,
  problemsOf,
  type Recording,
  type Trace,
} from "@fairlead/model";
import { hasCanary } from "../canary/index.ts";
import { canaryName } from "../canary/routes.ts";
import { builtInHealth, type Health, hasRule, progressing, READY, runsPods } from "../health/rules.ts";
import { refOf } from "../item.ts";
import { OWNER_LABEL } from "../labels.ts";
import type { Removal } from "../plan/removals.ts";
import type { StepPlan } from "../plan/steps.ts";
import type { Survey } from "../plan/survey.ts";
import { childTypesOf, EVENTS, type Source, sourcesOf } from "./children.ts";
import { Cycles, compileEnding, creationCycle } from "./cycles.ts";
import { identify, Recorder, revisionOf } from "./recorder.ts";

/** Each costs a few watches. */
const MAX_WATCHED_NAMESPACES = 20;

/** An object that the release writes, or waits for again. */
interface Root {
  id: string;
  object: KubeObject;
  change?: PlannedChange;
  live?: KubeObject;
  waits: boolean;
}

function rootsOf(steps: StepPlan[], removals: Removal[], { input }: Survey, wait: boolean): Root[] {
  const written = steps.flatMap(({ outcomes, hookRuns, resumed }) => [
    ...hookRuns.flatMap(({ hooks }) => hooks),
    ...outcomes.filter(({ item, change }) => change || (resumed && runsPods(item.object))),
  ]);
  const roots = [
    ...written.map(({ item: { id, object, step }, ...rest }) => ({
      ...rest,
      id,
      object,
      waits: wait && !step.options.noWait,
    })),
    ...removals
      .filter(({ change }) => change?.action === "delete")
      .map(({ record, live, change }) => ({
        id: record.id,
        object: live,
        live,
        change,
        waits: wait && !input.spec.options?.noWait,
      })),
  ];
  return [...new Map(roots.map((root) => [root.id, root])).values()];
}

/** Nothing acts on the others, so the answer to their write is their whole story. */
function hasController({ object }: Root): boolean {
  return hasRule(object) || childTypesOf(object).length > 0;
}

/** Its labels are the app's, so the app's watches see it too. */
function canaryOf({ object }: Root): string | undefined {
  if (!hasCanary(object)) return undefined;
  return identify({ ...object, metadata: { ...object.metadata, name: canaryName(object.metadata.name) } });
}

/** Watches beside a release. Nothing waits for it, and what it fails to read is a gap in the trace. */
export class ReleaseRecording implements Recording {
  readonly #survey: Survey;
  readonly #recorder: Recorder;
  readonly #roots: Root[];
  readonly #watched = new Set<string>();
  /** The revision of each root's first write, by identity. */
  readonly #writes = new Map<string, number>();
  /** New, unwatched objects that were seen only once. They are most of a first release, and skip the recorder. */
  readonly #creations = new Map<string, { object: KubeObject; time: number }>();
  readonly #existing = new Set<string>();
  #badExpression?: string;
  #finished = false;

  constructor(survey: Survey, steps: StepPlan[], removals: Removal[], wait: boolean) {
    this.#survey = survey;
    this.#recorder = new Recorder(survey.cluster, survey.input.masker);
    this.#roots = rootsOf(steps, removals, survey, wait);
  }

  async start(): Promise<void> {
    const controlled = this.#roots.filter((root) => root.waits && hasController(root));
    const namespaces = [...groupBy(controlled, ({ object }) => object.metadata.namespace)];
    for (const [namespace, roots] of namespaces.slice(0, MAX_WATCHED_NAMESPACES)) this.#watch(namespace, roots);
    // Without a change, the plan may have read only an object's metadata.
    for (const { id, live, change } of this.#roots) {
      if (live) this.#existing.add(identityOf(id));
      if (live && change) this.#recorder.see(live, "found");
    }

    const { stateEvaluationExpression } = this.#survey.input.target.options.trace ?? {};
    if (!stateEvaluationExpression || this.#watched.size === 0) return;
    try {
      const holds = await compileEnding(stateEvaluationExpression.celExpression.expression);
      this.#recorder.ends = (object) => this.#watched.has(identify(object)) && holds(object);
    } catch (error) {
      this.#badExpression = `stateEvaluationExpression was not used. ${problemsOf(error)[0]?.message}`;
    }
  }

  saw(object: KubeObject, written: boolean): void {
    const identity = identify(object);
    if (written && !this.#writes.has(identity)) {
      this.#writes.set(identity, revisionOf(object));
      if (!this.#existing.has(identity) && !this.#watched.has(identity))
        return void this.#creations.set(identity, { object, time: Date.now() });
    }
    const creation = this.#creations.get(identity);
    if (creation) this.#recorder.see(creation.object, undefined, creation.time);
    this.#creations.delete(identity);
    this.#recorder.see(object);
  }

  finish({ done, errors }: Parameters<Recording["finish"]>[0]): Trace[] {
    const recorder = this.#recorder;
    this.#finished = true;
    recorder.close();
    for (const { change, live } of this.#roots) {
      if (live && change?.action === "delete" && done.has(change)) recorder.see(live, "gone");
      // A replacement that no watch saw.
      if (live && change?.action === "replace" && this.#writes.has(identify(live))) this.#buryBefore(live);
    }
    const cycles = new Cycles(recorder);
    const failures = new Map(errors.map(({ id = "", message }) => [identityOf(id), message.split("\n", 1)[0]]));
    return this.#roots.flatMap((root): Trace[] => {
      const identity = identityOf(root.id);
      const failure = failures.get(identity);
      const creation = this.#creations.get(identity);
      const lives = creation ? [] : cycles.livesOf(identity);
      // Helm makes its own writes, which only a watch sees.
      const from =
        this.#writes.get(identity) ?? lives.flatMap(({ versions }) => versions).find(({ found }) => !found)?.revision;
      if (root.change && from === undefined && !failure) return [];
      const life = lives.at(-1);
      const to = life?.versions.find(({ ends, revision }) => ends && revision >= (from ?? Infinity))?.revision;
      const cycle = creation
        ? creationCycle(creation.object, creation.time)
        : cycles.of(identity, { from, to }, canaryOf(root));
      const lacks = this.#lacksOf(root);
      const state: Pick<Trace, "state" | "message"> = failure
        ? { state: "failed", message: failure }
        : root.change?.action === "delete"
          ? { state: "deleted" }
          : this.#healthOf(root, (creation ?? life)?.object, to !== undefined, errors.length === 0);
      return [{ id: root.id, ...state, ...cycle, ...(lacks.length > 0 && { lacks }) }];
    });
  }

  #buryBefore(old: KubeObject): void {
    const revision = (this.#writes.get(identify(old)) ?? 0) - 1;
    this.#recorder.see({ ...old, metadata: { ...old.metadata, resourceVersion: String(revision) } }, "gone");
  }

  #healthOf({ id, waits, change }: Root, latest: KubeObject | undefined, ended: boolean, succeeded: boolean): Health {
    if (this.#recorder.ends && this.#watched.has(identityOf(id)))
      return ended ? READY : progressing("the stateEvaluationExpression did not hold before the release ended");
    if (waits && succeeded && (!change || this.#writes.has(identityOf(id)))) return READY;
    return latest ? builtInHealth(latest) : progressing("it was not seen");
  }

  #lacksOf(root: Root): string[] {
    if (!hasController(root)) return [];
    if (!root.waits) return ["the release did not wait, so only its own writes are recorded"];
    const identity = identityOf(root.id);
    if (!this.#watched.has(identity)) return [`only ${MAX_WATCHED_NAMESPACES} namespaces are watched in one release`];
    return [...this.#recorder.gapsOf(identity), ...(this.#badExpression ? [this.#badExpression] : [])];
  }

  #watch(namespace: string | undefined, roots: Root[]): void {
    const objects = roots.map(({ object }) => object);
    for (const object of objects) this.#watched.add(identify(object));
    // A replacement may select other Pods than the object that it replaces.
    const replaced = roots.flatMap(({ change, live }) => (change?.action === "replace" && live) || []);
    const events: Source[] = namespace ? [{ type: EVENTS, namespace, roots: objects }] : [];
    for (const source of [...sourcesOf([...objects, ...replaced]), ...events]) void this.#recorder.watch(source);

    const labelSelector = `${OWNER_LABEL}=${this.#survey.owner}`;
    for (const alike of groupBy(objects, groupKind).values()) {
      // A kind that this release defines is seen through its writes and waits alone.
      this.#survey.addressOf(refOf(alike[0] as KubeObject)).then(
        (address) => {
          if (address && !this.#finished)
            void this.#recorder.watch({ type: address.type, namespace, labelSelector, roots: alike });
        },
        () => {},
      );
    }
  }
}
