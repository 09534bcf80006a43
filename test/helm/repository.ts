import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { listen, readFiles, sharedCluster } from "../rig/index.ts";

// A chart signed with `helm package --sign`, its signer's public key, and another key.
const signed = readFiles(join(import.meta.dirname, "signed"));
const index = {
  apiVersion: "v1",
  entries: { signed: [{ name: "signed", version: "1.0.0", urls: ["signed-1.0.0.tgz"] }] },
};

export const login = { username: "deploy", password: "repository-marker" };

/** A chart repository under a private CA. It asks for `login`, or below /mutual for a client certificate. */
export async function startRepository() {
  const [cert, key] = ["crt", "key"].map((end) =>
    readFileSync(join(sharedCluster().directory, `certs/apiserver.${end}`)),
  );
  const requests: string[] = [];
  const server = createServer({ cert, key, requestCert: true, rejectUnauthorized: false }, (request, response) => {
    const { url, headers, socket } = request;
    requests.push(url);
    if (url.startsWith("/mutual/")) {
      if (!socket.getPeerCertificate().raw) return response.writeHead(403).end();
      return response.end(signed[url.slice("/mutual/".length)] ?? JSON.stringify(index));
    }
    if (headers.authorization !== `Basic ${btoa(`${login.username}:${login.password}`)}`)
      return response.writeHead(401).end();
    response.end(signed[url.slice(1)] ?? JSON.stringify(index));
  });
  return {
    repo: `https://127.0.0.1:${await listen(server)}`,
    requests,
    /** What a checkout needs to use it. */
    files: { ...signed, "ca.crt": cert, "client.key": key, "kept/.keep": "" },
    stop: () => void server.close().closeAllConnections(),
  };
}
