import { spawn } from "node:child_process";
import { isObject, type JsonObject, stringifyJson } from "@fairlead/model";
import type { Context } from "../context.ts";
import { bearer, type Credential, failCredentials, readPem } from "./credential.ts";

// The client library's ExecAuth sets no KUBERNETES_EXEC_INFO, ignores installHint, and runs the plugin once for
// each concurrent request. `runProgram` cannot lend the terminal that a sign-in prompt needs.

interface ExecConfig {
  apiVersion?: string;
  command?: string;
  args?: string[] | null;
  env?: { name: string; value: string }[] | null;
  installHint?: string;
  provideClusterInfo?: boolean;
  interactiveMode?: string;
}

interface ExecStatus {
  token?: string;
  clientCertificateData?: string;
  clientKeyData?: string;
  expirationTimestamp?: string;
}

const UNATTENDED_LIMIT_MS = 120_000;

function clusterInfo(context: Context): JsonObject {
  const { cluster, clusterFields } = context;
  const extensions = Array.isArray(clusterFields.extensions) ? clusterFields.extensions.filter(isObject) : [];
  const authority = readPem(context, cluster.caData, cluster.caFile);
  return {
    server: cluster.server,
    "tls-server-name": cluster.tlsServerName,
    "insecure-skip-tls-verify": cluster.skipTLSVerify || undefined,
    "certificate-authority-data": authority && Buffer.from(authority).toString("base64"),
    "proxy-url": cluster.proxyUrl,
    config: extensions.find(({ name }) => name === "client.authentication.k8s.io/exec")?.extension,
  };
}

/** Resolves to the plugin's standard output, and rejects with a phrase that says what went wrong. */
function execute(exec: ExecConfig, info: JsonObject, interactive: boolean, signal: AbortSignal): Promise<string> {
  const added = Object.fromEntries((exec.env ?? []).map(({ name, value }) => [name, value]));
  return new Promise((resolve, reject) => {
    const child = spawn(exec.command ?? "", (exec.args ?? []).map(String), {
      env: { ...process.env, ...added, KUBERNETES_EXEC_INFO: stringifyJson(info) },
      stdio: interactive ? ["inherit", "pipe", "inherit"] : ["ignore", "pipe", "pipe"],
      signal,
    });
    const giveUp = (): void => {
      child.kill("SIGKILL");
      reject(new Error(`gave no answer in ${UNATTENDED_LIMIT_MS / 1000} s. Check that it needs no sign-in.`));
    };
    const timer = interactive ? undefined : setTimeout(giveUp, UNATTENDED_LIMIT_MS).unref();
    const output: Buffer[] = [];
    const complaints: Buffer[] = [];
    child.stdout?.on("data", (chunk: Buffer) => output.push(chunk));
    child.stderr?.on("data", (chunk: Buffer) => complaints.push(chunk));
    child.on("error", ({ code }: NodeJS.ErrnoException) => {
      const missing = `is not installed. ${exec.installHint?.trim() || "Install it, or put it on PATH."}`;
      reject(new Error(code === "ENOENT" ? missing : `could not be started (${code}).`));
    });
    child.on("close", (code, killedBy) => {
      clearTimeout(timer);
      if (code === 0) return resolve(Buffer.concat(output).toString());
      const said = Buffer.concat(complaints).toString().trim().slice(-1000);
      reject(new Error(`failed (${killedBy ?? `exit ${code}`})${said ? `: ${said}` : "."}`));
    });
  });
}

function parseOutput(output: string): ExecStatus {
  try {
    return JSON.parse(output).status ?? {};
  } catch {
    // The parser's message would quote the output, which may be a token.
    return {};
  }
}

export async function runPlugin(context: Context, exec: ExecConfig, signal: AbortSignal): Promise<Credential> {
  const failed = (why: string): never => failCredentials(context, `the credential plugin "${exec.command}" ${why}`);
  const interactive = exec.interactiveMode !== "Never" && process.stdin.isTTY === true;
  if (exec.interactiveMode === "Always" && !interactive) failed("needs a terminal. Use credentials that need none.");
  const spec = { interactive, cluster: exec.provideClusterInfo ? clusterInfo(context) : undefined };
  const info = { kind: "ExecCredential", apiVersion: exec.apiVersion, spec };
  const output = await execute(exec, info, interactive, signal).catch((error: Error) => failed(error.message));
  const { token, clientCertificateData: cert, clientKeyData: key, expirationTimestamp } = parseOutput(output);
  if (!token && !(cert && key)) failed("printed no ExecCredential with a token or a certificate. Try it by hand.");
  return {
    authorization: token ? bearer(context, String(token)) : undefined,
    cert,
    key,
    expiresAt: Date.parse(expirationTimestamp ?? "") || undefined,
  };
}
