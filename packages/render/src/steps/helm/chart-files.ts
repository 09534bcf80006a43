import { mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fail } from "@fairlead/model";
import type { Checkout } from "../../checkout.ts";

/** Helm's own limit on an unpacked chart. */
export const MAX_CHART_BYTES = 100 * 1024 * 1024;

/** Contents by path. Helm gets a copy of these, so it can neither follow a link out nor write to the checkout. */
export type ChartFiles = Map<string, Buffer>;

export function readChartFiles(checkout: Checkout, entries: { name: string; path: string }[]): ChartFiles {
  let total = 0;
  const read = entries.map(({ name, path }): [string, Buffer] => {
    const stats = statSync(path);
    total += stats.size;
    if (!stats.isFile()) fail("not-a-file", `${checkout.nameOf(path)} is not a regular file.`);
    if (total > MAX_CHART_BYTES) fail("too-large", "The chart is over the limit of 100 MiB.");
    return [name, readFileSync(path)];
  });
  return new Map(read);
}

export function readChartFolder(checkout: Checkout, folder: string): ChartFiles {
  return readChartFiles(
    checkout,
    checkout.files(folder, (name) => name !== ".git" && name !== "node_modules"),
  );
}

export function writeChartFiles(files: ChartFiles, folder: string): void {
  for (const [name, content] of files) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
}

/** As a spec holds them. */
export function encodeChartFiles(files: ChartFiles): Record<string, string> {
  return Object.fromEntries([...files].map(([name, content]) => [name, content.toString("base64")]));
}

export function decodeChartFiles(files: Record<string, string>): ChartFiles {
  return new Map(Object.entries(files).map(([name, content]) => [name, Buffer.from(content, "base64")]));
}
