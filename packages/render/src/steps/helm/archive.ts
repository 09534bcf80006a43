import { gunzipSync } from "node:zlib";
import { digest, fail } from "@fairlead/model";
import { type ChartFiles, MAX_CHART_BYTES } from "./chart-files.ts";

export const MAX_ARCHIVE_DEPTH = 5;
const BLOCK = 512;

function decompressed(archive: Buffer): Buffer {
  try {
    return gunzipSync(archive, { maxOutputLength: MAX_CHART_BYTES });
  } catch {
    return fail("chart-invalid", "A chart's archive is not a .tgz of at most 100 MiB. Check what its source serves.");
  }
}

/** The regular files of a .tgz, by the names that it gives them. */
export function* archiveEntries(archive: Buffer): Generator<[name: string, content: Buffer]> {
  const tar = decompressed(archive);
  let longName: string | undefined;
  for (let offset = 0; offset < tar.length; ) {
    const header = tar.subarray(offset, offset + BLOCK);
    const field = (start: number, length: number): string =>
      header.toString("utf8", start, start + length).replace(/\0.*/s, "");
    const size = Math.max(0, Number.parseInt(field(124, 12), 8) || 0);
    const content = tar.subarray(offset + BLOCK, offset + BLOCK + size);
    const [type, name] = [field(156, 1), longName ?? [field(345, 155), field(0, 100)].filter(Boolean).join("/")];
    // PAX and GNU tar put a long name in an entry of its own, before the file's.
    const announced = { x: /^\d+ path=(.*)$/m, L: /^([^\0]*)/ }[type];
    longName = announced?.exec(content.toString())?.[1];
    if (size > 0 && !announced) yield [name, content];
    offset += BLOCK + Math.ceil(size / BLOCK) * BLOCK;
  }
}

/** A packaged chart's files, less its top folder. */
export function unpackChart(archive: Buffer): ChartFiles {
  const files: ChartFiles = new Map();
  for (const [name, content] of archiveEntries(archive)) {
    const parts = name.split(/[\\/]/).slice(1);
    if (parts.includes("..")) fail("chart-invalid", "The chart's archive holds a path that leaves its folder.");
    if (parts.length > 0) files.set(parts.join("/"), content);
  }
  return files;
}

function isChartArchive(name: string, depth: number): boolean {
  return /^chart\.tgz$|(?:^|\/)charts\/[^/]+\.tgz$/.test(name) && depth < MAX_ARCHIVE_DEPTH;
}

/** The files of a chart and of its subcharts, packaged or not. */
export function* allFilesOf(files: Iterable<[string, Buffer]>, depth = 0): Generator<[string, Buffer]> {
  for (const [name, content] of files) {
    if (isChartArchive(name, depth)) yield* allFilesOf(archiveEntries(content), depth + 1);
    else yield [name, content];
  }
}

/** Helm packs dependencies afresh on every run, with new times, so an archive counts by what it holds. */
export function fingerprintOf(files: Iterable<[string, Buffer]>, depth = 0): string {
  const entries = Array.from(files, ([name, content]) => {
    if (/(?:^|\/)(?:Chart|requirements)\.lock$/.test(name)) return "";
    const isChart = isChartArchive(name, depth);
    return `${name} ${isChart ? fingerprintOf(archiveEntries(content), depth + 1) : digest(content.toString("latin1"))}`;
  });
  return digest(entries.sort().join("\n"));
}
