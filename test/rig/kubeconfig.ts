import { writeFileSync } from "node:fs";
import { stringify } from "yaml";
import type { Endpoint } from "./api.ts";

/** Writes a self-contained kubeconfig with one context for each entry, and returns its path. The first is current. */
export function writeKubeconfig(path: string, contexts: Record<string, Endpoint>): string {
  const entries = Object.entries(contexts);
  const config = {
    apiVersion: "v1",
    kind: "Config",
    "current-context": entries[0]?.[0],
    clusters: entries.map(([name, { server, ca }]) => ({
      name,
      cluster: { server, "certificate-authority-data": Buffer.from(ca).toString("base64") },
    })),
    users: entries.map(([name, { token }]) => ({ name, user: { token } })),
    contexts: entries.map(([name]) => ({ name, context: { cluster: name, user: name } })),
  };
  writeFileSync(path, stringify(config, { lineWidth: 0 }), { mode: 0o600 });
  return path;
}
