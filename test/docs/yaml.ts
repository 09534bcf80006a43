import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parseYamlDocuments } from "@fairlead/model";
import { parsePolicies } from "@fairlead/render";
import { loadConfig } from "../../apps/worker/src/config/load.ts";
import { configSchema } from "../../apps/worker/src/config/schema.ts";
import { clustersSchema, projectSchema, workspaceSchema } from "../../packages/render/src/project/schema.ts";
import { appSchema } from "../../packages/render/src/steps/app/schema.ts";
import { lintWorkflows } from "../rig/actionlint.ts";
import { root, scratchProject, startControlPlane } from "../rig/index.ts";
import { renderApp, renderWith } from "./host.ts";

const DEPLOYMENT = {
  name: "shop",
  sourceRef: { kind: "GitRepository", name: "acme/shop", branch: "main" },
  target: "prod",
};

function loadWorker(content) {
  return loadConfig(join(scratchProject({ "worker.yaml": content }).directory, "worker.yaml"));
}

async function checkWorkflow(text) {
  const findings = await lintWorkflows({ "example.yml": text });
  if (findings) throw new Error(findings);
}

/** The workspace's modules check their config once a project uses them. */
function checkWorkspace(value, text) {
  const databases = Object.keys(value.modules ?? {}).filter((name) => ["postgres", "mysql"].includes(name));
  const accessories = Object.fromEntries(databases.map((name) => [name, { module: name }]));
  return renderApp({ accessories, ingress: { hosts: ["shop.example.com"] } }, { "workspaces/prod.yaml": text });
}

/** The API server does not start with a configuration that it refuses. Its issuer is moved to loopback. */
async function checkAuthentication(value) {
  const jwt = value.jwt.map((one) => ({ ...one, issuer: { ...one.issuer, url: "https://127.0.0.1:1" } }));
  const { directory } = scratchProject({ "authentication.yaml": { ...value, jwt } });
  const apiServerArgs = [`--authentication-config=${join(directory, "authentication.yaml")}`];
  await (await startControlPlane({ apiServerArgs })).stop();
}

const within =
  ({ shape }) =>
  (value) =>
    Object.keys(value).every((key) => key in shape);

/** What an example is, by the first test that fits, and how it is checked. A fragment is put where it belongs. */
const KINDS = [
  [Array.isArray, (steps) => renderWith({ steps })],
  [(value) => value.jobs, (_, text) => checkWorkflow(text)],
  [
    (value) => Object.values(value).every((job) => job?.["runs-on"]),
    (_, text) => checkWorkflow(`${readFileSync(join(root, "examples/workflows/deploy.yml"), "utf8")}${text}`),
  ],
  [(value) => value.kind === "AuthenticationConfiguration", checkAuthentication],
  [(value) => value.apiVersion, (_, text) => renderWith({}, { "k8s/example.yaml": text })],
  [(value) => value.policies, (_, text) => parsePolicies(text, "policies.yaml")],
  [within(clustersSchema), (_, text) => renderWith({}, { "clusters.yaml": text })],
  [within(projectSchema), (value) => renderWith(value)],
  [within(workspaceSchema), checkWorkspace],
  [within(appSchema), (value) => renderApp(value)],
  [within(configSchema), (_, text) => loadWorker(text)],
  [
    within(configSchema.shape.deployments.element),
    (value) => loadWorker({ deployments: [{ ...DEPLOYMENT, ...value }] }),
  ],
  [
    (value) => value.importedResources,
    (value) => {
      const configs = {
        default: { type: "cloud", region: "eu-west-1", subnetIds: ["subnet-0a", "subnet-0b"], ...value },
      };
      const workspace = { modules: { postgres: { configs } } };
      return renderApp(
        { accessories: { db: { module: "postgres" } } },
        { "workspaces/prod.yaml": workspace },
        { trusted: true },
      );
    },
  ],
];

export async function checkYaml(text) {
  const [value] = parseYamlDocuments(text, "the example");
  const [, check] = KINDS.find(([fits]) => fits(value)) ?? [];
  if (!check)
    throw new Error(`No kind of file has the fields ${Object.keys(value)}. Fix them, or see test/docs/yaml.ts.`);
  await check(value, text);
}
