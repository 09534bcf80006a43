import * as z from "zod";
import { deferred } from "./deferred-schema.ts";
import { equalJson, type Json } from "./json.ts";
import { fail } from "./problem.ts";
import { type BackendConfig, backendSchema, type SecretStoreConfig, secretStoreSchema } from "./store-options.ts";

const PRIVILEGES = {
  command: "A command step",
  modules: "A user module",
  postRenderers: "A post-renderer",
  plugins: "A Helm or Kustomize plug-in",
  terraform: "Terraform",
  lookup: "A chart that may use `lookup`, as any helmRelease may,",
  sops: "Decrypting with SOPS",
  prometheus: "A canary's query to Prometheus",
  downloads: "A remote chart, values schema or Kustomize base",
};

export type Privilege = keyof typeof PRIVILEGES;

/** What a repository may use of the machine that deploys it. A run with no allowance may use everything. */
export const allowanceSchema = deferred(() => {
  const switches = Object.fromEntries(Object.keys(PRIVILEGES).map((name) => [name, z.boolean()]));
  return z
    .strictObject({
      ...(switches as Record<Privilege, z.ZodBoolean>),
      env: z.array(z.string().min(1)),
      backends: z.array(backendSchema),
      secretStores: z.array(secretStoreSchema),
    })
    .partial();
});

export type Allowance = z.infer<typeof allowanceSchema>;

/** What any program needs to start and to reach the network. */
const HARMLESS = /^(?:PATH|HOME|TMPDIR|TZ|LANG|LC_\w+|SSL_CERT_(?:FILE|DIR)|(?:HTTPS?|NO)_PROXY)$/i;

function refuse(what: string, remedy: string): never {
  return fail("not-allowed", `${what} is not allowed for this repository. The worker's operator can ${remedy}.`);
}

export function allows(allow: Allowance | undefined, privilege: Privilege): boolean {
  return !allow || allow[privilege] === true;
}

export function requirePrivilege(allow: Allowance | undefined, privilege: Privilege): void {
  if (!allows(allow, privilege)) refuse(PRIVILEGES[privilege], `set \`allow.${privilege}\``);
}

export function requireVariable(allow: Allowance | undefined, name: string): void {
  if (allow && !allow.env?.includes(name)) refuse(`The environment variable ${name}`, "add it to `allow.env`");
}

function isListed(config: object, list: object[] = []): boolean {
  return list.some((entry) => equalJson(entry as Json, config as Json));
}

/** The cluster's own needs no leave, as it is reached with the target's credentials. */
export function requireBackend(allow: Allowance | undefined, config: BackendConfig): void {
  if (!allow || config.type === "kubernetes" || isListed(config, allow.backends)) return;
  refuse(`This ${config.type} backend`, "copy its settings to `allow.backends`");
}

export function requireSecretStore(allow: Allowance | undefined, config: SecretStoreConfig): void {
  if (!allow || config.provider.fake || isListed(config, allow.secretStores)) return;
  refuse("This secret store", "copy its settings to `allow.secretStores`");
}

/** Laid over this process's environment, it removes what the repository's programs may not inherit. */
export function withheldVariables(allow: Allowance | undefined): Record<string, undefined> {
  const names = allow
    ? Object.keys(process.env).filter((name) => !HARMLESS.test(name) && !allow.env?.includes(name))
    : [];
  return Object.fromEntries(names.map((name) => [name, undefined]));
}
