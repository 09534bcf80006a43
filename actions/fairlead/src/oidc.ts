import { fail, isObject, type Json, type JsonObject, parseYamlDocuments, stringifyJson } from "@fairlead/model";
import { EXEC_API_VERSION } from "./id-token.ts";

const USER = "github-oidc";

function entries(list: Json | undefined): JsonObject[] {
  return Array.isArray(list) ? list.filter(isObject) : [];
}

/**
 * Gives the job's OIDC identity to each context that has no credentials. As a credential plugin, it is asked again
 * whenever a token runs out, by Helm too.
 */
export function withOidc(kubeconfig: string | undefined, audience: string): string {
  const [config] = parseYamlDocuments(kubeconfig ?? "", "the kubeconfig input");
  const { users, contexts } = isObject(config) ? config : ({} as JsonObject);
  const signedIn = entries(users).filter(({ user }) => isObject(user) && Object.keys(user).length > 0);
  const open = entries(contexts)
    .map(({ context }) => context)
    .filter(isObject)
    .filter(({ user }) => !signedIn.some(({ name }) => name === user));
  if (open.length === 0) {
    fail("bad-input", "The input oidc-audience needs the input kubeconfig, with a context that names no user.");
  }
  for (const context of open) context.user = USER;
  // Helm may run the plugin with less than this process's environment.
  const request = Object.entries(process.env).flatMap(([name, value]) =>
    name.startsWith("ACTIONS_ID_TOKEN_REQUEST_") ? { name, value } : [],
  );
  const exec = {
    apiVersion: EXEC_API_VERSION,
    command: process.execPath,
    args: [process.argv[1], "id-token", audience],
    env: [{ name: "NODE_USE_ENV_PROXY", value: "1" }, ...request],
    interactiveMode: "Never",
  };
  return stringifyJson({ ...(config as JsonObject), users: [...signedIn, { name: USER, user: { exec } }] });
}
