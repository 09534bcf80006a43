import { FairleadError } from "@fairlead/model";
import { findProjects, previewOf, Renderer } from "@fairlead/render";
import { chart, configMap, merged, scratchProject } from "../rig/index.ts";

export const APP = { image: "registry.example/api", imageTag: "1", ports: [{ name: "http", port: 8080 }] };

const TARGETS = {
  staging: { clusters: { env: "staging" }, namespace: "shop", workspace: "prod" },
  prod: { clusters: { env: "prod" }, namespace: "shop", workspace: "prod" },
};

/** What the examples mention and do not show. */
const SURROUNDINGS = {
  ".git/config": "",
  "clusters.yaml": {
    clusters: { lab: { labels: { env: "staging", region: "eu" } }, eu: { labels: { env: "prod", region: "eu" } } },
  },
  "workspaces/prod.yaml": {
    modules: { linkedServiceAccount: { configs: { default: { clusterName: "prod", region: "eu-west-1" } } } },
  },
  "configs/market.yaml": { currency: "EUR" },
  "modules/cache.ts": "export default { generate: () => ({}) };",
  "api.conf": "workers = 2",
  "billing/fairlead.yaml": {
    name: "billing",
    targets: { ...TARGETS, shared: { context: "eu", namespace: "billing" } },
    steps: [
      { name: "users", app: APP },
      { name: "api", app: { ...APP, ports: [{ name: "grpc", port: 9000 }] } },
    ],
  },
};

const TARGET_NAME = "${{ target.name }}";

/** Small sources at the paths that a step names. */
function sourcesOf({ name, manifests, kustomize, terraform, helm, helmRelease }, target) {
  const { chart: folder, valuesFiles = [] } = helm ?? helmRelease ?? {};
  const template = `apiVersion: apps/v1\nkind: Deployment\nmetadata: { name: ${name} }\nspec: { template: { spec: { containers: [{ name: main, image: a, env: [{ name: DEBUG }] }] } } }\n`;
  const files = {
    ...(manifests && { [`${manifests}/${name}.yaml`]: configMap(name) }),
    ...(kustomize && {
      [`${kustomize}/kustomization.yaml`]: { resources: ["all.yaml"] },
      [`${kustomize}/all.yaml`]: template,
    }),
    ...(terraform && { [`${terraform.path}/main.tf`]: "" }),
    ...(folder?.startsWith(".") && chart(folder, template)),
    ...Object.fromEntries(valuesFiles.map((file) => [file, {}])),
  };
  return Object.fromEntries(Object.entries(files).map(([path, file]) => [path.replace(TARGET_NAME, target), file]));
}

/**
 * Loads a repository made of these fields of fairlead.yaml and these files, and renders each target. Unless it is
 * `trusted`, steps that would download something or run a program are loaded and not rendered.
 */
export async function renderWith(fields, files = {}, { trusted = false } = {}) {
  const config = { name: "shop", targets: TARGETS, steps: [{ name: "all", manifests: "k8s" }], ...fields };
  const { directory, write } = scratchProject({ ...SURROUNDINGS, "fairlead.yaml": config, ...files });
  const { projects, errors } = await findProjects(directory);
  if (errors.length > 0) throw new FairleadError(errors);
  const project = projects.find(({ path }) => path === ".");
  const variants = [project, (await previewOf(project, 1)) ?? []].flat();
  const targets = variants.flatMap((variant) => variant.targets.map((target) => [variant, target]));
  for (const [, { target }] of targets) for (const step of config.steps) write(sourcesOf(step, target));
  const renderer = new Renderer({ untrusted: !trusted, onSecret: () => {} });
  const rendered = await Promise.all(targets.map(([owner, target]) => renderer.render(owner, target, undefined, true)));
  return rendered.flatMap(({ spec }) => spec.resources);
}

export function renderApp(fields, files, options) {
  return renderWith({ steps: [{ name: "api", app: merged(APP, fields) }] }, files, options);
}
