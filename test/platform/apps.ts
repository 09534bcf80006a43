import { expect } from "vitest";
import { checkout, render } from "../render/rendering.ts";

export const HTTP = [{ name: "http", port: 8080 }];

export function appStep(app = {}, name = "api") {
  return { name, app: { image: "acme/api", imageTag: "1", ...app } };
}

/** Renders steps for a target whose workspace has these `modules`. `get("Service/api")` gives an object. */
export async function rendered(steps, { modules = {}, files = {}, settings = {}, ...options } = {}) {
  const targets = { dev: { namespace: "shop", workspace: "dev" } };
  const directory = checkout(steps, { "workspaces/dev.yaml": { modules }, ...files }, { targets, ...settings });
  const outcome = await render(directory, options);
  const objects = new Map(outcome.resources.map(({ attributes: one }) => [`${one.kind}/${one.metadata?.name}`, one]));
  const get = (name) => objects.get(name) ?? expect.unreachable(`no ${name}: ${outcome.text}`);
  return { ...outcome, names: [...objects.keys()].sort(), get };
}

export function renderedApp(app, options) {
  return rendered([appStep(app)], options);
}

export function podOf({ spec }) {
  return (spec.jobTemplate?.spec ?? spec).template;
}

export function envOf(workload) {
  const { env = [] } = podOf(workload).spec.containers[0];
  return Object.fromEntries(env.map(({ name, value, valueFrom }) => [name, value ?? valueFrom]));
}
