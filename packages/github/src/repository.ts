import { setTimeout as sleep } from "node:timers/promises";
import { FairleadError, once, problem } from "@fairlead/model";
import type { Octokit, RequestError } from "octokit";

export interface Connection {
  octokit: Pick<Octokit, "request"> & { graphql<Data>(query: string, options: Pick<Common, "request">): Promise<Data> };
  owner: string;
  repo: string;
  /** Logins whose comments are Fairlead's own, beside that of the token. */
  authors: string[];
  /** Ends waits. A request is still sent once, so that a cancelled run can report. */
  signal?: AbortSignal;
}

interface Common {
  [parameter: string]: unknown;
  owner: string;
  repo: string;
  headers: Record<string, string>;
  request: { signal: AbortSignal };
}

type Send<Data, More = object> = (
  api: Octokit["request"],
  common: Common & More,
) => Promise<{ data: Data; headers: { link?: string } }>;

// Later versions drop `merge_commit_sha`.
const API_VERSION = "2022-11-28";
const REQUEST_TIMEOUT_MS = 30_000;
const MAX_ATTEMPTS = 4;
const MAX_WAIT_MS = 10 * 60_000;

export class GitHubError extends FairleadError {
  readonly status: number;
  /** The token lacks a permission, as opposed to being over a rate limit. */
  readonly forbidden: boolean;

  constructor(doing: string, cause: RequestError) {
    const forbidden = cause.status === 403 && rateLimitWait(cause, 1) === undefined;
    // GitHub hides what a token may not see behind a 404.
    const remedy = forbidden || cause.status === 404 ? "Check the job's `permissions`." : "Run the job again.";
    const reason = cause.response ? `${cause.status}: ${cause.message.slice(0, 200)}` : cause.message;
    super(problem("github", `GitHub failed to ${doing} (${reason}). ${remedy}`));
    this.status = cause.response ? cause.status : 500;
    this.forbidden = forbidden;
  }
}

/** In the order that GitHub's documentation gives. Undefined for any other failure. */
function rateLimitWait({ status, response, message }: RequestError, attempt: number): number | undefined {
  if (status !== 403 && status !== 429) return undefined;
  const headers = response?.headers ?? {};
  if (Number(headers["retry-after"]) >= 0) return Number(headers["retry-after"]) * 1000;
  if (headers["x-ratelimit-remaining"] === "0") {
    return Math.max(0, Number(headers["x-ratelimit-reset"]) * 1000 - Date.now()) + 1000;
  }
  return status === 429 || /rate limit/i.test(message) ? 60_000 * 2 ** (attempt - 1) : undefined;
}

/** One repository's REST API. It waits out rate limits, and tries again after a server's or the network's failure. */
export class Repository {
  readonly #connection: Connection;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** `doing` completes "GitHub failed to". A failed request that is not `repeatable` may have taken effect. */
  async call<Data>(doing: string, send: Send<Data>, { repeatable = true } = {}): Promise<Data> {
    return (await this.#send(doing, send, repeatable)).data;
  }

  async list<Item>(doing: string, send: Send<Item[], { page: number; per_page: number }>): Promise<Item[]> {
    const items: Item[] = [];
    for (let page = 1; ; page++) {
      const { data, headers } = await this.#send(doing, (api, common) => send(api, { ...common, page, per_page: 100 }));
      items.push(...data);
      if (!headers.link?.includes('rel="next"')) return items;
    }
  }

  async isOwn(login: string | undefined): Promise<boolean> {
    if (login === undefined) return false;
    return this.#connection.authors.includes(login) || login === (await this.#login());
  }

  /** Only a person's token may ask REST who it is; an App's has to ask GraphQL. If neither answers, no more is trusted. */
  readonly #login = once(async (): Promise<string | undefined> => {
    const askRest: Send<{ login: string }> = (api, { headers, request }) => api("GET /user", { headers, request });
    const askGraphql: Send<{ login: string }> = async (_, { request }) => {
      const { viewer } = await this.#connection.octokit.graphql<{ viewer: { login: string } }>("{ viewer { login } }", {
        request,
      });
      return { data: viewer, headers: {} };
    };
    for (const ask of [askRest, askGraphql]) {
      const user = await this.call("name the token's user", ask).catch(() => undefined);
      if (user) return user.login;
    }
    return undefined;
  });

  async #send<Data>(doing: string, send: Send<Data>, repeatable = true): ReturnType<Send<Data>> {
    const { octokit, owner, repo, signal } = this.#connection;
    for (let attempt = 1; ; attempt++) {
      try {
        const request = { signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) };
        return await send(octokit.request, { owner, repo, headers: { "x-github-api-version": API_VERSION }, request });
      } catch (thrown) {
        const error = thrown as RequestError;
        const transient = repeatable && (!error.response || error.status >= 500);
        const wait = rateLimitWait(error, attempt) ?? (transient ? 250 * 2 ** attempt : Number.POSITIVE_INFINITY);
        const again =
          attempt < MAX_ATTEMPTS && wait <= MAX_WAIT_MS && (await sleep(wait, true, { signal }).catch(() => false));
        if (!again) throw new GitHubError(doing, error);
      }
    }
  }
}

/** Undefined where GitHub knows no such thing. */
export async function orAbsent<Data>(call: Promise<Data>): Promise<Data | undefined> {
  try {
    return await call;
  } catch (error) {
    if (error instanceof GitHubError && error.status === 404) return undefined;
    throw error;
  }
}

/** For `RunRequest.repository`. It survives a rename, and is the same for every front end. */
export function repositoryId(serverUrl: string, id: string | number): string {
  return `${new URL(serverUrl).hostname}/${id}`;
}
