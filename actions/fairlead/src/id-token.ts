import { setTimeout as sleep } from "node:timers/promises";

// `getIDToken` of @actions/core prints the token in a workflow command, on the output that the caller parses.

export const EXEC_API_VERSION = "client.authentication.k8s.io/v1";

const MAX_ATTEMPTS = 4;
const TIMEOUT_MS = 20_000;
/** A token is given up when this much of its life has passed, so that none expires on its way to the server. */
const USED_SHARE = 0.8;

async function requestToken(audience: string): Promise<string> {
  const { ACTIONS_ID_TOKEN_REQUEST_URL: address, ACTIONS_ID_TOKEN_REQUEST_TOKEN: bearer } = process.env;
  if (!address || !bearer) throw new Error("this job has no OIDC token. Grant `id-token: write` in its permissions.");
  const url = new URL(address);
  url.searchParams.set("audience", audience);
  for (let attempt = 1; ; attempt++) {
    const options = { headers: { authorization: `Bearer ${bearer}` }, signal: AbortSignal.timeout(TIMEOUT_MS) };
    const answer = await fetch(url, options).catch(() => undefined);
    if (answer?.ok) return ((await answer.json()) as { value: string }).value;
    const transient = !answer || answer.status === 429 || answer.status >= 500;
    if (!transient || attempt === MAX_ATTEMPTS) {
      throw new Error(`GitHub gave no OIDC token (${answer?.status ?? "no answer"}). Run the job again.`);
    }
    await sleep(250 * 2 ** attempt);
  }
}

function expiryOf(token: string): string {
  const { exp } = JSON.parse(Buffer.from(token.split(".")[1] ?? "", "base64url").toString());
  return new Date(Date.now() + (exp * 1000 - Date.now()) * USED_SHARE).toISOString();
}

/** Prints an ExecCredential that holds a new OIDC token of the job's. */
export async function printCredential(audience: string): Promise<void> {
  try {
    const token = await requestToken(audience);
    const status = { token, expirationTimestamp: expiryOf(token) };
    process.stdout.write(JSON.stringify({ apiVersion: EXEC_API_VERSION, kind: "ExecCredential", status }));
  } catch (error) {
    // A parser's message would quote what it read.
    process.stderr.write(error instanceof SyntaxError ? "GitHub's answer is no token." : (error as Error).message);
    process.exitCode = 1;
  }
}
