import { generateKeyPairSync, randomUUID, sign } from "node:crypto";
import { readFileSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { join } from "node:path";
import { sharedCluster } from "../control-plane.ts";
import { listen } from "../ports.ts";
import { REPOSITORY } from "./state.ts";

/** Stands in for GitHub's OIDC issuer, and for the runner's endpoint that hands out its tokens. */
export interface Issuer {
  url: string;
  /** PEM. */
  ca: string;
  /** What a job with `id-token: write` finds in its environment. */
  envFor(repository?: string): Record<string, string>;
  issued: string[];
  stop(): void;
}

export async function startIssuer(lifeSeconds: number): Promise<Issuer> {
  const { publicKey, privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const jobs = new Map<string, string>();
  const issued: string[] = [];
  const encode = (part: object): string => Buffer.from(JSON.stringify(part)).toString("base64url");
  const mint = (repository: string, aud: string | null): string => {
    const iat = Math.floor(Date.now() / 1000);
    const claims = { iss: url, aud, iat, exp: iat + lifeSeconds, jti: randomUUID(), repository, sub: repository };
    const signed = `${encode({ alg: "RS256", kid: "1", typ: "JWT" })}.${encode(claims)}`;
    issued.push(`${signed}.${sign("sha256", Buffer.from(signed), privateKey).toString("base64url")}`);
    return issued.at(-1) as string;
  };
  const listener: RequestListener = (request, response) => {
    const { pathname, searchParams } = new URL(request.url ?? "", url);
    const repository = jobs.get(request.headers.authorization ?? "");
    const answers: Record<string, () => object | undefined> = {
      "/.well-known/openid-configuration": () => ({ issuer: url, jwks_uri: `${url}/keys` }),
      "/keys": () => ({ keys: [{ ...publicKey.export({ format: "jwk" }), kid: "1", alg: "RS256", use: "sig" }] }),
      "/token": () => (repository ? { value: mint(repository, searchParams.get("audience")) } : undefined),
    };
    const body = answers[pathname]?.();
    response.writeHead(body ? 200 : 401, { "content-type": "application/json" }).end(JSON.stringify(body ?? {}));
  };
  // The API server insists on TLS, and the shared cluster has a certificate for the loopback address.
  const { ca, directory } = sharedCluster();
  const secure = createTlsServer({ cert: ca, key: readFileSync(join(directory, "certs/apiserver.key")) }, listener);
  const runner = createServer(listener);
  const url = `https://127.0.0.1:${await listen(secure)}`;
  const tokenUrl = `http://127.0.0.1:${await listen(runner)}/token?api-version=2.0`;
  return {
    url,
    ca,
    issued,
    envFor(repository = REPOSITORY) {
      const token = randomUUID();
      jobs.set(`Bearer ${token}`, repository);
      return { ACTIONS_ID_TOKEN_REQUEST_URL: tokenUrl, ACTIONS_ID_TOKEN_REQUEST_TOKEN: token };
    },
    stop() {
      for (const server of [secure, runner]) server.close().closeAllConnections();
    },
  };
}
