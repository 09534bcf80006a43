import { BlockList, isIP } from "node:net";
import { fail } from "@fairlead/model";

const DEFAULT_PORTS: Record<string, number> = { "http:": 80, "https:": 443, "socks5:": 1080, "socks5h:": 1080 };

export function hostAndPort(url: URL): { host: string; port: number } {
  return { host: url.hostname.replace(/^\[|\]$/g, ""), port: Number(url.port || DEFAULT_PORTS[url.protocol]) };
}

function inSubnet(host: string, subnet: string): boolean {
  const [address = "", bits] = subnet.split("/");
  const version = isIP(address);
  if (!version || version !== isIP(host) || !(Number(bits) <= (version === 4 ? 32 : 128))) return false;
  const family = version === 4 ? "ipv4" : "ipv6";
  const list = new BlockList();
  list.addSubnet(address, Number(bits), family);
  return list.check(host, family);
}

/** One entry of NO_PROXY, by Go's rules. */
function exempts(entry: string, host: string, port: number): boolean {
  if (entry === "*" || entry === host) return true;
  if (entry.includes("/")) return inSubnet(host, entry);
  const [, name = "", onlyPort] = /^\[?(.*?)\]?(?::(\d+))?$/.exec(entry) ?? [];
  if (!name || (onlyPort && Number(onlyPort) !== port)) return false;
  if (isIP(host)) return name === host;
  const domain = name.replace(/^\*\./, ".");
  return domain.startsWith(".") ? host.endsWith(domain) : host === domain || host.endsWith(`.${domain}`);
}

function fromEnvironment(url: URL, env: NodeJS.ProcessEnv): string | undefined {
  const proxy = url.protocol === "https:" ? env.HTTPS_PROXY || env.https_proxy : env.HTTP_PROXY || env.http_proxy;
  if (!proxy) return undefined;
  const { host, port } = hostAndPort(url);
  if (host === "localhost" || host === "::1" || (isIP(host) && host.startsWith("127."))) return undefined;
  const entries = (env.NO_PROXY || env.no_proxy || "").toLowerCase().split(",");
  return entries.some((entry) => exempts(entry.trim(), host, port)) ? undefined : proxy;
}

/** The kubeconfig's `proxy-url`, or else what the environment says, as kubectl reads it. */
export function proxyFor(url: URL, configured?: string, env: NodeJS.ProcessEnv = process.env): URL | undefined {
  const given = configured || fromEnvironment(url, env);
  if (!given) return undefined;
  const text = given.includes("://") ? given : `http://${given}`;
  if (!URL.canParse(text) || !DEFAULT_PORTS[new URL(text).protocol]) {
    const setting = configured ? "proxy-url in the kubeconfig" : "HTTPS_PROXY or HTTP_PROXY";
    fail("proxy-invalid", `The proxy for ${url.origin} is not an http, https or socks5 URL. Correct ${setting}.`);
  }
  return new URL(text);
}
