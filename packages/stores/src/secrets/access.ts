import { fail } from "@fairlead/model";
import { fromEnvironment, jsonOf, refusal, send, withRetries } from "../remote.ts";

/** What every secret store is handed. */
export interface Access {
  signal: AbortSignal;
  /** Called with each credential, so that no message can show it. */
  onSecret(value: string): void;
}

export function reading<T>(
  label: string,
  { signal }: Access,
  attempt: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const remedy = "Check its address, and that these credentials may read the secret.";
  return withRetries(
    { code: "secret-store-failed", what: `Secrets cannot be read from ${label}`, remedy },
    { signal },
    attempt,
  );
}

export function requiredVariable(label: string, name: string, ...aliases: string[]): string {
  return (
    fromEnvironment(name, ...aliases) ?? fail("secret-store-credentials", `Set ${name} to read secrets from ${label}.`)
  );
}

export function credential(label: string, access: Access, name: string, ...aliases: string[]): string {
  const value = requiredVariable(label, name, ...aliases);
  access.onSecret(value);
  return value;
}

/** Undefined outside a GitHub job with `id-token: write`. */
export async function githubIdToken(audience: string | undefined, access: Access): Promise<string | undefined> {
  const [address, bearer] = ["URL", "TOKEN"].map((name) => fromEnvironment(`ACTIONS_ID_TOKEN_REQUEST_${name}`));
  if (!address || !bearer) return undefined;
  const url = new URL(address);
  if (audience) url.searchParams.set("audience", audience);
  const about = { code: "secret-store-credentials", what: "GitHub gave no OIDC token", remedy: "Run the job again." };
  return withRetries(about, access, async (signal) => {
    const answer = await send(url, { headers: { authorization: `Bearer ${bearer}` }, signal });
    const { value, message } = jsonOf(answer);
    if (typeof value !== "string") throw refusal(answer, message);
    access.onSecret(value);
    return value;
  });
}

/** AWS and Alicloud name a version by its stage or, after `uuid/`, by its id. */
export function stageOrId(version: string | undefined): { VersionId?: string; VersionStage?: string } {
  return version?.startsWith("uuid/") ? { VersionId: version.slice("uuid/".length) } : { VersionStage: version };
}
