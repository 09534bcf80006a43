import { parseId } from "@fairlead/model";
import { type Entry, grouped, targetsOf } from "./entries.ts";
import { clip, code } from "./quote.ts";
import { type Section, section } from "./section.ts";
import type { Where } from "./where.ts";

const IMAGE_PATH = /ontainers\[[^\]]*\]\.image$/;
const MAX_GRANT_CHARACTERS = 300;
const MAX_GRANTS = 10;

/** Without its namespace, so that a line can stand for every target. */
function shortName({ change }: Entry): string {
  const { kind, name } = parseId(change.id);
  return code(`${kind}/${name}`);
}

function carriedOut(entries: Entry[]): Entry[] {
  return entries.filter(({ verb }) => !verb.startsWith("not applied"));
}

export function access(entries: Entry[], where: Where): Section {
  const widened = carriedOut(entries).filter(({ change }) => change.grants?.length);
  const lines = grouped(widened, (entry) => shortName(entry) + entry.change.grants).map(([first, group]) => {
    const { grants = [] } = first.change;
    const shown = grants.slice(0, MAX_GRANTS).map((grant) => code(clip(grant, MAX_GRANT_CHARACTERS)));
    const more = grants.length > shown.length ? ` and ${grants.length - shown.length} more` : "";
    return `- ${shortName(first)}${where(targetsOf(group), code)} grants ${shown.join(", ")}${more}`;
  });
  return section("#### Wider access\n", "RBAC change", lines);
}

export function images(entries: Entry[], where: Where): Section {
  const moves = carriedOut(entries).flatMap((entry) =>
    entry.change.fields.flatMap(({ path, before, after }) =>
      IMAGE_PATH.test(path) && typeof before === "string" && typeof after === "string"
        ? { entry, text: `${shortName(entry)}: ${code(before)} → ${code(after)}` }
        : [],
    ),
  );
  const lines = grouped(moves, ({ text }) => text).map(
    ([{ text }, group]) => `- ${text}${where(targetsOf(group.map(({ entry }) => entry)), code)}`,
  );
  return section("#### Images\n", "image change", lines);
}
