import { request as httpRequest, type IncomingMessage } from "node:http";
import { request as httpsRequest } from "node:https";
import { text } from "node:stream/consumers";
import { rootCertificates } from "node:tls";
import { pause, retryAfterMs } from "@fairlead/kube";
import { fail, isObject, type JsonObject, valueAt } from "@fairlead/model";

export interface Login {
  /** Base64 of `username:password`. */
  basic?: string;
  ca?: string;
  insecure?: boolean;
}

const DOCKER_HUB = "registry-1.docker.io";
const LOOPBACK = /^(?:localhost|127\.\d+\.\d+\.\d+|\[::1\])(?::\d+)?$/;
const TIMEOUT_MS = 30_000;
const MAX_REQUESTS = 1000;
const MAX_RETRIES = 3;
const MAX_REDIRECTS = 10;

/** The host that serves a registry, however a login or an image spells it. */
function registryHost(address: string): string {
  const host = address.replace(/^https?:\/\//, "").replace(/\/.*/, "");
  return /^(?:index\.)?docker\.io$/.test(host) ? DOCKER_HUB : host;
}

/** As Docker reads a name: its first part is a registry only if it looks like a host. */
function locateImage(image: string): { host: string; repository: string } {
  const [first = "", ...rest] = image.split("/");
  const named = rest.length > 0 && /[.:]|^localhost$/.test(first);
  const [host, path] = named ? [registryHost(first), rest.join("/")] : [DOCKER_HUB, image];
  return { host, repository: host === DOCKER_HUB && !path.includes("/") ? `library/${path}` : path };
}

function isHost(pattern: string, host: string): boolean {
  const [wanted, labels] = [pattern.split("."), host.split(".")];
  return wanted.length === labels.length && wanted.every((label, at) => label === "*" || label === labels[at]);
}

/** As the kubelet reads a login's address: `*` stands for one label of a host, and the longest path that fits wins. */
export function loginFor(image: string, logins: [address: string, Login][]): Login {
  const { host, repository } = locateImage(image);
  const fitting = logins.flatMap(([address, login]) => {
    const path = address.replace(/^(?:https?:\/\/)?[^/]*(?:\/v[12](?=\/|$))?\/?/, "").replace(/\/?$/, "/");
    const fits = isHost(registryHost(address), host) && (path === "/" || `${repository}/`.startsWith(path));
    return fits ? { login, rank: path.length - (address.includes("*") ? 0.5 : 0) } : [];
  });
  return fitting.sort((one, other) => other.rank - one.rank)[0]?.login ?? {};
}

interface Answer extends Pick<IncomingMessage, "statusCode" | "headers"> {
  body: string;
}

function jsonOf({ body }: Answer): JsonObject {
  try {
    const value: unknown = JSON.parse(body);
    return isObject(value) ? value : {};
  } catch {
    return {};
  }
}

function isRedirect({ statusCode = 0, headers }: Answer): boolean {
  return statusCode >= 300 && statusCode < 400 && headers.location !== undefined;
}

/** Lists one image's tags, by the OCI distribution API. */
export class TagLister {
  readonly #image: string;
  readonly #login: Login;
  readonly #signal: AbortSignal;

  constructor(image: string, login: Login, signal: AbortSignal) {
    this.#image = image;
    this.#login = login;
    this.#signal = signal;
  }

  async list(): Promise<string[]> {
    const { host, repository } = locateImage(this.#image);
    const scheme = LOOPBACK.test(host) && !this.#login.ca && !this.#login.insecure ? "http" : "https";
    let url = this.#url(`${scheme}://${host}/v2/${repository}/tags/list`);
    const { origin } = url;
    const tags: string[] = [];
    const grants = new Map<string, string | undefined>();
    let justAuthorized: string | undefined;
    for (let count = 0; count < MAX_REQUESTS; count++) {
      const answer = await this.#get(url, grants.get(url.origin));
      const { statusCode, headers } = answer;
      if (statusCode === 401 && justAuthorized !== url.origin) {
        // A link or a redirect may lead anywhere, and the login is for this registry alone.
        const login = url.origin === origin ? this.#login.basic : undefined;
        grants.set(url.origin, await this.#authorize(headers["www-authenticate"] ?? "", repository, login));
        justAuthorized = url.origin;
      } else if (isRedirect(answer)) {
        url = this.#url(headers.location ?? "", url);
      } else {
        const page = this.#content(answer).tags;
        // A repository whose tags were all deleted has null.
        if (page !== null && !Array.isArray(page)) this.#refuse("the answer is no list of tags");
        tags.push(...(page ?? []).map(String));
        const next = /<([^>]+)>[^,]*rel="?next/.exec(String(headers.link ?? ""))?.[1];
        if (!next) return tags;
        url = this.#url(next, url);
        justAuthorized = undefined;
      }
    }
    return this.#refuse(`the list is over the limit of ${MAX_REQUESTS} pages`);
  }

  async #authorize(challenges: string, repository: string, login: string | undefined): Promise<string | undefined> {
    const basic = login && `Basic ${login}`;
    const [, challenge] = /(?:^|,)\s*bearer\b(.*)/i.exec(challenges) ?? [];
    if (challenge === undefined) return basic;
    const parameters = [...challenge.matchAll(/(\w+)=(?:"([^"]*)"|([^\s,]*))/g)];
    const parameter = (name: string): string | undefined => {
      const [, , quoted, bare] = parameters.find(([, key]) => key?.toLowerCase() === name) ?? [];
      return quoted ?? bare;
    };
    const realm = this.#url(parameter("realm") ?? "");
    if (basic && realm.protocol !== "https:" && !LOOPBACK.test(realm.host))
      this.#refuse("its token service has no TLS");
    const service = parameter("service");
    if (service) realm.searchParams.set("service", service);
    const scopes = parameter("scope") || `repository:${repository}:pull`;
    for (const scope of scopes.split(" ")) realm.searchParams.append("scope", scope);
    let answer = await this.#get(realm, basic);
    for (let [url, hops] = [realm, 0]; isRedirect(answer) && hops < MAX_REDIRECTS; hops++) {
      url = this.#url(answer.headers.location ?? "", url);
      answer = await this.#get(url, url.origin === realm.origin ? basic : undefined);
    }
    const { token, access_token } = this.#content(answer);
    return `Bearer ${token || access_token || this.#refuse("its token service gave no token")}`;
  }

  #content(answer: Answer): JsonObject {
    const { statusCode } = answer;
    if (statusCode === 200) return jsonOf(answer);
    const remedy = this.#login.basic ? "Check the login in registrySecrets" : "Add a login to registrySecrets";
    const code = /^[A-Z_]+$/.exec(String(valueAt(jsonOf(answer), ["errors", 0, "code"])))?.[0];
    return this.#refuse(
      `the registry answered ${statusCode}${code ? ` ${code}` : ""}${statusCode === 401 || statusCode === 403 ? `. ${remedy}` : ""}`,
    );
  }

  async #get(url: URL, authorization: string | undefined): Promise<Answer> {
    for (let retries = 0; ; retries++) {
      const answer = await this.#send(url, authorization).catch((error: NodeJS.ErrnoException) => {
        this.#signal.throwIfAborted();
        return this.#refuse(`${url.host} cannot be reached (${error.code ?? error.name})`);
      });
      if (![429, 500, 502, 503, 504].includes(answer.statusCode ?? 0) || retries === MAX_RETRIES) return answer;
      const asked = answer.headers["retry-after"];
      await pause(Math.min(asked ? retryAfterMs(asked, Date.now()) : 500 * 2 ** retries, TIMEOUT_MS), this.#signal);
    }
  }

  async #send(url: URL, authorization: string | undefined): Promise<Answer> {
    const options = {
      headers: { accept: "application/json", ...(authorization && { authorization }) },
      signal: AbortSignal.any([this.#signal, AbortSignal.timeout(TIMEOUT_MS)]),
      // Added to the public authorities, as Docker does, since the token service may be on another host.
      ca: this.#login.ca && [...rootCertificates, this.#login.ca],
      rejectUnauthorized: !this.#login.insecure,
    };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      (url.protocol === "http:" ? httpRequest : httpsRequest)(url, options, resolve).on("error", reject).end();
    });
    return { statusCode: response.statusCode, headers: response.headers, body: await text(response) };
  }

  #url(address: string, base?: URL): URL {
    return URL.canParse(address, base?.href) ? new URL(address, base) : this.#refuse("an address is not valid");
  }

  #refuse(why: string): never {
    return fail("registry-failed", `The tags of ${this.#image} cannot be listed: ${why}.`);
  }
}
