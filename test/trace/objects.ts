import { crd, manifest, merged, type Project, type Untyped, uniqueName } from "../rig/index.ts";

export const app = (tag: number | string) => `registry.example/app:${tag}`;

export const nodes = (tree: Untyped): Untyped[] =>
  tree ? [tree.primary, ...(tree.secondaries ?? []).flatMap(nodes)] : [];

export const kinds = (tree: Untyped) => nodes(tree).map(({ kind }) => kind);

export const summaryOf = ({ summary }: Untyped) =>
  Object.fromEntries(
    summary.objectSummaries.map(({ objectType, total, changeSummary }: Untyped) => [
      objectType.kind,
      { total, ...changeSummary },
    ]),
  );

/** A custom kind of its own, and a maker of its one object. */
export function parcels() {
  const group = `${uniqueName()}.example`;
  return {
    group,
    definition: merged(crd(group, "Parcel"), { spec: { names: { shortNames: ["pcl"] } } }),
    parcel: (spec: object) => manifest(`${group}/v1`, "Parcel", "box", { spec }),
  };
}

/** Does an operator's work: makes `child`, owned by the live `owner`. */
export async function adopt(shop: Project, owner: Untyped, child: Untyped) {
  const { apiVersion, kind, metadata } = await shop.live(owner);
  const ownerReferences = [{ apiVersion, kind, name: metadata.name, uid: metadata.uid, controller: true }];
  const body = { ...child, metadata: { ...child.metadata, ownerReferences } };
  const { status } = await shop.cluster.api("POST", shop.pathOf(child).replace(/\/[^/]+$/, ""), body);
  if (status !== 201) throw new Error(`the child was refused with ${status}`);
}
