import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fail, parseYamlDocuments, readText, withTemporaryFolder } from "@fairlead/model";
import { valueAt } from "../../values.ts";
import type { StepContext } from "../step-kind.ts";
import { helmReason, runHelm } from "./program.ts";
import type { HelmConfig } from "./schema.ts";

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

export function refuseDownloadIfUntrusted({ untrusted }: StepContext): void {
  if (!untrusted) return;
  fail("untrusted", "No chart is downloaded for an untrusted checkout, such as a fork. Only committed charts render.");
}

/** The environment under which Helm knows these repositories and no others. */
export function useRepositories(folder: string, repositories: Repository[]): Record<string, string> {
  const file = join(folder, "repositories.yaml");
  writeFileSync(file, JSON.stringify({ repositories }));
  return { HELM_REPOSITORY_CONFIG: file, HELM_REPOSITORY_CACHE: join(folder, "indexes") };
}

function readCredentials({ credentials }: HelmConfig, { onSecret }: StepContext): Partial<Repository> | undefined {
  if (!credentials) return undefined;
  const read = (name: string): string =>
    process.env[name] || fail("credentials-missing", `The environment variable ${name} is not set.`);
  const password = read(credentials.passwordEnv);
  onSecret(password);
  return { username: read(credentials.usernameEnv), password };
}

/** Passwords reach Helm on its input or in a private file, since any user of the machine can read a command line. */
async function pull(config: HelmConfig, folder: string, context: StepContext): Promise<void> {
  const { chart, repo, version, plainHttp } = config;
  const login = readCredentials(config, context);
  const flags = ["pull", `--destination=${join(folder, "pulled")}`, ...(version ? [`--version=${version}`] : [])];
  const address = repo?.startsWith("oci:") ? `${repo.replace(/\/+$/, "")}/${chart}` : chart;
  if (address.startsWith("oci:")) {
    const host = address.split("/")[2] ?? "";
    const env = login && { HELM_REGISTRY_CONFIG: join(folder, "registry.json") };
    const auth = Buffer.from(`${login?.username}:${login?.password}`).toString("base64");
    if (env) writeFileSync(env.HELM_REGISTRY_CONFIG, JSON.stringify({ auths: { [host]: { auth } } }));
    const attempt = (plain: boolean): Promise<string> =>
      runHelm(context, [...flags, `--plain-http=${plain}`, "--", address], { env });
    await attempt(plainHttp ?? false).catch((error) => {
      // As Docker does, take a registry on this machine without TLS.
      const isLocal = /^(?:localhost|127\.0\.0\.1|\[::1\])(?::\d+)?$/.test(host);
      if (isLocal && helmReason(error).includes("HTTP response to HTTPS client")) return attempt(true);
      throw error;
    });
  } else if (!repo) {
    if (login) fail("invalid-project", "helm.credentials need `repo` or an oci:// chart.");
    await runHelm(context, [...flags, "--", address]);
  } else {
    const [known] = await knownRepositories([repo], context);
    const { username, password, caFile, certFile, keyFile } = { ...known, ...login };
    const given = Object.entries({ username, "ca-file": caFile, "cert-file": certFile, "key-file": keyFile });
    const access = given.flatMap(([flag, value]) => (value ? [`--${flag}=${value}`] : []));
    const env = useRepositories(folder, []);
    const add = ["repo", "add", ...access, ...(username ? ["--password-stdin"] : []), "--", "repo", repo];
    await runHelm(context, add, { env, input: password });
    await runHelm(context, [...flags, "--", `repo/${chart}`], { env });
  }
}

/** Those of the user's `helm repo add` entries, with their logins, that these URLs or `@names` refer to. */
export async function knownRepositories(references: string[], context: StepContext): Promise<Repository[]> {
  const all = await context.once(["helm repositories"], async () => {
    const file = (await runHelm(context, ["env", "HELM_REPOSITORY_CONFIG"])).trim();
    const listed = existsSync(file) && valueAt(parseYamlDocuments(readText(file), file)[0], ["repositories"]);
    return (Array.isArray(listed) ? listed : []) as unknown as Repository[];
  });
  const wanted = references.map((reference) => reference.replace(/^(?:@|alias:)|\/+$/g, ""));
  return all.filter(({ name, url }) => wanted.includes(name) || wanted.includes(url.replace(/\/+$/, "")));
}

/** A remote chart's archive. */
export function downloadChart(config: HelmConfig, context: StepContext): Promise<Buffer> {
  refuseDownloadIfUntrusted(context);
  return withTemporaryFolder(async (folder) => {
    const pulled = join(folder, "pulled");
    mkdirSync(pulled);
    await pull(config, folder, context).catch((error) =>
      fail("chart-download", `The chart could not be downloaded: ${helmReason(error)}`),
    );
    return readFileSync(join(pulled, readdirSync(pulled)[0] ?? ""));
  });
}
