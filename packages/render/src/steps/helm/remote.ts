import { randomUUID } from "node:crypto";
import { lstatSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { digest, stringifyJson } from "@fairlead/model";
import type { StepContext } from "../step-kind.ts";
import { unpackChart } from "./archive.ts";
import { type ChartFiles, writeChartFiles } from "./chart-files.ts";
import { downloadChart, refuseDownloadIfUntrusted } from "./download.ts";
import type { Origin } from "./origin.ts";

/** Nothing in the checkout is overwritten, and no link in it is followed. */
function isFree(folder: string, name: string): boolean {
  return !lstatSync(join(folder, name), { throwIfNoEntry: false });
}

function keepCopies(files: ChartFiles, [name, archive]: [string, Buffer], { copies }: Origin): void {
  const { destination, untarDir } = copies;
  if (destination) writeChartFiles(new Map([...files].filter(([file]) => isFree(destination, file))), destination);
  const folder = name.replace(/\.tgz$/, "");
  if (untarDir && isFree(untarDir, folder)) writeChartFiles(unpackChart(archive), join(untarDir, folder));
}

/** A chart that must be verified or copied is always downloaded. One login never reads what another fetched. */
function cacheName(origin: Origin): string | undefined {
  const { chart, repo, version, access, env, verify, copies } = origin;
  if (verify || Object.values(copies).some(Boolean)) return undefined;
  return `${digest(stringifyJson([chart, repo, version, access.username, access.certFile, env]))}.tgz`;
}

export async function remoteArchive(origin: Origin, isPinned: boolean, context: StepContext): Promise<Buffer> {
  refuseDownloadIfUntrusted(context);
  const { cache } = origin;
  const name = isPinned ? cacheName(origin) : undefined;
  const cached = cache && name && join(cache, name);
  if (cached && lstatSync(cached, { throwIfNoEntry: false })?.isFile()) return readFileSync(cached);
  const files = await downloadChart(origin, context);
  const entry = [...files].find(([file]) => !file.endsWith(".prov")) as [string, Buffer];
  keepCopies(files, entry, origin);
  if (cache && name) {
    // Another run must never see half a file.
    const partial = randomUUID();
    writeChartFiles(new Map([[partial, entry[1]]]), cache);
    renameSync(join(cache, partial), join(cache, name));
  }
  return entry[1];
}
