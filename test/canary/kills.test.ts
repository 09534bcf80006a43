import { afterAll, beforeAll, describe, test } from "vitest";
import { actions, LONG, spawnFairlead } from "../rig/index.ts";
import { startProxy } from "../rig/proxy.ts";
import { CanaryApp } from "./app.ts";
import { ROUTERS, startRoutedCluster } from "./routers.ts";
import { breaches, witness } from "./witness.ts";

/** Kills a run as each write to the app's namespace leaves that no run has made before. Returns how many there were. */
async function killAtEachWrite(app: CanaryApp, command: string): Promise<number> {
  const proxy = await startProxy(app.cluster);
  const made = new Set<string>();
  try {
    for (;;) {
      const { child, done } = spawnFairlead([command, "--yes"], { cwd: app.directory, kubeconfig: proxy.kubeconfig });
      proxy.inject(({ write, method, path, body }) => {
        const what = `${method} ${path} ${body.replace(/"resourceVersion":"\d+"/, "")}`;
        if (!write || !path.includes(`/namespaces/${app.name}/`) || made.has(what)) return undefined;
        made.add(what);
        child.kill("SIGKILL");
        return undefined;
      });
      const { code, stderr } = await done;
      if (code === 0) return made.size;
      if (code !== null) throw new Error(stderr);
      await app.run("unlock");
    }
  } finally {
    await proxy.stop();
  }
}

describe.runIf(LONG).concurrent("with a kill at each write", { timeout: 900_000 }, () => {
  let cluster;
  beforeAll(async () => {
    cluster = await startRoutedCluster();
  });
  afterAll(() => cluster?.stop());

  const ways = [
    { name: "replicas", traffic: "replicas", kinds: [], base: {} },
    { name: "replicas under an autoscaler", traffic: "replicas", kinds: [], base: { scale: { min: 4, max: 8 } } },
    ...ROUTERS.map(([traffic, router, base]) => ({ name: traffic, traffic, kinds: [router], base })),
  ];
  const deployed = async ({ traffic, base }, canary) => {
    const app = await CanaryApp.deployed(base, { traffic, ...canary }, { cluster });
    await app.kubectl(["wait", "deployment/api", "--for=jsonpath={.status.availableReplicas}=4", "--timeout=90s"]);
    return app;
  };

  test.for(ways)("a ramp by $name keeps the rules and is finished", async (way, { expect }) => {
    const app = await deployed(way, {});
    const replay = await witness(app, ...way.kinds);
    expect(await killAtEachWrite(app.edit({ imageTag: "2" }), "apply")).toBeGreaterThan(10);
    expect(breaches(replay(), 4)).toEqual([]);
    expect([await app.deployments(), await app.names("services")]).toEqual([["api acme/api:2 4"], ["api"]]);
    const plan = await app.plan({ full: true });
    expect([actions(plan), plan.unfinished]).toEqual([[], undefined]);
  });

  test.for(ways)("an abort by $name keeps the rules and is finished", async (way, { expect }) => {
    const app = await deployed(way, { step: 50, interval: "1h" });
    const replay = await witness(app, ...way.kinds);
    await app.edit({ imageTag: "2" }).applyUntil((stderr) => stderr.includes("with 50%"));
    expect(await killAtEachWrite(app, "abort")).toBeGreaterThan(3);
    expect(breaches(replay(), 4)).toEqual([]);
    expect([await app.deployments(), await app.names("services")]).toEqual([["api acme/api:1 4"], ["api"]]);
    expect((await app.plan()).warnings.map(({ code }) => code)).toEqual(["release-bad"]);
    expect(actions(await app.edit({}).plan({ full: true }))).toEqual([]);
  });
});
