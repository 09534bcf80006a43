import { join } from "node:path";
import { describe, expect, test } from "vitest";
import {
  actions,
  annotated,
  asApplied,
  chart,
  claim,
  codes,
  configMap,
  deployment,
  exec,
  job,
  oldestTool,
  type Project,
  project,
  secret,
  service,
  statefulSet,
  tool,
} from "../rig/index.ts";

const wait = false;
const web = (...names: string[]) =>
  deployment("web", {
    env: names.map((name) => ({ name, value: "1" })),
    ports: [{ containerPort: 80 }],
    readinessProbe: { httpGet: { port: 80 } },
  });
const others = [
  service("web", { spec: { type: "NodePort" } }),
  statefulSet("db", {}, { spec: { replicas: 0, volumeClaimTemplates: [claim("data")] } }),
  claim("files"),
  job("once"),
  secret("login", { password: "correct-horse" }),
];
const uidOf = async (app: Project, object: object) => (await app.live(object)).metadata.uid;

const list = (items: object[]) => ({ apiVersion: "v1", kind: "List", items });
const viaKubectl =
  (...args: string[]) =>
  (app: Project, objects: object[]) =>
    app.kubectl([...args, "-f", "-"], list(objects));
const viaHelm = (helm: string) => (app: Project, objects: object[]) => {
  app.write(chart("chart", objects));
  const args = ["install", "all", join(app.directory, "chart"), "--namespace", app.name];
  return exec(helm, args, { env: { KUBECONFIG: app.kubeconfig } });
};
const DEPLOYERS = [
  ["kubectl apply", viaKubectl("apply"), "kubectl-client-side-apply"],
  ["kubectl apply --server-side", viaKubectl("apply", "--server-side"), "kubectl"],
  ["kubectl create", viaKubectl("create"), "kubectl-create"],
  ["Helm 3", viaHelm(oldestTool("helm")), "helm"],
  ["Helm 4", viaHelm(tool("helm")), "helm"],
] as const;

describe.concurrent("adoption", () => {
  test.for(DEPLOYERS)("from %s restarts nothing, and a field dropped later goes", async ([, deploy, manager]) => {
    const app = project([web("A", "B"), ...others]);
    await app.kubectl(["create", "namespace", app.name]);
    await deploy(app, [web("A", "B"), ...others]);
    const [before, exposed] = [await app.live(web()), await app.live(service("web"))];

    const { changes } = await app.apply({ wait });
    expect(changes.map(({ action, adoptedFrom }) => `${action} ${adoptedFrom}`)).toEqual(
      Array(6).fill(`update ${manager}`),
    );
    expect(changes.flatMap(({ fields }) => fields).filter(({ path }) => !path.startsWith("metadata."))).toEqual([]);
    expect((await app.live(web())).spec).toEqual(before.spec);
    expect((await app.live(service("web"))).spec).toEqual(exposed.spec);
    expect((await app.plan({ full: true })).changes).toEqual([]);
    expect((await app.must("drift")).warnings).toEqual([]);

    const dropped = await app.set(web("A"), ...others).apply({ wait });
    expect(dropped.changes).toMatchObject([{ fields: [{ path: expect.stringContaining("env[name=B]") }] }]);
    expect((await app.live(web())).spec.template.spec.containers[0].env).toEqual([{ name: "A", value: "1" }]);
  });

  test("previews, without writing, the removal of what only the earlier deployer had", async () => {
    const wanted = deployment("web", { env: [{ name: "A", value: "1" }], readinessProbe: { tcpSocket: { port: 80 } } });
    const app = project([wanted]);
    await app.kubectl(["create", "namespace", app.name]);
    await app.kubectl(["apply", "-f", "-"], web("A", "B"));
    await app.kubectl(["label", "deployment/web", "team=shop"]);
    const { changes } = await app.plan();
    expect(changes[0]?.fields.map(({ path }) => path).join()).toMatch(/env\[name=B\].*httpGet/s);
    expect(JSON.stringify((await app.live(wanted)).metadata)).not.toContain("fairlead");

    expect((await app.apply({ wait })).changes).toEqual(asApplied(changes));
    const { metadata, spec } = await app.live(wanted);
    expect(metadata.labels.team).toBe("shop");
    expect(JSON.stringify(spec)).not.toMatch(/"B"|httpGet|containerPort/);
    expect((await app.plan({ full: true })).changes).toEqual([]);
  });

  test("of an Argo CD hook warns that it is an ordinary object here, and refuses one that cleans up", async () => {
    const hook = (phase: string) => annotated(configMap("work"), { "argocd.argoproj.io/hook": phase });
    const app = project([hook("PreSync")]);
    expect((await app.plan()).warnings).toMatchObject([{ code: "argo-hook" }]);
    expect((await app.set(hook("PostDelete")).cli(["apply", "--yes"])).code).toBe(1);
    expect(await app.live(hook("PostDelete"))).toBeUndefined();
  });

  test("of a Helm release runs its upgrade hooks, and warns that Helm still lists it", async () => {
    const hook = (phase: string) => annotated(configMap(phase), { "helm.sh/hook": phase });
    const app = project([], { config: { steps: [{ name: "all", helm: { chart: "./chart" } }] } });
    await app.kubectl(["create", "namespace", app.name]);
    await viaHelm(tool("helm"))(app, [configMap("a"), hook("pre-install"), hook("pre-upgrade")]);
    const result = await app.apply();
    expect(actions(result)).toEqual(["hook ConfigMap/pre-upgrade", "update ConfigMap/a"]);
    expect(result.warnings).toMatchObject([{ code: "helm-release-stays" }]);
  });
});

