import { FairleadError } from "@fairlead/model";
import { findProjects, Renderer } from "@fairlead/render";
import { scratchProject } from "../rig/index.ts";

export function configMap(name, data = {}) {
  return { apiVersion: "v1", kind: "ConfigMap", metadata: { name }, data };
}

/** A checkout with one project of one target. */
export function checkout(steps, files = {}, settings = {}) {
  const project = { name: "shop", targets: { dev: { namespace: "shop" } }, steps, ...settings };
  return scratchProject({ ".git/config": "token", "fairlead.yaml": project, ...files }).directory;
}

/** Renders the first target. Problems of loading and of rendering come back alike, as `errors`. */
export async function render(directory, { capabilities, ...options } = {}) {
  const secrets = [];
  const outcome = { resources: [], steps: [], ids: [], warnings: [], errors: [], secrets, text: "" };
  try {
    const { projects, errors } = await findProjects(directory);
    if (errors.length > 0) throw new FairleadError(errors);
    const renderer = new Renderer({ ...options, onSecret: (value) => secrets.push(value) });
    const { spec, warnings } = await renderer.render(projects[0], projects[0].targets[0], capabilities);
    return { ...outcome, ...spec, warnings, ids: spec.resources.map(({ id }) => id) };
  } catch (error) {
    if (!(error instanceof FairleadError)) throw error;
    return { ...outcome, errors: error.problems, text: error.message };
  }
}

export function codes(problems) {
  return problems.map(({ code }) => code);
}
