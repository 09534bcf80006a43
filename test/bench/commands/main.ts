// `npm run bench:commands [-- cli|action|worker...]`: times every command at a usual size, and at ten times that.
import { startControlPlane } from "../../rig/index.ts";
import { actionTour } from "./action.ts";
import { cliTour } from "./cli.ts";
import type { Times, Tour } from "./tour.ts";
import { workerTour } from "./worker.ts";

const TOURS: Record<string, Tour> = { cli: cliTour, action: actionTour, worker: workerTour };
const USUAL_TENANTS = 20;

async function timesOf(tour: Tour, count: number): Promise<Times> {
  const cluster = await startControlPlane({ controllers: true });
  return tour(cluster, count).finally(cluster.stop);
}

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(TOURS);
const columns: [usual: Times, large: Times][] = [];
for (const name of names) {
  const tour = TOURS[name];
  if (!tour) throw new Error(`choose from ${Object.keys(TOURS).join(", ")}`);
  columns.push([await timesOf(tour, USUAL_TENANTS), await timesOf(tour, 10 * USUAL_TENANTS)]);
}

function shown(seconds: number): string {
  return seconds < 0.1 ? `${Math.ceil(seconds * 1000)} ms` : `${seconds.toFixed(2)} s`;
}

function cell(small: number | undefined, large: number | undefined): string {
  return small && large ? `${shown(small)}, ${shown(large)} (${(large / small).toFixed(1)}x)` : "";
}

const works = new Set(columns.flatMap(([usual]) => Object.keys(usual)));
const rows = [...works].map((work) => [work, ...columns.map(([usual, large]) => cell(usual[work], large[work]))]);
const header = ["Work", ...names];
console.log([header, header.map(() => "---"), ...rows].map((row) => `| ${row.join(" | ")} |`).join("\n"));
