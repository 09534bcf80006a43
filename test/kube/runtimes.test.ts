import { join } from "node:path";
import { build } from "esbuild";
import { beforeAll, describe, expect, test } from "vitest";
import { exec, oldestTool, scratchProject, sharedCluster, tool } from "../rig/index.ts";
import { kubeconfigOf, testProxy } from "./connect.ts";
import { httpTunnel } from "./tunnels.ts";

const rig = sharedCluster();
const outfile = join(scratchProject().directory, "exercise.mjs");
beforeAll(async () => {
  const banner = { js: 'import { createRequire } from "node:module"; const require = createRequire(import.meta.url);' };
  const entryPoints = [join(import.meta.dirname, "exercise.ts")];
  await build({ entryPoints, outfile, banner, bundle: true, platform: "node", format: "esm" });
});

describe.each([
  ["Node 20", () => [oldestTool("node")]],
  ["Bun", () => [tool("bun")]],
  ["Deno", () => [tool("deno"), "run", "--allow-all"]],
])("on %s", (_, command) => {
  test.each([
    { http1: false, tunnelled: false },
    { http1: true, tunnelled: false },
    { http1: false, tunnelled: true },
    { http1: true, tunnelled: true },
  ])("works through a broken answer with %j", async ({ http1, tunnelled }) => {
    const proxy = await testProxy({ http1 });
    proxy.injectNext({ reset: "midway" }, ({ path }) => path.endsWith("/c0"));
    const tunnel = tunnelled ? await httpTunnel(Number(new URL(proxy.server).port)) : undefined;
    const cluster = { server: proxy.server, "certificate-authority-data": btoa(rig.ca), "proxy-url": tunnel?.url };
    const { directory } = scratchProject({ config: kubeconfigOf(cluster, { token: rig.token }) });
    const [program = "", ...flags] = command();
    const env = { KUBECONFIG: join(directory, "config"), DENO_NO_UPDATE_CHECK: "1" };
    const printed = await exec(program, [...flags, outfile, await rig.namespace()], { env });
    expect(JSON.parse(printed)).toEqual({ watched: 70, listed: 70, deleted: true });
    expect(proxy.requests.every(({ headers }) => ":path" in headers !== http1)).toBe(true);
    if (tunnel) expect(tunnel.asked.length).toBeGreaterThan(0);
  });
});
