import type { KubeObject } from "@fairlead/kube";
import {
  type Filling,
  fail,
  filledShape,
  fillingsOf,
  formatPath,
  type IndexPath,
  identityOf,
  isPodAnnotation,
  type Json,
  lineOf,
  locate,
  memo,
  mentionsReference,
  overlap,
  type Path,
  type Resource,
  salvagedFillings,
  stablePath,
  stringifyJson,
  tokensOf,
  valueAt,
  withLines,
  withLiveLines,
  withValue,
} from "@fairlead/model";
import type { Item } from "../item.ts";
import type { Survey } from "./survey.ts";

/** A generated value, or a generated line of a file. */
interface Part {
  resource: Resource;
  path: IndexPath;
  line?: { key: string; rank: number };
}

/** A part in one rendering. A part that was not generated then is its own shape. */
interface Version {
  shape: string;
  text: string;
}

/** What becomes of a part that was edited: it is made anew, or what was generated in one of these shapes is kept. */
type Edit = "renew" | string[];

const NUMBER = /^\d+$/;
const MAX_DIGITS = 19;

const editsByStep = new WeakMap<Survey, Map<string, Promise<Map<string, Edit>>>>();

export function isUnfinished({ step }: Item, survey: Survey): boolean {
  return survey.input.ledger.steps[step.name]?.attempt !== undefined;
}

function partsOf(resource: Resource): Part[] {
  return (resource.unstable ?? [])
    .filter((path) => resource.shapes?.[path.join()] !== undefined)
    .flatMap(
      (path) =>
        resource.generatedLines?.[path.join()]?.lines.map((line) => ({ resource, path, line })) ?? { resource, path },
    );
}

function keyOf({ resource, path, line }: Part): string {
  return stringifyJson([resource.id, path, line]);
}

function isEncoded({ resource, path }: Part): boolean {
  return resource.attributes.kind === "Secret" && path[0] === "data";
}

/** The part within `value`, decoded. */
function textIn(part: Part, value: Json | undefined): string | undefined {
  if (typeof value !== "string") return value === undefined ? undefined : stringifyJson(value);
  const text = isEncoded(part) ? Buffer.from(value, "base64").toString("latin1") : value;
  return part.line ? lineOf(text, part.line) : text;
}

function versionIn(rendering: Resource, part: Part): Version | undefined {
  const place = stablePath(part.resource.attributes, part.path);
  const own = rendering.unstable?.find(
    (path) => formatPath(stablePath(rendering.attributes, path)) === formatPath(place),
  );
  const text = textIn(part, valueAt(rendering.attributes, place));
  const shape = own && rendering.shapes?.[own.join()];
  if (text === undefined) return undefined;
  // A shape that stands for the whole chart has no lines.
  return { text, shape: textIn(part, shape) ?? textIn({ ...part, line: undefined }, shape) ?? text };
}

function fillingsIn({ shape, text }: Version): Filling[] | undefined {
  return fillingsOf(shape, text);
}

/** Whether only the text around the generated parts was edited. A stored shape lacks the values of references. */
function carriesOver(old: Version, now: Version): boolean {
  const fillings = mentionsReference(old.shape) ? undefined : fillingsIn(old);
  return Boolean(fillings && fillingsIn(now)?.length && filledShape(now.shape, fillings) !== undefined);
}

/** As a password and its hash do, or a certificate and its authority's. */
function shareSource(one: Version, other: Version): boolean {
  const derives = (from: Version, to: Version): boolean => {
    const { plain, derived } = tokensOf(from.shape);
    return tokensOf(to.shape).derived.some((token) => plain.includes(token) || derived.includes(token));
  };
  const texts = (fillingsIn(other) ?? []).map(([, text]) => text);
  return derives(one, other) || derives(other, one) || (fillingsIn(one) ?? []).some(([, text]) => texts.includes(text));
}

/** Any rendering since the last release that succeeded may be what is live, so an edit against one of them counts. */
async function findEdits(step: string, survey: Survey): Promise<Map<string, Edit>> {
  const past = await survey.past();
  const parts = survey.input.spec.resources.filter((resource) => resource.step === step).flatMap(partsOf);
  const versions = new Map(
    parts.flatMap((part) => [versionIn(part.resource, part) ?? []].flat().map((now) => [part, now] as const)),
  );
  const edits = new Map<string, Edit>();
  const renewed = new Set<Part>();
  for (const [part, now] of versions) {
    const earlier = (past.get(identityOf(part.resource.id)) ?? []).flatMap((old) => versionIn(old, part) ?? []);
    const others = earlier.filter(({ shape }) => shape !== now.shape);
    if (!others.every((old) => carriesOver(old, now))) renewed.add(part);
    else if (others.length > 0)
      edits.set(
        keyOf(part),
        others.map(({ shape }) => shape),
      );
    // What is adopted is kept if it fits. A shape that does not even fit its own rendering tells nothing.
    else if (earlier.length === 0 && fillingsIn(now)?.length) edits.set(keyOf(part), []);
  }
  // The set grows while it is walked.
  for (const part of renewed) {
    edits.set(keyOf(part), "renew");
    for (const [other, now] of versions) if (shareSource(versions.get(part) as Version, now)) renewed.add(other);
  }
  return edits;
}

