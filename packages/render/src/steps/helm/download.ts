import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  fail,
  helmReason,
  parseYamlDocuments,
  readText,
  requirePrivilege,
  valueAt,
  withTemporaryFolder,
} from "@fairlead/model";
import type { StepContext } from "../step-kind.ts";
import type { ChartFiles } from "./chart-files.ts";
import type { Origin } from "./origin.ts";
import { runHelm } from "./program.ts";

/** An entry of Helm's repositories.yaml. */
export interface Repository {
  name: string;
  url: string;
  username?: string;
  password?: string;
  caFile?: string;
  certFile?: string;
  keyFile?: string;
}

export function refuseDownloadIfUntrusted({ untrusted, allow }: StepContext): void {
  if (untrusted)
    fail(
      "untrusted",
      "No chart is downloaded for an untrusted checkout, such as a fork. Only committed charts render.",
    );
  requirePrivilege(allow, "downloads");
}

/** The environment under which Helm knows these repositories and no others. */
export function useRepositories(folder: string, repositories: Repository[]): Record<string, string> {
  const file = join(folder, "repositories.yaml");
  writeFileSync(file, JSON.stringify({ repositories }));
  return { HELM_REPOSITORY_CONFIG: file, HELM_REPOSITORY_CACHE: join(folder, "indexes") };
}

export function keyringFlags({ keyring }: Origin): string[] {
  return keyring ? [`--keyring=${keyring}`] : [];
}

function tlsFlags({ caFile, certFile, keyFile }: Origin["access"]): string[] {
  const given = Object.entries({ "ca-file": caFile, "cert-file": certFile, "key-file": keyFile });
  return given.flatMap(([flag, value]) => (value ? [`--${flag}=${value}`] : []));
}

/** Passwords reach Helm on its input or in a private file, since any user of the machine can read a command line. */
async function pull(origin: Origin, folder: string, context: StepContext): Promise<void> {
  const { chart, repo, version, plainHttp, access } = origin;
  const flags = [
    ...["pull", `--destination=${join(folder, "pulled")}`],
    ...(version ? [`--version=${version}`] : origin.devel ? ["--devel"] : []),
    ...(origin.verify ? ["--verify", ...keyringFlags(origin)] : []),
    ...(origin.copies.prov ? ["--prov"] : []),
  ];
  const address = repo?.startsWith("oci:") ? `${repo.replace(/\/+$/, "")}/${chart}` : chart;
  if (address.startsWith("oci:")) {
    const host = address.split("/")[2] ?? "";
    const login = access.username ? { HELM_REGISTRY_CONFIG: join(folder, "registry.json") } : undefined;
    const auth = Buffer.from(`${access.username}:${access.password}`).toString("base64");
    if (login) writeFileSync(login.HELM_REGISTRY_CONFIG, JSON.stringify({ auths: { [host]: { auth } } }));
    const env = { ...origin.env, ...login };
    const attempt = (plain: boolean): Promise<string> =>
      runHelm(context, [...flags, ...tlsFlags(access), `--plain-http=${plain}`, "--", address], { env });
    await attempt(plainHttp).catch((error) => {
      // As Docker does, take a registry on this machine without TLS.
      const isLocal = /^(?:localhost|127\.0\.0\.1|\[::1\])(?::\d+)?$/.test(host);
      if (isLocal && helmReason(error).includes("HTTP response to HTTPS client")) return attempt(true);
      throw error;
    });
  } else if (!repo) {
    if (access.username) fail("invalid-project", "A repository login needs `repo` or an oci:// chart.");
    await runHelm(context, [...flags, ...tlsFlags(access), "--", address], { env: origin.env });
  } else {
    const [known] = await knownRepositories([repo], origin, context);
    const url = repo.includes("://") ? repo : known?.url;
    if (!url) fail("chart-download", `Helm knows no repository named ${repo}. Give its address instead.`);
    const { username, password, ...files } = { ...known, ...access };
    const login = username ? [`--username=${username}`, "--password-stdin"] : [];
    const env = { ...origin.env, ...useRepositories(folder, []) };
    await runHelm(context, ["repo", "add", ...tlsFlags(files), ...login, "--", "repo", url], { env, input: password });
    await runHelm(context, [...flags, "--", `repo/${chart}`], { env });
  }
}

/** Those of the user's `helm repo add` entries, with their logins, that these URLs or `@names` refer to. */
export async function knownRepositories(
  references: string[],
  { env }: Origin,
  context: StepContext,
): Promise<Repository[]> {
  const all = await context.once(["helm repositories", env.HELM_REPOSITORY_CONFIG], async () => {
    const file = env.HELM_REPOSITORY_CONFIG ?? (await runHelm(context, ["env", "HELM_REPOSITORY_CONFIG"])).trim();
    const listed = existsSync(file) && valueAt(parseYamlDocuments(readText(file), file)[0], ["repositories"]);
    return (Array.isArray(listed) ? listed : []) as unknown as Repository[];
  });
  const wanted = references.map((reference) => reference.replace(/^(?:@|alias:)|\/+$/g, ""));
  return all.filter(({ name, url }) => wanted.includes(name) || wanted.includes(url.replace(/\/+$/, "")));
}

/** A remote chart's archive, and its provenance file if that was asked for. */
export function downloadChart(origin: Origin, context: StepContext): Promise<ChartFiles> {
  return withTemporaryFolder(async (folder) => {
    const pulled = join(folder, "pulled");
    mkdirSync(pulled);
    await pull(origin, folder, context).catch((error) =>
      fail("chart-download", `The chart could not be downloaded: ${helmReason(error)}`),
    );
    return new Map(readdirSync(pulled).map((name) => [name, readFileSync(join(pulled, name))]));
  });
}
