import { type Cluster, start, tool } from "../rig/index.ts";

export type CommandLine = [program: string, ...args: string[]];

export interface Sample {
  seconds: number;
  requests: number;
  peakMegabytes: number;
}

/** One whole process. `output` is what it printed; diff tools exit with 1 when they find changes. */
export async function timeProcess(command: CommandLine, cwd: string, kubeconfig: string, allowed = [0]) {
  const env = {
    KUBECONFIG: kubeconfig,
    KUBECACHEDIR: `${kubeconfig}.cache`,
    HELM_QPS: "1000",
    HELM_BURST_LIMIT: "2000",
  };
  const began = performance.now();
  const { code, stdout, stderr } = await start(tool("time"), ["--format", "\npeak %M", ...command], { cwd, env }).done;
  const seconds = (performance.now() - began) / 1000;
  if (!allowed.includes(code ?? -1))
    throw new Error(`${command.join(" ")} exited with ${code}\n${stderr.slice(-2000)}`);
  return { seconds, output: stdout, peakMegabytes: Number(/peak (\d+)\s*$/.exec(stderr)?.[1]) / 1024 };
}

/** By the API server's own counter, which also counts its few requests to itself. */
export async function requestsServed(cluster: Cluster): Promise<number> {
  const metrics = await cluster.kubectl(["get", "--raw", "/metrics"]);
  const counters = [...metrics.matchAll(/^apiserver_request_total\{(.*)\} (\S+)$/gm)];
  return counters
    .filter(([, labels]) => !labels?.includes('verb="WATCH"'))
    .reduce((sum, [, , count]) => sum + Number(count), 0);
}

const RUNS = 5;
/** A run this long is all waiting or all work, and varies by little. */
const LONG_SECONDS = 25;

function median(values: number[]): number {
  return values.toSorted((one, other) => one - other)[values.length >> 1] as number;
}

/** Medians of five runs after one to warm caches, or a single long run. */
export async function measure(cluster: Cluster, run: () => Promise<Omit<Sample, "requests">>): Promise<Sample> {
  const samples: Sample[] = [];
  for (let count = 0; count <= RUNS; count++) {
    const before = await requestsServed(cluster);
    const sample = { ...(await run()), requests: (await requestsServed(cluster)) - before };
    if (sample.seconds > LONG_SECONDS) return sample;
    if (count > 0) samples.push(sample);
  }
  const of = (field: keyof Sample): number => median(samples.map((sample) => sample[field]));
  return { seconds: of("seconds"), requests: of("requests"), peakMegabytes: of("peakMegabytes") };
}