function liveText(part: Part, live: KubeObject): string | undefined {
  return textIn(part, valueAt(live, stablePath(part.resource.attributes, part.path)));
}

/** The text around a generated part is authored, so a change to it by hand is undone as an edit would be made. */
function undoingOfDrift(part: Part, live: KubeObject): Edit | undefined {
  const [now, current] = [versionIn(part.resource, part), liveText(part, live)];
  if (!now || current === undefined || !fillingsIn(now)?.length) return undefined;
  return fillingsOf(now.shape, current) ? undefined : [now.shape];
}

/** A part is found by its length in `sample`, but a random number has any count of digits. */
function salvaged(shape: string, text: string, sample: Filling[]): Filling[] | undefined {
  const numbers = new Set(sample.flatMap(([tokens, filling]) => (NUMBER.test(filling) ? tokens : [])));
  const withDigits = (count: number): Filling[] =>
    sample.map(([tokens, filling]) => [tokens, numbers.has(tokens) ? "0".repeat(count) : filling]);
  return [sample, ...Array.from({ length: MAX_DIGITS }, (_, index) => withDigits(index + 1))]
    .map((lengths) => salvagedFillings(shape, text, lengths))
    .find((found) => found?.every(([tokens, filling]) => !numbers.has(tokens) || NUMBER.test(filling)));
}

/** The part's text once `edit` is made to what is live. Undefined if what was generated cannot be found there. */
function editedText(part: Part, edit: Edit, live: KubeObject): string | undefined {
  const now = versionIn(part.resource, part) as Version;
  const current = liveText(part, live);
  if (edit === "renew" || !current) return now.text;
  const shapes = [...edit, now.shape];
  const fillings =
    shapes.map((shape) => fillingsOf(shape, current)).find(Boolean) ??
    shapes.map((shape) => salvaged(shape, current, fillingsIn(now) ?? [])).find(Boolean);
  // What is adopted was never made in this shape.
  return (fillings && filledShape(now.shape, fillings)) ?? (edit.length === 0 ? now.text : undefined);
}

/** A fresh value would differ from every copy of the old one, such as the password that a database has. */
function refuseToGuess({ resource, path }: Part): never {
  const doubt = `${formatPath(path)} of ${resource.id} was changed by hand, so its generated part cannot be told.`;
  const remedy = "Undo that change, make it in git too, or remove the field to have it generated anew.";
  return fail("generated-drift", `${doubt} ${remedy}`, resource);
}

/**
 * The object with its generated lines as they are live, and with every edit to a generated value made. `kept` are the
 * values that are to stay as they are live. The fields of `left` may hold anything.
 */
export async function generatedValuesOf(
  item: Item,
  live: KubeObject,
  stepChanged: boolean,
  survey: Survey,
  left: Path[] = [],
): Promise<{ object: KubeObject; kept: IndexPath[] }> {
  const { resource, step, hook } = item;
  const record = survey.recordOf(item);
  const isWritten = !hook && record?.hash === item.hash && record.stamp !== undefined;
  const mayBeEdited = resource.shapes && (stepChanged || !isWritten || isUnfinished(item, survey));
  const steps = memo(editsByStep, survey, () => new Map<string, Promise<Map<string, Edit>>>());
  const edits = mayBeEdited ? await memo(steps, step.name, () => findEdits(step.name, survey)) : undefined;
  const theirs = left.map((path) => locate(resource.attributes, path)).filter((path) => path !== undefined);
  const edited = partsOf(resource).flatMap((part) => {
    const isOurs = !hook && !theirs.some((path) => overlap(path, part.path));
    const planned = edits?.get(keyOf(part));
    const edit = planned && isWritten && planned !== "renew" ? undefined : planned;
    const due = edit ?? (isOurs ? undoingOfDrift(part, live) : undefined);
    if (!due) return [];
    const text = editedText(part, due, live) ?? (isOurs ? refuseToGuess(part) : editedText(part, "renew", live));
    return { ...part, edit: due, text: text as string };
  });

  let { object } = item;
  const kept: IndexPath[] = [];
  for (const path of resource.unstable ?? []) {
    const own = edited.filter((part) => part.path === path);
    const [first] = own;
    const file = withLiveLines(resource, path, valueAt(live, stablePath(object, path)));
    if (file !== undefined) {
      const lineFor = (key: string, rank: number): string | undefined =>
        own.find(({ line }) => line?.key === key && line.rank === rank)?.text;
      object = withValue(
        object,
        path,
        withLines({ ...resource, attributes: withValue(object, path, file) }, path, lineFor),
      );
    } else if (!first && !resource.generatedLines?.[path.join()]) kept.push(path);
    else if (first && first.edit !== "renew" && !first.line) {
      object = withValue(
        object,
        path,
        isEncoded(first) ? Buffer.from(first.text, "latin1").toString("base64") : first.text,
      );
    }
    if (own.some(({ edit }) => edit === "renew") && !isPodAnnotation(path)) {
      const message = `${formatPath(path)} of ${item.id} is generated anew, since an edit changes what it, or a value made with it, is made from.`;
      survey.warn("generated-anew", message, resource);
    }
  }
  return { object, kept };
}
