import { spawn } from "node:child_process";
import { generateKeyPairSync, verify } from "node:crypto";
import { createServer, type IncomingMessage, request, type ServerResponse } from "node:http";
import { buffer, json } from "node:stream/consumers";
import { type GitHub, startGitHub } from "../rig/github/index.ts";
import { repositoryPayload } from "../rig/github/payloads.ts";
import { type Files, listen, type Untyped } from "../rig/index.ts";

export const APP_ID = "4242";
export const INSTALLATION = 77;

/** The stand-in GitHub as an App sees it: with installation tokens, check runs, and git over HTTP. */
export interface GitHubForApp extends GitHub {
  privateKey: string;
  checkRuns: Untyped[];
  /** The bodies that tokens were asked for with. */
  tokenRequests: Untyped[];
  /** What the App sent to the routes of check runs. */
  checkRequests: { route: string; body: Untyped }[];
  revokeTokens(): void;
}

async function serveGit(folder: string, incoming: IncomingMessage, response: ServerResponse): Promise<void> {
  const { pathname, search } = new URL(incoming.url ?? "", "http://github.invalid");
  const env = {
    PATH: process.env.PATH,
    GIT_PROJECT_ROOT: folder,
    GIT_HTTP_EXPORT_ALL: "1",
    PATH_INFO: pathname.replace(/^.*\.git/, "/.git"),
    QUERY_STRING: search.slice(1),
    REQUEST_METHOD: incoming.method,
    CONTENT_TYPE: incoming.headers["content-type"],
    HTTP_CONTENT_ENCODING: incoming.headers["content-encoding"],
    GIT_PROTOCOL: incoming.headers["git-protocol"]?.toString(),
  };
  const backend = spawn("git", ["http-backend"], { env, stdio: ["pipe", "pipe", "ignore"] });
  incoming.pipe(backend.stdin.on("error", () => {}));
  const output = await buffer(backend.stdout);
  const end = output.indexOf("\r\n\r\n");
  const type = /^Content-Type: (.*)/im.exec(output.subarray(0, end).toString())?.[1] ?? "text/plain";
  response.writeHead(200, { "content-type": type }).end(output.subarray(end + 4));
}

export async function startGitHubForApp(files: Files, { tokenLifeMs = 3_600_000 } = {}): Promise<GitHubForApp> {
  const github = await startGitHub(files);
  const { privateKey, publicKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const tokens = new Map<string, number>();
  const seen: Pick<GitHubForApp, "checkRuns" | "tokenRequests" | "checkRequests"> = {
    checkRuns: [],
    tokenRequests: [],
    checkRequests: [],
  };

  function isApp(token: string): boolean {
    const [header, claims = "", signature = ""] = token.split(".");
    if (!verify("sha256", Buffer.from(`${header}.${claims}`), publicKey, Buffer.from(signature, "base64url")))
      return false;
    const { iss, iat, exp } = JSON.parse(Buffer.from(claims, "base64url").toString());
    const now = Date.now() / 1000;
    return iss === APP_ID && iat <= now && exp > now && exp <= now + 600;
  }

  const appRoutes: Record<string, (body: Untyped) => [number, object]> = {
    "GET /app": () => [200, { id: Number(APP_ID), slug: "fairlead" }],
    [`GET /repos/${github.repository}/installation`]: () => [200, { id: INSTALLATION }],
    [`POST /app/installations/${INSTALLATION}/access_tokens`](body) {
      seen.tokenRequests.push(body);
      const token = github.token({ login: "fairlead[bot]" });
      const expires = Date.now() + tokenLifeMs;
      tokens.set(token, expires);
      return [201, { token, expires_at: new Date(expires).toISOString(), repositories: [repositoryPayload()] }];
    },
  };

  function writeCheckRun(id: string | undefined, body: Untyped): [number, object] {
    const route = "/repos/{owner}/{repo}/check-runs";
    seen.checkRequests.push({ route: id ? `PATCH ${route}/{check_run_id}` : `POST ${route}`, body });
    if (Buffer.byteLength(body.output?.summary ?? "") > 65_535) return [422, { message: "The summary is too long." }];
    const known = id && seen.checkRuns[Number(id) - 1];
    // A run that has completed may get another conclusion, but never starts again.
    if (known) return [200, Object.assign(known, body, known.status === "completed" && { status: "completed" })];
    seen.checkRuns.push({ id: seen.checkRuns.length + 1, ...body });
    return [201, seen.checkRuns.at(-1)];
  }

  const server = createServer(async (incoming, response) => {
    const { method, url = "", headers } = incoming;
    const [scheme = "", given = ""] = (headers.authorization ?? "").split(" ");
    const token = scheme.toLowerCase() === "basic" ? atob(given).replace("x-access-token:", "") : given;
    const answer = ([status, body]: [number, object]): unknown =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
    const ofApp = appRoutes[`${method} ${url}`];
    if (!(ofApp ? isApp(token) : (tokens.get(token) ?? 0) > Date.now()))
      return answer([401, { message: "Bad credentials" }]);
    if (ofApp) return answer(ofApp(method === "POST" ? await json(incoming) : undefined));
    if (url.startsWith(`/${github.repository}.git/`)) return serveGit(github.origin.directory, incoming, response);
    const check = /\/check-runs(?:\/(\d+))?$/.exec(url);
    if (check) return answer(writeCheckRun(check[1], await json(incoming)));
    const onward = request(github.url + url, { method, headers }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode ?? 502, reply.headers)),
    );
    return incoming.pipe(onward.on("error", () => response.destroy()));
  });
  const stop = (): Promise<void> => {
    server.close().closeAllConnections();
    return github.stop();
  };
  return {
    ...github,
    ...seen,
    url: `http://127.0.0.1:${await listen(server)}`,
    privateKey: privateKey.export({ type: "pkcs1", format: "pem" }).toString(),
    revokeTokens: () => tokens.clear(),
    stop,
    [Symbol.asyncDispose]: stop,
  };
}