describe.concurrent("another target's object", () => {
  const rival = (app: Project, objects: object[]) =>
    project(objects, { config: { targets: { main: { namespace: app.name } } } });

  test("is taken only on request, and its first owner then leaves it alone", async () => {
    const first = project([configMap("a"), configMap("stays")]);
    await first.apply();
    const second = rival(first, [configMap("a")]);
    expect((await second.run("apply")).errors).toMatchObject([
      { code: "owned-by-another", message: expect.stringContaining(`${first.name}/main`) },
    ]);
    second.set(annotated(configMap("a"), { "fairlead.dev/adopt-from": `${first.name}/main` }));
    expect((await second.apply()).changes).toMatchObject([{ adoptedFrom: `${first.name}/main` }]);
    expect(codes(await first.run("plan"))).toEqual(["owned-by-another"]);
    expect(actions(await first.must("destroy"))).toEqual(["delete ConfigMap/stays"]);
  });

  test("is free once its owner has orphaned it", async () => {
    const first = project([claim("data"), configMap("stays")]);
    await first.apply();
    const uid = await uidOf(first, claim("data"));
    await first.set(configMap("stays")).apply();
    await rival(first, [claim("data")]).apply();
    expect((await first.apply({ allowDelete: true })).changes).toEqual([]);
    expect(await uidOf(first, claim("data"))).toBe(uid);
  });
});

describe.concurrent("an object keeps its UID", () => {
  test("when it moves between steps, or its step is renamed", async () => {
    const steps = (...names: string[]) => ({ steps: names.map((name, at) => ({ name, manifests: `${at}.yaml` })) });
    const files = { "0.yaml": [configMap("a"), configMap("moves")], "1.yaml": configMap("b") };
    const app = project([], { config: steps("one", "two"), files });
    await app.apply();
    const uid = await uidOf(app, configMap("moves"));
    app
      .configure(steps("one", "renamed"))
      .write({ "0.yaml": configMap("a"), "1.yaml": [configMap("b"), configMap("moves")] });
    expect(await app.apply()).toMatchObject({ revision: 1, changes: [] });
    expect(await uidOf(app, configMap("moves"))).toBe(uid);
  });

  test("when it moves between projects, though two may not hold it at once", async () => {
    const app = project();
    const member = (name: string, objects: object[]) => ({
      [`${name}/fairlead.yaml`]: {
        name: `${app.name}-${name}`,
        targets: { main: { namespace: app.name } },
        steps: [{ name: "all", manifests: "all.yaml" }],
      },
      [`${name}/all.yaml`]: [configMap(name), ...objects],
    });
    const moving = [claim("data"), configMap("moves")];
    app.write({ "fairlead.yaml": null, ...member("one", moving), ...member("two", moving) });
    expect((await app.runAll("plan")).targets.flatMap(codes)).toEqual(Array(4).fill("in-two-targets"));
    app.write(member("two", []));
    expect((await app.runAll("apply")).targets.flatMap(codes)).toEqual([]);
    const uids = await Promise.all(moving.map((object) => uidOf(app, object)));

    app.write({ ...member("one", []), ...member("two", moving) });
    const { targets } = await app.runAll("apply", { allowDelete: true });
    expect(targets.map(actions)).toEqual([[], ["update ConfigMap/moves", "update PersistentVolumeClaim/data"]]);
    expect(await Promise.all(moving.map((object) => uidOf(app, object)))).toEqual(uids);
    expect((await app.runAll("plan")).targets.flatMap(actions)).toEqual([]);
  });

  test("when its target is renamed with previousNames, which also carries the releases", async () => {
    const app = project([web("A"), configMap("goes")]);
    await app.apply({ wait });
    const { metadata, spec } = await app.live(web());
    const renamed = (more: object) => ({ targets: { main: undefined, next: { namespace: app.name, ...more } } });
    expect(codes(await app.configure(renamed({})).set(web("A")).run("plan"))).toEqual(["owned-by-another"]);
    const result = await app.configure(renamed({ previousNames: ["main"] })).apply({ wait });
    expect([result.revision, ...actions(result)]).toEqual([2, "delete ConfigMap/goes", "update Deployment/web"]);
    expect(result.changes[0]?.fields.filter(({ drift }) => drift)).toEqual([]);
    expect(await app.live(web())).toMatchObject({ metadata: { uid: metadata.uid }, spec });
    expect(actions(await app.configure(renamed({})).must("rollback", { wait }))).toEqual(["create ConfigMap/goes"]);
  });
});
