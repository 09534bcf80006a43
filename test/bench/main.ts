// npm run bench -- [SCENARIO...] [--kube-prometheus FOLDER] [--chart FILE] [--ours]
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { readFiles, startControlPlane, writeKubeconfig } from "../rig/index.ts";
import { contexts, FLEET } from "./fleet.ts";
import { HELM_RELEASE } from "./helm-release.ts";
import { borrowed } from "./inputs.ts";
import { openLink } from "./link.ts";
import { measure, type Sample } from "./measure.ts";
import { chart, ROUND_TRIPS_MS, type Row, table } from "./report.ts";
import { type Contender, planScenario, SCENARIOS, type Scenario } from "./scenarios.ts";
import { TERRAFORM } from "./terraform.ts";
import { kubectl } from "./tools.ts";
import { TRACE } from "./trace.ts";

/** Each contender has an empty control plane to itself, so that none lists another's objects. */
async function samplesOf(contender: Contender, { title, clusters, controllers }: Scenario): Promise<Sample[]> {
  const cluster = await startControlPlane({ controllers });
  const cleanUp = new AsyncDisposableStack();
  try {
    const trial = await contender.prepare(cluster, cleanUp);
    const samples: Sample[] = [];
    for (const ms of ROUND_TRIPS_MS) {
      // A port of its own makes each context a cluster of its own to the client.
      const names = clusters ? contexts : ["local"];
      const links = ms > 0 || clusters ? await Promise.all(names.map(() => openLink(cluster.server, ms))) : [];
      const endpoints = names.map((name, index) => [
        name,
        { ...cluster, server: links[index]?.server ?? cluster.server },
      ]);
      const kubeconfig = writeKubeconfig(join(cluster.directory, `bench-${ms}`), Object.fromEntries(endpoints));
      const sample = await measure(cluster, () => trial(kubeconfig));
      for (const link of links) link.close();
      console.error(
        `${title}, ${ms} ms: ${contender.name} ${sample.seconds.toFixed(3)} s, ${sample.requests} requests, ${sample.peakMegabytes.toFixed(0)} MB`,
      );
      samples.push(sample);
    }
    return samples;
  } finally {
    await cleanUp.disposeAsync();
    await cluster.stop();
  }
}

const { values, positionals } = parseArgs({
  options: { "kube-prometheus": { type: "string" }, chart: { type: "string" }, ours: { type: "boolean" } },
  allowPositionals: true,
});
const folder = values["kube-prometheus"];
const real = folder
  ? [
      planScenario("kube-prometheus", "plan, kube-prometheus, one change", [4, 12], borrowed(readFiles(folder)), [
        kubectl.manifests,
      ]),
    ]
  : [];
const known = [
  ...SCENARIOS.slice(0, 4),
  ...real,
  ...SCENARIOS.slice(4, 5),
  FLEET,
  ...SCENARIOS.slice(5),
  ...HELM_RELEASE,
  ...TERRAFORM,
  ...TRACE,
];
const unknown = positionals.find((key) => !known.some((scenario) => scenario.key === key));
if (unknown) throw new Error(`No scenario "${unknown}". Choose from: ${known.map(({ key }) => key).join(", ")}.`);

const rows: Row[] = [];
const measured = new Map<Contender, Sample[]>();
for (const scenario of known.filter(({ key }) => positionals.length === 0 || positionals.includes(key))) {
  const contenders = scenario.contenders.slice(0, values.ours ? 1 : undefined);
  for (const contender of contenders)
    measured.set(contender, measured.get(contender) ?? (await samplesOf(contender, scenario)));
  rows.push({ scenario, samples: contenders.map((contender) => measured.get(contender) as Sample[]) });
}
if (!values.ours) console.log(table(rows));
if (values.chart) writeFileSync(values.chart, chart(rows));
