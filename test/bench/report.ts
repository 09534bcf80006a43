import type { Sample } from "./measure.ts";
import type { Scenario } from "./scenarios.ts";

export const ROUND_TRIPS_MS = [0, 30];

/** For each contender, ours first, a sample for each round trip. */
export interface Row {
  scenario: Scenario;
  samples: Sample[][];
}

function rivalAt({ scenario, samples }: Row, link: number): { name: string; sample: Sample } {
  const rivals = samples
    .slice(1)
    .map((own, index) => ({ name: String(scenario.contenders[index + 1]?.name), sample: own[link] as Sample }));
  return rivals.reduce((best, rival) => (rival.sample.seconds < best.sample.seconds ? rival : best));
}

function ratioAt(row: Row, link: number): number {
  return rivalAt(row, link).sample.seconds / Number(row.samples[0]?.[link]?.seconds);
}

const times = (ratio: number): string => `${ratio.toFixed(ratio < 1.1 ? 2 : ratio < 20 ? 1 : 0)}x`;
const shown = ({ seconds, requests, peakMegabytes }: Sample): string =>
  `${seconds.toFixed(seconds < 10 ? 2 : 0)} s, ${requests.toLocaleString("en")} requests${peakMegabytes ? `, ${peakMegabytes.toFixed(0)} MB` : ""}`;

export function table(rows: Row[]): string {
  const lines = rows.flatMap((row) =>
    ROUND_TRIPS_MS.map((ms, link) => {
      const rival = rivalAt(row, link);
      const goal = row.scenario.goals?.[link];
      const verdict = goal === undefined ? "" : `${goal}x${ratioAt(row, link) < goal ? ", missed" : ""}`;
      const ours = shown(row.samples[0]?.[link] as Sample);
      return [
        link === 0 ? row.scenario.title : "",
        `${ms} ms`,
        ours,
        `${rival.name}: ${shown(rival.sample)}`,
        `**${times(ratioAt(row, link))}**`,
        verdict,
      ];
    }),
  );
  const header = ["Work", "Round trip", "Fairlead", "Fastest other", "Ratio", "Goal"];
  return [header, header.map(() => "---"), ...lines].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

/** Bars on a logarithmic scale, for the rows that compare with other tools. */
export function chart(all: Row[]): string {
  const rows = all.filter(({ scenario }) => !scenario.contenders[1]?.name.startsWith("fairlead"));
  const [left, top, rowHeight, decade] = [440, 40, 44, 140];
  const x = (ratio: number): number => Math.round(left + decade * Math.log10(ratio / 0.25));
  const colours = ["#0969da", "#bf8700"];
  const bottom = top + rows.length * rowHeight;
  const grid = [1, 10, 100].map(
    (ratio) =>
      `<path d="M${x(ratio)} ${top - 6}V${bottom}" stroke="#d0d7de"/><text x="${x(ratio)}" y="${bottom + 16}" text-anchor="middle">${ratio}x</text>`,
  );
  const bars = rows.flatMap((row, index) => {
    const y = top + index * rowHeight;
    const pair = ROUND_TRIPS_MS.map((_, link) => {
      const end = x(ratioAt(row, link));
      const bar = `<rect x="${left}" y="${y + link * 17}" width="${Math.max(1, end - left)}" height="15" fill="${colours[link]}"/>`;
      return `${bar}<text x="${end + 5}" y="${y + link * 17 + 12}">${times(ratioAt(row, link))}</text>`;
    });
    return [
      `<text x="${left - 8}" y="${y + 20}" text-anchor="end">${row.scenario.title.replaceAll("`", "")}</text>`,
      ...pair,
    ];
  });
  const legend = ROUND_TRIPS_MS.map(
    (ms, link) => `<text x="${left + 250 + link * 110}" y="20" fill="${colours[link]}">■ ${ms} ms away</text>`,
  );
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 910 ${bottom + 28}" font-family="sans-serif" font-size="12">`,
    "<title>How many times faster Fairlead is than the fastest peer</title>",
    '<rect width="100%" height="100%" fill="#fff"/>',
    `<text x="${left}" y="20" font-weight="bold">Times faster than the fastest peer</text>`,
    ...legend,
    ...grid,
    ...bars,
    "</svg>\n",
  ].join("\n");
}
