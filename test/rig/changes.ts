import { readFileSync } from "node:fs";
import { type ApiType, Clusters } from "@fairlead/kube";
import type { Untyped } from "./api.ts";
import type { Project } from "./project.ts";

export interface Replay {
  /** Milliseconds since the last change. */
  quietFor(): number;
  /** Stops, and gives the objects as they stood after each change, in the order of etcd. */
  end(): Untyped[][];
}

/** Watches these kinds in a project's namespace from now on. */
export async function recordChanges(project: Project, kinds: [apiVersion: string, kind: string][]): Promise<Replay> {
  const clusters = new Clusters(readFileSync(project.cluster.kubeconfig, "utf8"));
  const cluster = clusters.connect(undefined, {});
  const stop = new AbortController();
  const changes: { revision: number; object: Untyped; deleted: boolean }[] = [];
  let lastChange = performance.now();
  const onChange = (change: string, object: Untyped): void => {
    lastChange = performance.now();
    changes.push({ revision: Number(object.metadata.resourceVersion), object, deleted: change === "DELETED" });
  };
  for (const [apiVersion, kind] of kinds) {
    const address = { type: (await cluster.resolve(apiVersion, kind)) as ApiType, namespace: project.name };
    await new Promise<void>((onSynced, reject) => {
      cluster.follow(address, { signal: stop.signal, onChange, onSynced }).catch(reject);
    });
  }
  const start = Math.max(...changes.map(({ revision }) => revision));
  return {
    quietFor: () => performance.now() - lastChange,
    end() {
      stop.abort();
      clusters.close();
      const objects = new Map<string, Untyped>();
      return changes
        .sort((one, other) => one.revision - other.revision)
        .flatMap(({ revision, object, deleted }) => {
          if (deleted) objects.delete(object.metadata.uid);
          else objects.set(object.metadata.uid, object);
          return revision >= start ? [[...objects.values()]] : [];
        });
    },
  };
}

export function isServing({ metadata, status }: Untyped): boolean {
  return (
    !metadata.deletionTimestamp &&
    status.conditions?.some(({ type, status }: Untyped) => type === "Ready" && status === "True")
  );
}
