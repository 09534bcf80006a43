import { chart, exec, project, toolEnv } from "../rig/index.ts";

/** A project whose one step, `web`, is a Helm release of these objects. */
export function release(objects, options = {}, settings = {}) {
  const made = project([], settings);
  const helm = async (...args) => {
    const env = { ...toolEnv(), KUBECONFIG: made.cluster.kubeconfig };
    return exec("helm", [...args, "--namespace", made.name], { env, cwd: made.directory });
  };
  const tools = {
    helm,
    template: (content) => made.write(chart("app", content)),
    use: (kind, more = {}) => made.configure({ steps: [{ name: "web", [kind]: { chart: "./app", ...more } }] }),
    statuses: async () => JSON.parse(await helm("history", "web", "-o", "json")).map(({ status }) => status),
  };
  tools.template(objects);
  tools.use("helmRelease", options);
  return Object.assign(made, tools);
}
