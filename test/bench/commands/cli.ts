import { ok } from "node:assert";
import { builtCli, scratchProject, scratchRepository, tool } from "../../rig/index.ts";
import { timeProcess } from "../measure.ts";
import { tenants } from "./tenants.ts";
import { type Times, type Tour, tour } from "./tour.ts";

const FLAGS = { full: ["--full"], offline: ["--offline", "--base", "HEAD"] };

export const cliTour: Tour = async (cluster, count) => {
  const repository = scratchRepository(tenants(count, 0));
  const fairlead = (args: string[], cwd = repository.directory): ReturnType<typeof timeProcess> =>
    timeProcess([tool("node"), builtCli, ...args], cwd, cluster.kubeconfig);
  const cliOnly: Times = {};
  const times = await tour(
    {
      commit: repository.commit,
      async run(command, { proposed = {}, flag } = {}) {
        if (command === "rollback") {
          const { seconds, output } = await fairlead(["trace"]);
          ok(output.includes("tenant-0"));
          cliOnly.trace = seconds;
        }
        repository.write(proposed);
        const { seconds, output } = await fairlead([command, ...(flag ? FLAGS[flag] : []), "--yes", "--json"]);
        repository.git("checkout", ".");
        return [seconds, JSON.parse(output)];
      },
    },
    count,
  );
  const { "fairlead.yaml": _, ...manifests } = tenants(count, 0);
  cliOnly.init = (await fairlead(["init"], scratchProject(manifests).directory)).seconds;
  return { ...times, ...cliOnly };
};
