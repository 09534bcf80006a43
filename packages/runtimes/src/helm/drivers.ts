import type { Address, Cluster, KubeObject } from "@fairlead/kube";
import {
  type ApplyContext,
  deleteSqlRevision,
  type HelmLocation,
  helmSelector,
  helmSqlPassword,
  listSqlRevisions,
  type Masker,
  updateSqlRevision,
  withValue,
} from "@fairlead/model";

/** Where Helm keeps the revisions of one release. */
export interface Driver {
  /** One request, for labels alone. */
  list(signal?: AbortSignal): Promise<KubeObject[]>;
  whole(name: string): Promise<KubeObject | undefined>;
  /** `record` is compressed and in base64. */
  update(whole: KubeObject, status: string, record: string, context: ApplyContext): Promise<unknown>;
  delete(listed: KubeObject, context: ApplyContext): Promise<unknown>;
}

export function collectionOf({ kind, namespace }: HelmLocation): Address {
  return { type: { apiVersion: "v1", kind, plural: `${kind.toLowerCase()}s`, namespaced: true }, namespace };
}

function clusterDriver(location: HelmLocation, cluster: Cluster): Driver {
  const collection = collectionOf(location);
  const labelSelector = helmSelector(location);
  return {
    list: async (signal) => (await cluster.list(collection, { labelSelector, metadataOnly: true, signal })).items,
    whole: (name) => cluster.get({ ...collection, name }),
    update(whole, status, record, { fence }) {
      const release = location.kind === "Secret" ? Buffer.from(record).toString("base64") : record;
      const edited = withValue({ ...whole, data: { release } }, ["metadata", "labels", "status"], status);
      return cluster.replace({ ...collection, name: whole.metadata.name }, edited, { fence });
    },
    delete: ({ metadata: { name, uid } }, { fence, signal }) =>
      cluster.delete({ ...collection, name }, { uid, fence, signal }),
  };
}

function sqlDriver(location: HelmLocation, masker: Masker): Driver {
  const list = async (withBody?: string): Promise<KubeObject[]> => {
    masker.add(helmSqlPassword());
    return (await listSqlRevisions(location, withBody)) as KubeObject[];
  };
  return {
    list: () => list(),
    whole: async (name) => (await list(name)).find(({ metadata }) => metadata.name === name),
    async update({ metadata }, status, record, { fence }) {
      fence.check();
      await updateSqlRevision(location, metadata.name, status, record);
    },
    async delete({ metadata }, { fence }) {
      fence.check();
      await deleteSqlRevision(location, metadata.name);
    },
  };
}

export function driverOf(location: HelmLocation, cluster: Cluster, masker: Masker): Driver {
  return location.kind === "SQL" ? sqlDriver(location, masker) : clusterDriver(location, cluster);
}
