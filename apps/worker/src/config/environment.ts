import { createPrivateKey, type KeyObject } from "node:crypto";
import { devNull } from "node:os";
import { resolve } from "node:path";
import { fail } from "@fairlead/model";
import type { Config } from "./load.ts";

export interface AppCredentials {
  id: string;
  key: KeyObject;
}

export interface Environment {
  port: number;
  host?: string;
  dataDirectory: string;
  databaseUrl?: string;
  apiToken?: string;
  webhookSecret: string;
  apiUrl: string;
  app?: AppCredentials;
  /** All variables, as they were before the worker's own were taken out. */
  variables: NodeJS.ProcessEnv;
}

const OWN = ["DATABASE_URL", "FAIRLEAD_API_TOKEN", "GITHUB_PRIVATE_KEY", "GITHUB_WEBHOOK_SECRET"];

function required(variables: NodeJS.ProcessEnv, name: string, purpose: string): string {
  const value = variables[name];
  return value?.trim() ? value : fail("bad-environment", `${name} is not set. The worker needs it ${purpose}.`);
}

function appOf(variables: NodeJS.ProcessEnv): AppCredentials {
  const purpose = "to read a GitRepository";
  const id = required(variables, "GITHUB_APP_ID", purpose).trim();
  // Many secret stores and env files hold only one line.
  const pem = required(variables, "GITHUB_PRIVATE_KEY", purpose).replaceAll("\\n", "\n");
  try {
    return { id, key: createPrivateKey(pem) };
  } catch {
    return fail("bad-environment", "GITHUB_PRIVATE_KEY is not a private key. Give the content of the App's .pem file.");
  }
}

/** Reads the worker's settings, and takes its secrets and its kubeconfig out of what child processes inherit. */
export function takeEnvironment({ deployments }: Config, env: NodeJS.ProcessEnv = process.env): Environment {
  const variables = { ...env };
  const sources = deployments.map(({ sourceRef }) => sourceRef);
  const ofBuckets = sources.flatMap((ref) => (ref.kind === "Bucket" ? Object.values(ref.credentials ?? {}) : []));
  for (const name of ofBuckets) required(variables, name, "to read a Bucket");
  for (const name of [...OWN, ...ofBuckets]) delete env[name];
  env.KUBECONFIG = devNull;
  const port = Number(variables.PORT || 8080);
  if (!Number.isInteger(port) || port < 0 || port > 65_535) fail("bad-environment", "PORT is not a port number.");
  return {
    port,
    host: variables.FAIRLEAD_HOST || undefined,
    dataDirectory: resolve(variables.FAIRLEAD_DATA_DIR || "fairlead-data"),
    databaseUrl: variables.DATABASE_URL || undefined,
    apiToken: variables.FAIRLEAD_API_TOKEN?.trim() || undefined,
    webhookSecret: required(variables, "GITHUB_WEBHOOK_SECRET", "to tell GitHub's deliveries from forged ones"),
    apiUrl: (variables.GITHUB_API_URL || "https://api.github.com").replace(/\/+$/, ""),
    app: sources.some(({ kind }) => kind === "GitRepository") ? appOf(variables) : undefined,
    variables,
  };
}
