import { formatTarget, groupBy, type TargetResult } from "@fairlead/model";

type Quote = (name: string) => string;

/** Names some targets, quoting each with `quote`. Empty where the report has only one. */
export type Where = (targets: string[], quote: Quote) => string;

const MAX_EXCEPTIONS = 3;
const MAX_NAMES = 12;

export function projectOf(target: string): string {
  return target.slice(0, target.indexOf("/"));
}

/** As `all 12 targets` or `all targets but x`, where that is shorter than their names. */
function nearlyAll(chosen: Set<string>, among: string[], of: string, quote: Quote): string | undefined {
  const missing = among.length - chosen.size;
  if (missing === 0) return among.length > 2 ? `all ${among.length} targets${of}` : undefined;
  if (missing > MAX_EXCEPTIONS || chosen.size <= MAX_EXCEPTIONS) return undefined;
  const exceptions = among.filter((name) => !chosen.has(name));
  return `all targets${of} but ${exceptions.map(quote).join(", ")}`;
}

export function whereAmong(all: TargetResult[], everyName = false): Where {
  const names = all.map(formatTarget);
  const byProject = groupBy(names, projectOf);
  const listed = (chosen: Set<string>, quote: Quote): string => {
    const groups = [...groupBy(chosen, projectOf)];
    const whole = groups.filter(([project, own]) => own.length > 2 && own.length === byProject.get(project)?.length);
    const count = whole.reduce((sum, [, own]) => sum + own.length, 0);
    const projects =
      whole.length > MAX_NAMES && !everyName
        ? `${whole.length} projects`
        : whole.map(([name]) => quote(name)).join(", ");
    const phrases = groups
      .filter((group) => !whole.includes(group))
      .flatMap(([project, own]) => {
        const most = nearlyAll(new Set(own), byProject.get(project) ?? [], ` of ${quote(project)}`, quote);
        return most ? { text: most, count: own.length } : own.map((name) => ({ text: quote(name), count: 1 }));
      });
    if (count > 0) phrases.unshift({ text: `all ${count} targets of ${projects}`, count });
    const shown = everyName ? phrases : phrases.slice(0, phrases.length > MAX_NAMES ? MAX_EXCEPTIONS : undefined);
    const rest = chosen.size - shown.reduce((sum, { count }) => sum + count, 0);
    return shown.map(({ text }) => text).join(", ") + (rest > 0 ? ` and ${rest} more targets` : "");
  };
  return (targets, quote) => {
    if (names.length === 1) return "";
    const chosen = new Set(targets);
    return ` on ${nearlyAll(chosen, names, "", quote) ?? listed(chosen, quote)}`;
  };
}
