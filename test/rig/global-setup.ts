import { join } from "node:path";
import { SHARED_CLUSTER_VARIABLE, startControlPlane } from "./control-plane.ts";
import { scratchRoot } from "./scratch.ts";

export default async function setup(): Promise<() => Promise<void>> {
  // One cache for every Node that a test starts, whatever its TMPDIR. It holds stripped TypeScript too.
  process.env.NODE_COMPILE_CACHE = join(scratchRoot(), "compile-cache");
  const cluster = await startControlPlane({ controllers: true });
  process.env[SHARED_CLUSTER_VARIABLE] = JSON.stringify(cluster);
  return cluster.stop;
}
