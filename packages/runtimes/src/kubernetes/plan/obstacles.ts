import type { ApiError, KubeObject } from "@fairlead/kube";
import {
  formatPath,
  type IndexPath,
  locate,
  type Path,
  parsePath,
  stablePath,
  startsWith,
  valueAt,
} from "@fairlead/model";
import { membersOf } from "../fields/field-set.ts";
import { otherManagers, roleOf } from "../fields/managers.ts";

/** What people and their tools put below `scope` that the body lacks: the largest such parts. */
function handMadeWithin(scope: IndexPath, body: KubeObject, live: KubeObject): Path[] {
  const members = otherManagers(live)
    .filter((entry) => roleOf(entry) !== "controller")
    .flatMap(({ fieldsV1 }) => membersOf(fieldsV1));
  const parts = members.flatMap(({ path }): Path[] => {
    if (!startsWith(locate(live, path) ?? [], scope)) return [];
    const length = path.findIndex((_, index) => valueAt(body, path.slice(0, index + 1)) === undefined) + 1;
    return length > scope.length ? [path.slice(0, length)] : [];
  });
  return [...new Map(parts.map((path) => [formatPath(path), path])).values()];
}

/**
 * Sets of live fields that git lacks and that may be why the server refuses an apply, the smallest first:
 * those that it blames, such as the default `rollingUpdate` beside `Recreate`; their hand-made siblings, such as
 * another source in a volume; and the hand-made items of their list, such as a port with a name that git uses.
 */
export function obstacles({ causes }: ApiError, body: KubeObject, live: KubeObject): Path[][] {
  const blamed = causes.map(({ field }) => (parsePath(field ?? "") ?? []) as IndexPath);
  const unauthored = blamed
    .map((path) => stablePath(live, path))
    .filter((path) => valueAt(live, path) !== undefined && valueAt(body, path) === undefined)
    .filter((path) => typeof path.at(-1) === "string");
  const within = (scopes: IndexPath[]): Path[] =>
    scopes.filter(({ length }) => length > 1).flatMap((scope) => handMadeWithin(scope, body, live));
  const inLists = blamed.filter((path) => typeof path.at(-2) === "number");
  const siblings = within(blamed.map((path) => path.slice(0, -1)));
  const items = within(inLists.map((path) => path.slice(0, -2))).filter((path) => typeof path.at(-1) === "object");
  return [unauthored, ...[siblings, items].filter(({ length }) => length > 0).map((more) => [...unauthored, ...more])];
}
