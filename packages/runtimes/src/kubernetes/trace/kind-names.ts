import type { ApiType, Cluster } from "@fairlead/kube";
import { fail, groupKind, groupOf } from "@fairlead/model";
import { CUSTOM_TIER, tierOf } from "../kinds.ts";

/** Each kind that the cluster serves, at its preferred version. */
export async function servedTypes(cluster: Cluster): Promise<ApiType[]> {
  const kinds = (await cluster.capabilities.apiVersions()).flatMap((entry) => {
    const [, apiVersion, kind] = /^(.+)\/([A-Z]\w*)$/.exec(entry) ?? [];
    return apiVersion && kind ? { apiVersion, kind } : [];
  });
  const distinct = new Map(kinds.map((type) => [groupKind(type), type]));
  const types = [...distinct.values()].map(({ apiVersion, kind }) =>
    // No version is called so, which leaves the choice to the server's order.
    cluster.resolveAnyVersion(apiVersion.replace(/[^/]+$/, "any"), kind).catch(() => undefined),
  );
  return (await Promise.all(types)).filter((type) => type !== undefined);
}

/**
 * `Deployment`, `deployments`, `deploy`, `deploy.apps` or `deploy.v1.apps`, in any case. A full name beats a short one,
 * and a built-in kind beats a custom one of its name.
 */
export function typeNamed(name: string, types: ApiType[]): ApiType {
  const [, word = "", group] = /^([^.]*)(?:\.(.+))?$/.exec(name.toLowerCase()) ?? [];
  const inGroup = types.filter(
    ({ apiVersion }) =>
      group === undefined || [groupOf(apiVersion), apiVersion.split("/").reverse().join(".")].includes(group),
  );
  const named = inGroup.filter(({ kind, plural }) => kind.toLowerCase() === word || plural === word);
  const matches = named.length > 0 ? named : inGroup.filter(({ shortNames }) => shortNames?.includes(word));
  const type = matches.length > 1 ? matches.find((match) => tierOf(match) !== CUSTOM_TIER) : matches[0];
  if (type) return type;
  if (matches.length > 1) fail("usage", `${name} may be ${matches.map(groupKind).join(" or ")}. Name one of those.`);
  return fail(
    "unknown-kind",
    `The cluster serves no kind ${name}. \`kubectl api-resources\` lists those that it does.`,
  );
}
