import type { Problem, Result } from "@fairlead/model";
import { plural } from "../wording.ts";
import { compacted, type Diff, diffsOf, explained, listed } from "./changes.ts";
import { type Entry, entriesOf, riskOf } from "./entries.ts";
import * as highlights from "./highlights.ts";
import * as overview from "./overview.ts";
import { picture } from "./picture.ts";
import { code, folded } from "./quote.ts";
import { bytes, fit, type Section, whole } from "./section.ts";
import { predictions, timelines } from "./traces.ts";
import { type Where, whereAmong } from "./where.ts";

export interface MarkdownOptions {
  /** Never exceeded. At least a few thousand. */
  maxBytes: number;
  /** Where to find what was cut, as `the job summary`. */
  rest: string;
  /** Default: true. */
  diffs?: boolean;
  /** Name every target, where a comment would count the last of a long list. */
  everyName?: boolean;
  /** Warnings that belong to no target. */
  warnings?: Problem[];
  /** Markdown of the caller's own: shown after the risks, and at the end. */
  advice?: string;
  footer?: string;
}

const MAX_UNFOLDED_NAMES = 20;
/** However many names there are, this part of the room is kept for errors, holds and counts. */
const OVERVIEW_SHARE = 0.15;
/** A cut section needs this much to say that it was cut. */
const MIN_SECTION_BYTES = 120;
const DRIFT_HEADING = "#### Changes that only undo drift\n\n";
const DIFF_HEADING = "#### Changes\n\n";

type Form = (entries: Entry[], where: Where) => Section["items"];

function riskSection(items: Section["items"]): Section {
  return { frame: (text) => `#### Deletions and other risks\n\n${text}`, items, noun: "risky change" };
}

function nameSection(items: Section["items"], { diffs = true, rest }: MarkdownOptions): Section {
  const total = items.reduce((sum, { count }) => sum + count, 0);
  const title = plural(total, "change") + (diffs ? ` whose diffs are in ${rest}` : "");
  const frame = (text: string): string =>
    total > MAX_UNFOLDED_NAMES ? folded(title, text) : `#### ${title}\n\n${text}`;
  return { frame, items, noun: "change" };
}

function joinDiffs(diffs: Diff[]): string {
  const part = (heading: string, drift: boolean): string => {
    const texts = diffs.filter(({ first }) => Boolean(first.change.drift) === drift).map(({ text }) => text);
    return texts.length > 0 ? heading + texts.join("") : "";
  };
  return part(DIFF_HEADING, false) + part(DRIFT_HEADING, true);
}

/** An edit says more in a line than a whole new or deleted object, and many small diffs more than one large. */
function diffsThatFit(diffs: Diff[], room: number): Diff[] {
  const rank = ({ first }: Diff): number => ["create", "delete"].indexOf(first.change.action);
  let left = room - bytes(DIFF_HEADING + DRIFT_HEADING);
  const chosen = new Set<Diff>();
  for (const diff of diffs.toSorted((a, b) => rank(a) - rank(b) || a.text.length - b.text.length)) {
    if (bytes(diff.text) > left) continue;
    left -= bytes(diff.text);
    chosen.add(diff);
  }
  return diffs.filter((diff) => chosen.has(diff));
}

/**
 * A report that fits `maxBytes` and is cut only between objects. What does not fit goes in this order: diffs, then
 * whole ids (for compact lists of names), and only then names (for counts).
 */
export function formatMarkdown(result: Result, options: MarkdownOptions): string {
  const { targets } = result;
  const where = whereAmong(targets, options.everyName);
  const entries = entriesOf(result);
  const risky = entries.filter((entry) => riskOf(entry) > 0).sort((a, b) => riskOf(b) - riskOf(a));
  const ordinary = entries.filter((entry) => riskOf(entry) === 0);
  const diffs = options.diffs === false ? [] : diffsOf(entries, where);
  const sections = {
    errors: overview.problems("error", result.errors, targets, where),
    access: highlights.access(entries, where),
    holds: overview.holds(targets, where),
    warnings: overview.problems("warning", options.warnings ?? [], targets, where),
    counts: overview.counts(result, where),
    drift: overview.drift(result, entries, where),
    images: highlights.images(entries, where),
    predictions: predictions(result, where),
    notes: overview.notes(targets, where),
    releases: overview.releases(targets),
    health: overview.health(targets),
    timelines: timelines(result, options.maxBytes === Infinity),
  };

  const title = `### Fairlead ${result.command}: ${overview.headline(result)}\n\n`;
  const advice = options.advice ? `${options.advice}\n\n` : "";
  const footer = [result.commit && `Commit ${code(result.commit.slice(0, 7))}`, options.footer]
    .filter(Boolean)
    .join(" · ");
  const assemble = (text: (name: keyof typeof sections) => string, risks: string, changes: string): string =>
    [
      title,
      text("errors"),
      risks,
      advice,
      text("access"),
      text("holds"),
      text("warnings"),
      text("timelines"),
      text("drift"),
    ]
      .concat(text("predictions"), text("images"), text("counts"))
      .concat(text("releases"), text("health"), text("notes"), changes, footer)
      .join("")
      .trimEnd();
  const names = (form: Form, shown: Diff[]): Section => {
    const named = new Set(shown.flatMap((diff) => diff.entries));
    return nameSection(
      form(
        ordinary.filter((entry) => !named.has(entry)),
        where,
      ),
      options,
    );
  };

  const allRisks = whole(riskSection(explained(risky, where)));
  const allChanges = joinDiffs(diffs) + whole(names(listed, diffs)) + picture(targets);
  const complete = assemble((name) => whole(sections[name]), allRisks, allChanges);
  if (bytes(complete) <= options.maxBytes) return complete;

  const keys = Object.keys(sections) as (keyof typeof sections)[];
  let room = options.maxBytes - bytes(title + advice + footer) - (keys.length + 2) * MIN_SECTION_BYTES;
  const take = (section: Section, limit: number): string => {
    const text = fit(section, Math.max(limit, MIN_SECTION_BYTES), options.rest);
    room -= bytes(text);
    return text;
  };
  const compactRisks = riskSection(compacted(risky, where));
  const compactNameBytes = bytes(whole(names(compacted, [])));
  const reserved = Math.min(bytes(whole(compactRisks)) + compactNameBytes, room * (1 - OVERVIEW_SHARE));
  const texts = new Map(keys.map((name) => [name, take(sections[name], (room - reserved) / 3)]));

  const explain = bytes(allRisks) <= (room - compactNameBytes) * 0.75;
  const risks = take(explain ? riskSection(explained(risky, where)) : compactRisks, room);
  const listedBytes = bytes(whole(names(listed, [])));
  const [form, nameBytes] = listedBytes <= room / 3 ? [listed, listedBytes] : [compacted, compactNameBytes];
  const shown = diffsThatFit(diffs, room - nameBytes - MIN_SECTION_BYTES);
  const shownText = joinDiffs(shown);
  return assemble(
    (name) => texts.get(name) ?? "",
    risks,
    shownText + take(names(form, shown), room - bytes(shownText)),
  );
}
