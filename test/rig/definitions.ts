import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import type { Cluster } from "./cluster.ts";

type Kind = [group: string, kind: string, fieldsOfSpec: string[]];

/** A folder with the upstream CRDs that tests need, anywhere below it. Without it, small ones stand in. */
const upstream = process.env.FAIRLEAD_TEST_CRDS;
const OPEN = { type: "object", "x-kubernetes-preserve-unknown-fields": true };

function smallDefinition([group, kind, fields]: Kind): object {
  const plural = `${kind.toLowerCase()}s`;
  const typeOf = (field: string): object =>
    field === "selector" ? OPEN : { type: "array", items: field.startsWith("host") ? { type: "string" } : OPEN };
  const spec = {
    type: "object",
    required: fields,
    properties: Object.fromEntries(fields.map((field) => [field, typeOf(field)])),
  };
  const schema = { openAPIV3Schema: { type: "object", properties: { spec } } };
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}`, annotations: { "api-approved.kubernetes.io": "unapproved, for tests" } },
    spec: {
      group,
      scope: "Namespaced",
      names: { kind, plural },
      versions: [{ name: "v1", served: true, storage: true, schema }],
    },
  };
}

function upstreamDefinition(folder: string, [group, kind]: Kind): string {
  const text = readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((name) => name.endsWith(".yaml"))
    .map((name) => readFileSync(join(folder, name), "utf8"))
    .find((content) => content.includes(`\n  name: ${kind.toLowerCase()}s.${group}\n`));
  return text ?? expect.unreachable(`${folder} lacks the CRD of ${kind}`);
}

export async function installDefinitions(cluster: Cluster, kinds: Kind[]): Promise<void> {
  const definitions = kinds.map((kind) =>
    upstream ? upstreamDefinition(upstream, kind) : JSON.stringify(smallDefinition(kind)),
  );
  await cluster.kubectl(["create", "-f", "-"], `---\n${definitions.join("\n---\n")}`);
  await cluster.kubectl(["wait", "--for=condition=Established", "crd", "--all"]);
}
