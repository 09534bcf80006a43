import { createServer } from "node:http";
import { listen } from "../rig/index.ts";

const PAGE_SIZE = 2;

/** A stand-in for the tag list of an OCI registry that admits `reader:password`, directly or for a token. */
export async function startTagServer(
  scheme: "Basic" | "Bearer",
  password: string,
  tags: string[],
): Promise<{ host: string; stop(): void }> {
  const basic = `Basic ${btoa(`reader:${password}`)}`;
  const server = createServer(({ url = "", headers }, response) => {
    const { pathname, searchParams } = new URL(url, "http://registry");
    const answer = (status: number, head: Record<string, string>, body: object = {}): void =>
      void response.writeHead(status, head).end(JSON.stringify(body));
    if (pathname === "/token") {
      const asked = searchParams.get("service") === "tags" && searchParams.get("scope") === "repository:acme/web:pull";
      return asked && headers.authorization === basic ? answer(200, {}, { token: "granted" }) : answer(401, {});
    }
    if (headers.authorization !== (scheme === "Basic" ? basic : "Bearer granted")) {
      return answer(401, { "www-authenticate": `${scheme} realm="http://${headers.host}/token",service="tags"` });
    }
    if (pathname !== "/v2/acme/web/tags/list") return answer(404, {});
    const rest = tags.toSorted().filter((tag) => tag > (searchParams.get("last") ?? ""));
    const page = rest.slice(0, PAGE_SIZE);
    const link = `<${pathname}?n=${PAGE_SIZE}&last=${page.at(-1)}>; rel="next"`;
    answer(200, rest.length > PAGE_SIZE ? { link } : {}, { name: "acme/web", tags: page });
  });
  return { host: `127.0.0.1:${await listen(server)}`, stop: () => server.close().closeAllConnections() };
}
