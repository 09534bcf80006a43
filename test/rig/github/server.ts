import type { IncomingMessage, RequestListener } from "node:http";
import { text } from "node:stream/consumers";
import type { Untyped } from "../api.ts";
import { type Answer, Refusal, routes } from "./routes.ts";
import { type Identity, REPOSITORY, type State } from "./state.ts";

export interface Exchange {
  /** As `GET /repos/{owner}/{repo}/pulls/{pull_number}`. */
  route: string;
  url: string;
  apiVersion?: string;
  body: Untyped;
  answer: Answer;
  time: number;
}

/** Stands in for the answer to the next requests whose route matches. */
export interface Fault {
  route: RegExp;
  status: number;
  /** Default: 1. */
  times?: number;
  /** Seconds. Makes a 403 or 429 a secondary rate limit. */
  retryAfter?: number;
  headers?: Record<string, string>;
  /** Default: an error message. */
  body?: unknown;
  /** The request takes effect, and only its answer is lost. */
  afterEffect?: boolean;
}

export interface Traffic {
  tokens: Map<string, Identity>;
  faults: Fault[];
  requests: Exchange[];
  /** Requests that the stand-in has no answer to. */
  unexpected: string[];
}

const CONTENT_WRITES_A_MINUTE = 80;

function faultAnswer({ status, retryAfter, headers, body }: Omit<Fault, "route">): Answer {
  if (retryAfter === undefined) return { status, headers, body: body ?? { message: "Injected failure" } };
  const message = "You have exceeded a secondary rate limit.";
  return { status, headers: { ...headers, "retry-after": String(retryAfter) }, body: { message } };
}

function match(line: string): { route: string; params: Record<string, string> } | undefined {
  for (const route of Object.keys(routes)) {
    const found = new RegExp(`^${route.replace(/\{(\w+)\}/g, "(?<$1>[^/]+)")}$`).exec(line);
    if (!found) continue;
    const params = Object.entries(found.groups ?? {}).map(([name, value]) => [name, decodeURIComponent(value)]);
    return { route, params: Object.fromEntries(params) };
  }
  return undefined;
}

export function apiListener(state: State, traffic: Traffic): RequestListener {
  function serve(
    request: IncomingMessage,
    url: URL,
    route: string,
    params: Record<string, string>,
    body: unknown,
  ): Answer {
    const identity = traffic.tokens.get(request.headers.authorization?.replace(/^(token|bearer) /i, "") ?? "");
    if (!identity) throw new Refusal(401, "Bad credentials");
    if (params.repo && `${params.owner}/${params.repo}` !== REPOSITORY) throw new Refusal(404, "Not Found");
    const { permission, answer } = routes[route] as (typeof routes)[string];
    const granted = permission ? identity.permissions[permission] : "write";
    if (!granted || (request.method !== "GET" && granted !== "write")) {
      throw new Refusal(403, "Resource not accessible by integration");
    }
    const created = traffic.requests.filter(({ answer, time }) => answer.status === 201 && time > Date.now() - 60_000);
    if (request.method === "POST" && created.length >= CONTENT_WRITES_A_MINUTE) {
      return faultAnswer({ status: 403, retryAfter: 60 });
    }
    return answer({ state, identity, params, url, body });
  }

  async function exchange(request: IncomingMessage): Promise<Answer> {
    const url = new URL(request.url ?? "", state.url);
    const matched = match(`${request.method} ${url.pathname}`);
    if (!matched) throw new Error("no such route");
    const { route, params } = matched;
    const sent = await text(request);
    const body = sent ? JSON.parse(sent) : undefined;
    const fault = traffic.faults.find((each) => each.route.test(route) && (each.times ?? 1) > 0);
    if (fault) fault.times = (fault.times ?? 1) - 1;
    let answer: Answer;
    try {
      if (fault?.afterEffect) serve(request, url, route, params, body);
      answer = fault ? faultAnswer(fault) : serve(request, url, route, params, body);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      answer = { status: error.status, body: { message: error.message, documentation_url: state.url } };
    }
    const apiVersion = request.headers["x-github-api-version"]?.toString();
    traffic.requests.push({ route, url: url.pathname + url.search, apiVersion, body, answer, time: Date.now() });
    return answer;
  }

  return async (request, response) => {
    const { status, headers, body } = await exchange(request).catch((error): Answer => {
      traffic.unexpected.push(`${request.method} ${request.url}: ${error.message}`);
      return { status: 400, body: { message: "The stand-in GitHub did not expect this request." } };
    });
    response.writeHead(status, { "content-type": "application/json; charset=utf-8", ...headers });
    response.end(JSON.stringify(body));
  };
}
