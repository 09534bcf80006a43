import type { KubeObject } from "@fairlead/kube";
import { type Cycle, compileCel, groupBy, type ObjectChange, phrased } from "@fairlead/model";
import { isStale } from "../health/rules.ts";
import { describeCreation, describeUpdate, type Words } from "./facts.ts";
import { identify, type Life, type Recorder, revisionOf, type SeenEvent, type Version } from "./recorder.ts";
import { compareMoments, Forest, type Moment, referenceOf, uidOf } from "./tree.ts";

/** A `stateEvaluationExpression`. It does not hold while a field that it reads is missing, or the status is stale. */
export async function compileEnding(expression: string): Promise<(object: KubeObject) => boolean> {
  const evaluate = await compileCel(expression);
  return (object) => {
    try {
      return !isStale(object) && evaluate({ object }) === true;
    } catch {
      return false;
    }
  };
}

/** The revisions of one cycle. */
export interface Span {
  /** Of the write that began it. Absent if the recording began it. */
  from?: number;
  to?: number;
}

function changeAt(
  object: KubeObject,
  { revision, time }: Pick<Version, "revision" | "time">,
  changeType: ObjectChange["changeType"],
  words: Words,
): ObjectChange {
  const timestamp = new Date(time).toISOString();
  return { objectReference: referenceOf(object), changeType, revision, timestamp, ...words };
}

/** An object that is still terminating when the cycle ends counts as deleted from when it was marked. */
function versionChanges(object: KubeObject, versions: Version[], existed: boolean): ObjectChange[] {
  const deletion = versions.find(({ gone }) => gone) ?? versions.find(({ facts }) => facts.terminating);
  const told = deletion ? versions.slice(0, versions.indexOf(deletion) + 1) : versions;
  return told.flatMap((version, index) => {
    const previous = told[index - 1];
    if (!previous && existed) return [];
    if (version === deletion)
      return changeAt(object, version, "Deletion", phrased(version.gone ? "deleted" : "terminating"));
    return previous
      ? changeAt(object, version, "Update", describeUpdate(previous.facts, version.facts))
      : changeAt(object, version, "Creation", describeCreation(version.facts));
  });
}

/** Of an object of which nothing was seen but the answer to its creation. */
export function creationCycle(object: KubeObject, time: number): Cycle {
  const change = changeAt(object, { revision: revisionOf(object), time }, "Creation", phrased("created"));
  const objectType = { apiVersion: object.apiVersion, kind: object.kind };
  return {
    initialObjectTree: null,
    objectTree: { primary: change.objectReference },
    summary: { objectSummaries: [{ objectType, total: 1, changeSummary: { added: 1 } }] },
    changes: [change],
  };
}

/** Cuts a finished recording into one cycle for each root. */
export class Cycles {
  readonly #recorder: Recorder;
  readonly #forest: Forest;
  readonly #byIdentity: Map<string, KubeObject[]>;

  constructor(recorder: Recorder) {
    const objects = [...recorder.lives.values()].flatMap(({ object }) => object ?? []);
    this.#recorder = recorder;
    this.#forest = new Forest(objects);
    this.#byIdentity = groupBy(objects, identify);
  }

  /** Each object that had this identity, oldest first: a replacement or a hook's rerun makes a second. */
  livesOf(identity: string): Life[] {
    const first = ({ versions }: Life): number => versions[0]?.revision ?? 0;
    const lives = (this.#byIdentity.get(identity) ?? []).map((object) => this.#lifeOf(object));
    return lives.sort((one, other) => first(one) - first(other));
  }

  /** `companion` is the identity of an object that the root does not own, but whose changes are part of its story. */
  of(identity: string, { from = Infinity, to = Infinity }: Span, companion?: string): Cycle {
    const roots = this.livesOf(identity).map(({ object }) => object as KubeObject);
    const [before, after]: [Moment, Moment] = [{ members: [] }, { members: [] }];
    const changes: ObjectChange[] = [];
    let omitted = 0;
    for (const object of this.#forest.family(...roots, ...(this.#byIdentity.get(companion ?? "") ?? []))) {
      const life = this.#lifeOf(object);
      const versions = life.versions.filter(({ revision }) => revision <= to);
      const [first, last] = [versions[0], versions.at(-1)];
      if (!first || !last) continue;
      // The first list races the first write, and may already hold what that set off.
      const isOld = Date.parse(object.metadata.creationTimestamp ?? "") < this.#recorder.startedAt;
      const existed = first.found === true && (isOld || first.revision < from);
      if (existed && first.facts.terminating) continue;
      for (const moment of [existed && before, !last.gone && !last.facts.terminating && after]) {
        if (moment) moment.members.push(object);
        if (moment && roots.includes(object)) moment.root = object;
      }
      const events = life.events.filter(({ revision }) => revision <= to);
      changes.push(...versionChanges(object, versions, existed), ...events.map((event) => this.#event(object, event)));
      omitted += life.dropped;
    }
    changes.sort((one, other) => one.revision - other.revision);
    const updates = changes.filter(({ changeType }) => changeType === "Update");
    const updated = new Set(updates.map(({ objectReference }) => objectReference.uid ?? ""));
    return { ...compareMoments(before, after, updated), changes, ...(omitted > 0 && { omitted }) };
  }

  #lifeOf(object: KubeObject): Life {
    return this.#recorder.lives.get(uidOf(object)) as Life;
  }

  #event(object: KubeObject, event: SeenEvent): ObjectChange {
    const { name, type, reason, message } = event;
    const warns = type === "Warning";
    const words = this.#recorder.mayQuote(event, object)
      ? phrased(warns ? "warning" : "event", reason, message)
      : phrased("withheld", reason);
    return {
      ...changeAt(object, event, "Event", words),
      eventAttributes: { name, type, reason },
      ...(warns && { failure: true }),
    };
  }
}
