import { describe, expect, test } from "vitest";
import { codes, configMap, deployment, images, manifest } from "../rig/index.ts";
import { type Matcher, nth, stage, until, writeTo } from "./stage.ts";

const pair = (version: string) => [
  configMap("first", { version }),
  deployment("second", `registry.example/app:${version}`),
];
const imageOf = (live) => live.spec.template.spec.containers[0].image;

describe.concurrent("a cancelled run", () => {
  const stages: [string, NodeJS.Signals, Matcher, string[]][] = [
    ["while it takes the lock", "SIGINT", writeTo("/leases"), []],
    ["while it records its intent", "SIGTERM", writeTo("/secrets"), ["1 failed interrupted"]],
    ["between its writes", "SIGINT", writeTo("/first"), ["1 failed interrupted"]],
    ["while it waits for health", "SIGTERM", ({ watch }) => watch, ["1 failed interrupted"]],
  ];
  test.for(stages)("%s frees the lock and records the release", async ([, name, at, phases], context) => {
    const scene = await stage(context, [configMap("first"), deployment("web", images.neverReady)]);
    const exit = await scene.start(["apply"], at, (signal) => {
      signal(name);
      return { delayMs: 300 };
    }).done;
    expect([exit.code, codes(exit.json.targets[0])]).toEqual([1, ["cancelled"]]);
    expect(await scene.lease()).toBeUndefined();
    expect(await scene.phases()).toEqual(phases);
  });

  test("frees the lock even if its outcome cannot be stored", async (context) => {
    const scene = await stage(context, [deployment("web", images.neverReady)]);
    const cancel = new AbortController();
    scene.proxy.inject((request) => {
      if (request.watch) cancel.abort();
      return cancel.signal.aborted && writeTo(".ledger")(request) ? { status: 429 } : undefined;
    });
    expect(codes(await scene.app.run("apply", { signal: cancel.signal }))).toEqual(["cancelled"]);
    expect(await scene.lease()).toBeUndefined();
  });

  test("does not wait for a server that is silent", async (context) => {
    const { app, proxy } = await stage(context, [configMap("a")]);
    const cancel = new AbortController();
    proxy.inject(({ path }) => {
      if (!path.endsWith(".ledger")) return undefined;
      cancel.abort();
      return { hang: true };
    });
    expect(codes(await app.run("destroy", { signal: cancel.signal }))).toEqual(["cancelled"]);
    expect(proxy.requests.filter(({ path }) => path.endsWith(".ledger"))).toHaveLength(1);
  });
});

describe.concurrent("the lock", () => {
  test("of a stopped run expires, and that run writes nothing when it wakes", async (context) => {
    const scene = await stage(context, pair("1"));
    const { app, proxy } = scene;
    const run = scene.start(["apply", "--lock-ttl", "8s"], writeTo("/first"), (signal) => void signal("SIGSTOP"));
    context.onTestFinished(() => void run.child.kill("SIGKILL"));
    await until(() => run.state.reached?.status);
    app.kubeconfig = app.cluster.kubeconfig;
    await app.set(...pair("2")).apply();

    proxy.requests.length = 0;
    run.child.kill("SIGCONT");
    expect(codes((await run.done).json.targets[0])).toEqual(["lock-lost"]);
    expect(proxy.requests.filter(({ write, path }) => write && !path.includes("/leases"))).toEqual([]);
    expect(imageOf(await app.live(deployment("second")))).toBe("registry.example/app:2");
    expect(await scene.phases()).toEqual(["1 failed interrupted", "2 succeeded"]);
  });

  test("once broken, stops its holder before the next step and the pruning", async (context) => {
    const held = `${images.heldPending}:1`;
    const steps = [
      { name: "all", manifests: "k8s" },
      { name: "late", manifests: "late.yaml", dependsOn: ["all"] },
    ];
    const files = { "late.yaml": configMap("late", { version: "1" }) };
    const scene = await stage(context, [configMap("old")], { config: { steps }, files });
    const { app } = scene;
    await app.apply();
    app.set(deployment("web", held)).write({ "late.yaml": configMap("late", { version: "2" }) });
    const holder = app.run("apply", { lockTtlMs: 600_000 });
    await until(() => app.live(deployment("web")));
    await app.must("unlock");
    await app.cluster.release(app.name, held);

    expect(codes(await holder)).toEqual(["lock-lost"]);
    expect((await app.live(configMap("late"))).data).toEqual({ version: "1" });
    expect(await app.live(configMap("old"))).toBeDefined();
  });

  test("keeps applies that start together from interleaving", async (context) => {
    const scene = await stage(
      context,
      [
        configMap("a", { by: "${{ args.by }}" }),
        configMap("b", { by: "${{ args.by }}" }),
        manifest("v1", "ServiceAccount", "c", { metadata: { labels: { by: "${{ args.by }}" } } }),
      ],
      {
        config: { args: { by: "" }, steps: [{ name: "all", manifests: "k8s", template: true }] },
      },
    );
    await Promise.all(["run-x", "run-y", "run-z"].map((by) => scene.app.apply({ args: { by } })));
    const writers = scene.proxy.requests.flatMap(({ write, body }) => (write && body.match(/run-[xyz]/)) || []);
    expect(writers).toHaveLength(9);
    expect(writers.filter((writer, index) => writer !== writers[index - 1])).toHaveLength(3);
    expect(await scene.phases()).toEqual(["1 succeeded", "2 succeeded", "3 succeeded"]);
  });

  test("is waited for by a run whose plan another release upsets", async (context) => {
    const scene = await stage(context, [configMap("a", { version: "1" }), configMap("b")]);
    const { app, proxy } = scene;
    await app.apply();
    app.set(configMap("a", { version: "2" }), configMap("b"));
    const firstDryRun = nth(1, ({ dryRun }) => dryRun);
    proxy.inject(async (request) => {
      if (firstDryRun(request)) await app.set(configMap("b")).apply();
      return undefined;
    });
    await app.apply();
    expect((await app.live(configMap("a"))).data).toEqual({ version: "2" });
  });
});
