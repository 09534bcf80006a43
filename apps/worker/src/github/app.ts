import { sign } from "node:crypto";
import { Repository, repositoryId } from "@fairlead/github";
import { fail } from "@fairlead/model";
import { Octokit } from "octokit";
import type { AppCredentials, Environment } from "../config/environment.ts";

const REFRESH_MARGIN_MS = 5 * 60_000;

interface Grant {
  token: string;
  expires: number;
  /** For `RunRequest.repository`. */
  identity?: string;
}

/** GitHub allows ten minutes, and advises a start in the past for clocks that differ. */
function appToken({ id, key }: AppCredentials): string {
  const now = Math.floor(Date.now() / 1000);
  const signed = [
    { alg: "RS256", typ: "JWT" },
    { iat: now - 60, exp: now + 9 * 60, iss: id },
  ]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
  return `${signed}.${sign("sha256", Buffer.from(signed), key).toString("base64url")}`;
}

/** The App's access to repositories. Each token is for one repository alone. */
export class GitHubApp {
  readonly serverUrl: string;
  readonly #environment: Environment;
  readonly #grants = new Map<string, Promise<Grant>>();
  readonly #installations = new Map<string, number>();
  #login?: string;

  constructor(environment: Environment) {
    this.#environment = environment;
    this.serverUrl = environment.apiUrl.endsWith("/api/v3")
      ? environment.apiUrl.slice(0, -"/api/v3".length)
      : environment.apiUrl.replace("://api.", "://");
  }

  /** Each delivery names its installation, which saves asking. */
  noteInstallation(name: string, id: number): void {
    this.#installations.set(name.toLowerCase(), id);
  }

  async grant(name: string): Promise<Grant> {
    const key = name.toLowerCase();
    const kept = this.#grants.get(key);
    const grant = await kept?.catch(() => undefined);
    if (grant && grant.expires - Date.now() > REFRESH_MARGIN_MS) return grant;
    if (this.#grants.get(key) === kept) this.#grants.set(key, this.#newGrant(name));
    return this.#grants.get(key) as Promise<Grant>;
  }

  async repository(name: string, signal: AbortSignal): Promise<Repository> {
    const octokit = this.#client(
      async () => `token ${(await this.grant(name)).token}`,
      () => this.#grants.delete(name.toLowerCase()),
    );
    const [owner = "", repo = ""] = name.split("/");
    // Failing that, `Repository` asks who its token is.
    this.#login ??= await this.#asApp(name)
      .call("name the App", (api, { headers, request }) => api("GET /app", { headers, request }))
      .then(
        (app) => (app?.slug ? `${app.slug}[bot]` : undefined),
        () => undefined,
      );
    return new Repository({ octokit, owner, repo, authors: this.#login ? [this.#login] : [], signal });
  }

  #client(authorization: () => Promise<string>, revoked?: () => void): Octokit {
    // `Repository` does the waiting and the retries.
    const octokit = new Octokit({
      baseUrl: this.#environment.apiUrl,
      userAgent: "fairlead-worker",
      throttle: { enabled: false },
      retry: { enabled: false },
    });
    octokit.hook.wrap("request", async (request, options) => {
      const send = async (): Promise<Awaited<ReturnType<typeof request>>> => {
        options.headers.authorization = await authorization();
        return request(options);
      };
      return send().catch((error) => {
        if (error.status !== 401 || !revoked) throw error;
        revoked();
        return send();
      });
    });
    return octokit;
  }

  #asApp(name: string): Repository {
    const app = this.#environment.app ?? fail("bad-environment", "GITHUB_APP_ID is not set.");
    const [owner = "", repo = ""] = name.split("/");
    return new Repository({ octokit: this.#client(async () => `Bearer ${appToken(app)}`), owner, repo, authors: [] });
  }

  async #newGrant(name: string): Promise<Grant> {
    const app = this.#asApp(name);
    const find = (): Promise<{ id: number | bigint }> =>
      app.call(`find the App's installation on ${name}`, (api, common) =>
        api("GET /repos/{owner}/{repo}/installation", common),
      );
    const installation_id = this.#installations.get(name.toLowerCase()) ?? Number((await find()).id);
    // If the App was installed anew, the next attempt must ask.
    this.#installations.delete(name.toLowerCase());
    const { token, expires_at, repositories } = await app.call(
      `give the App a token for ${name}`,
      (api, { repo, headers, request }) =>
        api("POST /app/installations/{installation_id}/access_tokens", {
          installation_id,
          repositories: [repo],
          headers,
          request,
        }),
    );
    this.noteInstallation(name, installation_id);
    const id = repositories?.[0]?.id;
    const identity = id === undefined ? undefined : repositoryId(this.serverUrl, String(id));
    return { token, expires: Date.parse(expires_at), identity };
  }
}
