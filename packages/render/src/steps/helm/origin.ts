import { fail, helmLacks, requirePrivilege, requireVariable, schemeOf } from "@fairlead/model";
import type { StepContext } from "../step-kind.ts";
import { helmMajorVersion } from "./program.ts";
import type { ChartConfig } from "./schema.ts";

/** Where a chart comes from, however the step spells it. Paths are absolute, and in the checkout. */
export interface Origin {
  chart: string;
  repo?: string;
  version?: string;
  devel?: boolean;
  verify?: boolean;
  keyring?: string;
  plainHttp: boolean;
  dependencyUpdate?: boolean;
  access: { username?: string; password?: string; caFile?: string; certFile?: string; keyFile?: string };
  /** Helm's settings. */
  env: Record<string, string>;
  cache?: string;
  copies: { destination?: string; untarDir?: string; prov?: boolean };
}

/** The value of an option that has several spellings. */
export function agreed<T>(spellings: Record<string, T | undefined>): T | undefined {
  const given = Object.entries(spellings).filter(([, value]) => value !== undefined);
  if (new Set(given.map(([, value]) => value)).size > 1) {
    fail("invalid-project", `${given.map(([name]) => name).join(" and ")} mean the same, but differ. Keep one.`);
  }
  return given[0]?.[1];
}

function loginOf(config: ChartConfig, { onSecret, untrusted, allow }: StepContext): Origin["access"] {
  const { credentials, repositoryOpts: repository = {}, fetch_opts: fetch = {} } = config;
  const read = (name: string | undefined): string | undefined => {
    if (!name || untrusted) return undefined;
    requireVariable(allow, name);
    return process.env[name] || fail("credentials-missing", `The environment variable ${name} is not set.`);
  };
  const either = (field: "username" | "password"): string | undefined =>
    agreed({
      [`credentials.${field}Env`]: read(credentials?.[`${field}Env`]),
      [`repositoryOpts.${field}`]: repository[field],
      [`fetch_opts.${field}`]: fetch[field],
    });
  const [password, username] = [either("password"), either("username")];
  if (password && schemeOf(password)) {
    fail("invalid-project", "A chart is downloaded before references are resolved. Use `credentials` for its login.");
  }
  if (password) onSecret(password);
  if (!username !== !password) fail("invalid-project", "A repository login needs both a username and a password.");
  return username ? { username, password } : {};
}

function present<Value>(fields: Record<string, Value | undefined>): Record<string, Value> {
  return Object.fromEntries(Object.entries(fields).filter((entry): entry is [string, Value] => entry[1] !== undefined));
}

export async function originOf(config: ChartConfig, context: StepContext): Promise<Origin> {
  const { repositoryOpts: repository = {}, fetch_opts: fetch = {}, helmReleaseSettings: settings = {} } = config;
  const path = (written: string | undefined): string | undefined =>
    written && context.checkout.resolve(context.directory, written);
  if (fetch.home) {
    helmLacks(await helmMajorVersion(context), "fetch_opts.home", "Give its parts in helmReleaseSettings.");
  }
  if (fetch.prov && !fetch.destination) fail("invalid-project", "fetch_opts.prov needs fetch_opts.destination.");
  if (settings.pluginsPath && context.untrusted) {
    fail("untrusted", "Helm plugins are not run for an untrusted checkout, such as a fork.");
  }
  // A registry's settings can name a credential helper, and a repository's entry any file of this machine.
  if (settings.pluginsPath || settings.registryConfigPath || settings.repositoryConfigPath) {
    if (!context.untrusted) requirePrivilege(context.allow, "plugins");
  }
  const files = {
    caFile: path(agreed({ "repositoryOpts.caFile": repository.caFile, "fetch_opts.ca_file": fetch.ca_file })),
    certFile: path(agreed({ "repositoryOpts.certFile": repository.certFile, "fetch_opts.cert_file": fetch.cert_file })),
    keyFile: path(agreed({ "repositoryOpts.keyFile": repository.keyFile, "fetch_opts.key_file": fetch.key_file })),
  };
  return {
    chart: config.chart,
    repo: agreed({ repo: config.repo, "repositoryOpts.repo": repository.repo, "fetch_opts.repo": fetch.repo }),
    version: agreed({ version: config.version, "fetch_opts.version": fetch.version }),
    devel: agreed({ devel: config.devel, "fetch_opts.devel": fetch.devel }),
    verify: agreed({ verify: config.verify, "fetch_opts.verify": fetch.verify }),
    keyring: path(agreed({ keyring: config.keyring, "fetch_opts.keyring": fetch.keyring })),
    plainHttp: config.plainHttp ?? false,
    dependencyUpdate: config.dependencyUpdate,
    access: { ...loginOf(config, context), ...present(files) },
    env: present({
      HELM_PLUGINS: path(settings.pluginsPath),
      HELM_REGISTRY_CONFIG: path(settings.registryConfigPath),
      HELM_REPOSITORY_CONFIG: path(settings.repositoryConfigPath),
    }),
    cache: path(settings.repositoryCache) ?? (process.env.FAIRLEAD_CHART_CACHE || undefined),
    copies: { destination: path(fetch.destination), untarDir: path(fetch.untar_dir), prov: fetch.prov },
  };
}
