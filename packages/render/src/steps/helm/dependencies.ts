import { join, resolve } from "node:path";
import {
  decodeText,
  fail,
  helmReason,
  isObject,
  parseYamlDocuments,
  valueAt,
  withTemporaryFolder,
} from "@fairlead/model";
import { Checkout } from "../../checkout.ts";
import type { StepContext } from "../step-kind.ts";
import { type ChartFiles, readChartFolder, writeChartFiles } from "./chart-files.ts";
import { knownRepositories, refuseDownloadIfUntrusted, useRepositories } from "./download.ts";
import type { Origin } from "./origin.ts";
import { runHelm } from "./program.ts";

const LOCAL = "file://";

function dependenciesOf(files: ChartFiles, folderName: string): { name: string; repository: string }[] {
  return ["Chart.yaml", "requirements.yaml"].flatMap((name) => {
    const [content, file] = [files.get(name), `${folderName}/${name}`];
    const listed = content && valueAt(parseYamlDocuments(decodeText(content, file), file)[0], ["dependencies"]);
    const entries = Array.isArray(listed) ? listed.filter(isObject) : [];
    return entries.map((entry) => ({ name: String(entry.name), repository: String(entry.repository ?? "") }));
  });
}

function isVendored(files: ChartFiles, name: string): boolean {
  const prefix = `charts/${name}`;
  const isChart = (rest: string): boolean => /^(?:\/Chart\.yaml|(?:-v?\d.*)?\.tgz)$/.test(rest);
  return [...files.keys()].some((file) => file.startsWith(prefix) && isChart(file.slice(prefix.length)));
}

/** A chart folder's files, with the dependencies that charts/ lacks. Helm builds those in a copy. */
export async function readWithDependencies(
  folder: string,
  origin: Origin,
  context: StepContext,
  dependents: string[] = [],
): Promise<ChartFiles> {
  const { checkout } = context;
  const { plainHttp, dependencyUpdate } = origin;
  const folderName = checkout.nameOf(folder);
  if (dependents.includes(folder)) fail("chart-dependencies", `The chart ${folderName} depends on itself.`);
  const files = readChartFolder(checkout, folder);
  if (!files.has("Chart.yaml")) fail("chart-missing", `${folderName} is not a chart: it has no Chart.yaml.`);
  const dependencies = dependenciesOf(files, folderName);
  if (dependencies.every(({ name, repository }) => !repository || (!dependencyUpdate && isVendored(files, name))))
    return files;

  const repositories = [...new Set(dependencies.map(({ repository }) => repository).filter(Boolean))];
  const remote = repositories.filter((repository) => !repository.startsWith(LOCAL));
  if (remote.length > 0) refuseDownloadIfUntrusted(context);
  return withTemporaryFolder(async (scratch) => {
    // The copy repeats the whole path, so that every file://../ leads where it does in the checkout.
    const mirror = (path: string): string => join(scratch, "tree", path.replace(":", ""));
    for (const repository of repositories.filter((candidate) => candidate.startsWith(LOCAL))) {
      const written = repository.slice(LOCAL.length);
      const real = checkout.resolve(folder, written);
      if (resolve(mirror(folder), written) !== resolve(mirror(resolve(folder, written)))) {
        fail("outside-checkout", `The dependency path ${JSON.stringify(written)} leaves the repository.`);
      }
      const local = await readWithDependencies(real, origin, context, [...dependents, folder]);
      writeChartFiles(local, mirror(resolve(folder, written)));
    }
    const copy = mirror(folder);
    // Helm replaces only archives, and an unpacked copy would win over the new one.
    const isOutdated = (file: string): boolean =>
      dependencies.some(({ name, repository }) => dependencyUpdate && repository && file.startsWith(`charts/${name}/`));
    writeChartFiles(new Map([...files].filter(([file]) => !isOutdated(file))), copy);
    const known = remote.length > 0 ? await knownRepositories(remote, origin, context) : [];
    const unknown = remote.filter((url) => /^https?:/.test(url)).map((url, at) => ({ name: `fairlead-${at}`, url }));
    const isNew = ({ url }: { url: string }): boolean => !known.some((entry) => entry.url === url);
    const env = { ...origin.env, ...useRepositories(scratch, [...known, ...unknown.filter(isNew)]) };
    await runHelm(
      context,
      ["dependency", dependencyUpdate ? "update" : "build", copy, ...(plainHttp ? ["--plain-http"] : [])],
      { env },
    ).catch((error) =>
      fail("chart-dependencies", `The dependencies of ${folderName} could not be built: ${helmReason(error)}`),
    );
    return readChartFolder(new Checkout(copy, true), copy);
  });
}
