import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { parse } from "yaml";
import { listen } from "./ports.ts";
import { exec } from "./process.ts";
import { type Files, scratchProject } from "./scratch.ts";
import { tool } from "./tools.ts";

export interface Registry {
  /** The address of its classic chart repository. */
  repo: string;
  /** The `oci://` address under which it holds the same charts. */
  oci: string;
  /** The paths that were asked for, in order. */
  requests: string[];
  /** Packages a chart with Helm, and serves it both ways. */
  publish(chart: Files): Promise<void>;
  stop(): Promise<void>;
}

const MANIFEST_TYPE = "application/vnd.oci.image.manifest.v1+json";

function digestOf(content: Buffer): string {
  return `sha256:${createHash("sha256").update(content).digest("hex")}`;
}

/** A loopback chart repository, and a stand-in for the pull side of an OCI registry. */
export async function startRegistry(login?: { username: string; password: string }): Promise<Registry> {
  const served = new Map<string, { type: string; content: Buffer }>();
  const entries: Record<string, { version: string }[]> = {};
  const requests: string[] = [];
  const serve = (path: string, type: string, content: Buffer | object): Buffer => {
    const bytes = Buffer.isBuffer(content) ? content : Buffer.from(JSON.stringify(content));
    served.set(path, { type, content: bytes });
    return bytes;
  };
  serve("/v2/", "application/json", {});

  const server = createServer(({ url = "", headers }, response) => {
    const path = url.replace(/\?.*/, "");
    requests.push(path);
    if (login && headers.authorization !== `Basic ${btoa(`${login.username}:${login.password}`)}`) {
      return void response.writeHead(401, { "www-authenticate": 'Basic realm="charts"' }).end();
    }
    const { type, content } = served.get(path) ?? {};
    if (!content) return void response.writeHead(404).end();
    const head = { "content-type": type, "content-length": content.length, "docker-content-digest": digestOf(content) };
    response.writeHead(200, head).end(content);
  });
  const host = `127.0.0.1:${await listen(server)}`;

  async function publish(chart: Files): Promise<void> {
    const { directory } = scratchProject(chart);
    const metadata = parse(readFileSync(join(directory, "Chart.yaml"), "utf8"));
    const { name, version } = metadata;
    const file = `${name}-${version}.tgz`;
    await exec(tool("helm"), ["package", "."], { cwd: directory });
    const archive = serve(`/${file}`, "application/gzip", readFileSync(join(directory, file)));
    entries[name] = [...(entries[name] ?? []), { ...metadata, urls: [file] }];
    serve("/index.yaml", "application/json", { apiVersion: "v1", entries });

    const base = `/v2/charts/${name}`;
    const blob = (mediaType: string, content: Buffer): object => {
      serve(`${base}/blobs/${digestOf(content)}`, "application/octet-stream", content);
      return { mediaType, digest: digestOf(content), size: content.length };
    };
    const manifest = serve(`${base}/manifests/${version}`, MANIFEST_TYPE, {
      schemaVersion: 2,
      config: blob("application/vnd.cncf.helm.config.v1+json", Buffer.from(JSON.stringify(metadata))),
      layers: [blob("application/vnd.cncf.helm.chart.content.v1.tar+gzip", archive)],
    });
    serve(`${base}/manifests/${digestOf(manifest)}`, MANIFEST_TYPE, manifest);
    serve(`${base}/tags/list`, "application/json", { name, tags: entries[name].map((entry) => entry.version) });
  }

  return {
    repo: `http://${host}`,
    oci: `oci://${host}/charts`,
    requests,
    publish,
    stop: () => new Promise((resolve) => server.close(() => resolve()).closeAllConnections()),
  };
}
