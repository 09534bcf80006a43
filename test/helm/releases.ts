import { chart, exec, project } from "../rig/index.ts";

/** A project whose one step, `web`, is a Helm release of these objects. */
export function release(objects, options = {}, { env = {}, ...settings } = {}) {
  const made = project([], settings);
  const helm = async (...args) => {
    const own = { KUBECONFIG: made.cluster.kubeconfig, ...env };
    return exec("helm", [...args, "--namespace", made.name], { env: own, cwd: made.directory });
  };
  const tools = {
    helm,
    /** The target's result, from the built CLI under `env`. */
    built: async (...args) => (await made.cli([...args, "--json"], { env })).json.targets[0],
    template: (content) => made.write(chart("app", content)),
    use: (kind, more = {}) => made.configure({ steps: [{ name: "web", [kind]: { chart: "./app", ...more } }] }),
    statuses: async () => JSON.parse(await helm("history", "web", "-o", "json")).map(({ status }) => status),
  };
  tools.template(objects);
  tools.use("helmRelease", options);
  return Object.assign(made, tools);
}
