// `npm run bench:worker [-- NAME...] [--targets N]`: measures the built worker, and fails if it misses a goal.
import { availableParallelism, loadavg } from "node:os";
import { parseArgs } from "node:util";
import { type Cluster, startControlPlane } from "../../rig/index.ts";
import { deliveries } from "./deliveries.ts";
import { fanOut } from "./fan-out.ts";
import { kills } from "./kills.ts";

const { values, positionals } = parseArgs({
  options: { targets: { type: "string", default: "480" } },
  allowPositionals: true,
});
const BENCHMARKS: Record<string, (cluster: Cluster) => Promise<object>> = {
  deliveries,
  "fan-out": (cluster) => fanOut(cluster, Number(values.targets)),
  kills,
};

for (const name of positionals.length > 0 ? positionals : Object.keys(BENCHMARKS)) {
  const measure = BENCHMARKS[name];
  if (!measure) throw new Error(`choose from ${Object.keys(BENCHMARKS).join(", ")}`);
  const machine = { cores: availableParallelism(), loadBefore: loadavg()[0] };
  const cluster = await startControlPlane();
  const figures = await measure(cluster).finally(cluster.stop);
  console.log(name, { ...figures, ...machine });
  if (!("met" in figures && figures.met)) process.exitCode = 1;
}
