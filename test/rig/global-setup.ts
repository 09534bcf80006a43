import { SHARED_CLUSTER_VARIABLE, startControlPlane } from "./control-plane.ts";
import { scratchRoot } from "./scratch.ts";

export default async function setup(): Promise<() => Promise<void>> {
  scratchRoot();
  const cluster = await startControlPlane({ controllers: true });
  process.env[SHARED_CLUSTER_VARIABLE] = JSON.stringify(cluster);
  return cluster.stop;
}
