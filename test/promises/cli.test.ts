import { describe, expect, test } from "vitest";
import {
  actions,
  builtCli,
  claim,
  codes,
  configMap,
  deployment,
  fairlead,
  type Project,
  project,
  scratchRepository,
  tool,
} from "../rig/index.ts";
import { runOnTerminal } from "../rig/terminal.ts";

const main = (v: string) => configMap("main", { v });

function onTerminal(app: Project, args: string, answer: () => string | Promise<string>) {
  const options = { cwd: app.directory, env: { KUBECONFIG: app.kubeconfig } };
  return runOnTerminal(`'${tool("node")}' '${builtCli}' ${args}`, options, answer);
}

describe.concurrent("the CLI", () => {
  test("exits with 2 for changes only on request, and prints plain progress in a pipe", async () => {
    const app = project([deployment("web", "shop/web:1")]);
    const planned = await app.cli(["plan", "--json", "--detailed-exit-code"]);
    expect([planned.code, planned.json.targets[0]?.status]).toEqual([2, "succeeded"]);
    const { code, stdout, stderr } = await app.cli(["apply", "--yes", "--image", "shop/web=shop/web:2"]);
    expect(code).toBe(0);
    expect(stderr).toMatch(/applying revision 1.*created apps\/v1:Deployment.*is ready/s);
    expect(stdout + stderr).not.toContain("\u001b");
    expect((await app.cli(["plan", "--detailed-exit-code"])).code).toBe(0);
  });

  test.for([
    ["usage", ["plan", "--nope"]],
    ["usage", ["rollback", "--yes", "--revision", "last"]],
    ["no-target", ["plan", "--target", "mai"]],
    ["not-confirmed", ["apply"]],
    ["unknown-image", ["plan", "--image", "a=a:2"]],
  ] as const)("prints one JSON document and exits with 1 on %s", async ([error, args]) => {
    const { code, json } = await project([main("1")]).cli([...args, "--json"]);
    expect([code, codes(json), json.targets]).toEqual([1, [error], []]);
  });

  test("asks on a terminal, and writes only on yes", async () => {
    const app = project([main("1")]);
    const declined = await onTerminal(app, "apply", () => "");
    expect([declined.code, await app.live(main("1"))]).toEqual([1, undefined]);
    expect(declined.screen).toContain("\u001b[32m+kind: ConfigMap");
    expect((await onTerminal(app, "apply", () => "y")).code).toBe(0);
    expect(await app.live(main("1"))).toBeDefined();
  });

  test("refuses what changed while the question was open", async () => {
    const app = project([main("1")]);
    await app.apply();
    const confirm = () => app.patch(main("1"), { data: { v: "x" } }).then(() => true);
    expect(codes(await app.set(main("2")).run("apply", { confirm }))).toEqual(["unconfirmed"]);
  });

  test("compares two commits with no cluster, under the same guards", async () => {
    const repository = scratchRepository();
    const app = project([main("1"), configMap("old"), claim("data")], { scratch: repository });
    repository.commit();
    app.set(main("2"), configMap("new"));
    const { code, json } = await fairlead(["plan", "--offline", "--base", "HEAD", "--json", "-C", app.directory]);
    expect([code, json.targets.flatMap(actions)]).toEqual([
      0,
      ["create ConfigMap/new", "delete ConfigMap/old", "orphan PersistentVolumeClaim/data", "update ConfigMap/main"],
    ]);
    expect(json.targets[0]?.changes.every(({ unchecked }) => unchecked)).toBe(true);
  });

  test("reports a removed project as orphaned until it is destroyed", async () => {
    const repository = scratchRepository();
    const app = project([main("1")], { scratch: repository });
    const base = repository.commit();
    await app.apply();
    repository.commit({ "fairlead.yaml": null, k8s: null });
    const result = await app.apply({ base });
    expect(actions(result)).toEqual(["orphan ConfigMap/main"]);
    const command = /run: fairlead (.*)/.exec(result.warnings[0]?.message ?? "")?.[1]?.split(" ") ?? [];
    expect((await app.cli([...command, "--yes"])).code).toBe(0);
    expect(await app.live(main("1"))).toBeUndefined();
    expect(await app.runAll("plan", { base })).toMatchObject({ errors: [], targets: [] });
  });

  test("shows a stale branch, once merged, only its own change", async () => {
    const repository = scratchRepository();
    const files = { "k8s/cart.yaml": configMap("cart"), "k8s/search.yaml": configMap("search") };
    const app = project([], { scratch: repository, files });
    repository.commit();
    repository.git("switch", "--create", "topic");
    repository.commit({ "k8s/cart.yaml": configMap("cart", { key: "2" }) });
    repository.git("switch", "main");
    repository.commit({ "k8s/search.yaml": configMap("search", { key: "2" }) });
    await app.apply();
    repository.git("merge", "--no-edit", "topic");
    expect(actions(await app.plan())).toEqual(["update ConfigMap/cart"]);
  });
});
