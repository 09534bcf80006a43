import { createRequire } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { unlessAborted } from "@fairlead/kube";
import { fail, isObject, type ProviderConfig, type SecretStore } from "@fairlead/model";
import type { Access } from "./access.ts";

/** The default export of an on-premises plug-in. It returns undefined when there is no such secret. */
type PlugIn = (request: {
  name: string;
  version?: string;
  attributes: Record<string, string>;
  signal: AbortSignal;
}) => unknown;

export async function plugInStore(
  { name: source, attributes = {} }: ProviderConfig<"onpremises">,
  root: string,
  { signal }: Access,
): Promise<SecretStore> {
  const label = `the plug-in ${source}`;
  const failed = (reason: unknown): never => {
    signal.throwIfAborted();
    const [firstLine] = String(reason instanceof Error ? reason.message : reason).split("\n");
    return fail("secret-store-failed", `Secrets cannot be read from ${label}: ${firstLine}`);
  };
  const load = async (): Promise<{ default?: unknown }> =>
    import(pathToFileURL(createRequire(join(root, "package.json")).resolve(source)).href);
  const { default: plugIn } = await load().catch(failed);
  if (typeof plugIn !== "function") failed("its default export must be a function.");
  return {
    label,
    async read(name, version) {
      const ask = async (): Promise<unknown> => (plugIn as PlugIn)({ name, version, attributes, signal });
      const secret = (await unlessAborted(ask(), signal).catch(failed)) ?? undefined;
      if (secret === undefined || typeof secret === "string" || secret instanceof Uint8Array || isObject(secret))
        return secret;
      return failed(`for ${name} it returned neither text, bytes nor an object.`);
    },
  };
}
