import { describe, expect, test } from "vitest";
import { actions, codes, configMap, deployment, project } from "../rig/index.ts";

const web = { name: "web", manifests: "apps/web", tags: ["front"], dependsOn: ["db"] };
const db = { name: "db", manifests: "data/db", tags: ["back"] };

function twoSteps(webObjects, dbObjects) {
  return { "apps/web/all.yaml": webObjects, "data/db/all.yaml": dbObjects };
}

describe.concurrent("a selection of steps", () => {
  test("writes and prunes only inside itself, and stores what the cluster then holds", async () => {
    const files = twoSteps([configMap("web"), configMap("web-old")], [configMap("db"), configMap("db-old")]);
    const shop = project([], { config: { steps: [web, db] }, files });
    await shop.apply();
    shop.write(twoSteps([configMap("web", { key: "2" })], [configMap("db", { key: "2" })]));
    await shop.patch(configMap("db-old"), { data: { key: "by hand" } });
    const { json } = await shop.cli(["apply", "--include-tag", "front", "--yes", "--json"]);
    expect(actions(json.targets[0])).toEqual(["delete ConfigMap/web-old", "update ConfigMap/web"]);
    expect(actions(await shop.must("drift"))).toEqual(["update ConfigMap/db-old"]);
    expect(actions(await shop.plan({ excludeDeploymentDirs: ["./data/"] }))).toEqual([]);
    expect(actions(await shop.apply())).toEqual(["delete ConfigMap/db-old", "update ConfigMap/db"]);
    expect(actions(await shop.must("rollback"))).toEqual(["create ConfigMap/db-old", "update ConfigMap/db"]);
  });

  test("keeps an object that moves out of it, and finds a removed step by its old tags", async () => {
    const shop = project([], {
      config: { steps: [web, db] },
      files: twoSteps([configMap("web"), configMap("moving")], [configMap("db")]),
    });
    await shop.apply();
    shop.configure({ steps: [db] }).write(twoSteps(null, [configMap("db"), configMap("moving")]));
    expect(actions(await shop.apply({ includeTags: ["front"], allowDelete: true }))).toEqual(["delete ConfigMap/web"]);
    expect(actions(await shop.plan())).toEqual([]);
  });

  test("is what the mass-deletion guard measures, and must match a step", async () => {
    const many = (prefix, length) => Array.from({ length }, (_, index) => configMap(`${prefix}-${index}`));
    const shop = project([], { config: { steps: [web, db] }, files: twoSteps(many("web", 10), many("db", 12)) });
    await shop.apply();
    shop.write(twoSteps(many("web", 2), many("db", 12)));
    expect(codes(await shop.run("plan", { includeDeploymentDirs: ["apps"] }))).toEqual(["mass-deletion"]);
    expect(actions(await shop.plan({ excludeTags: ["web"] }))).toEqual([]);
    expect(codes(await shop.runAll("apply", { excludeTags: ["frnot"] }))).toEqual(["unknown-selector"]);
    expect(codes(await shop.runAll("destroy", { includeTags: ["front"] }))).toEqual(["usage"]);
  });

  test("restarts nothing for the config that it leaves out, and takes no image for other steps", async () => {
    const user = deployment("web", { envFrom: ["db", "web"].map((name) => ({ configMapRef: { name } })) });
    user.metadata.annotations = { "fairlead.dev/restart-on-change": "true" };
    const files = (key) => twoSteps([user, configMap("web", { key })], [configMap("db")]);
    const shop = project([], { config: { noWait: true, steps: [web, db] }, files: files("1") });
    await shop.apply();
    expect(actions(await shop.plan({ includeTags: ["web"] }))).toEqual([]);
    const images = [{ image: "registry.example/app", resultImage: "registry.example/app:2" }];
    expect(codes(await shop.runAll("plan", { includeTags: ["db"], images }))).toEqual(["unknown-image"]);
    await shop.apply({ deployMode: "poke-images", images });
    expect(actions(await shop.plan())).toEqual([]);
    shop.write(files("2"));
    const edited = await shop.plan({ includeTags: ["web"] });
    expect(actions(edited)).toEqual(["update ConfigMap/web", "update Deployment/web"]);
  });

  test("a step whose `when` turns false is pruned, and holds up no other", async () => {
    const config = { args: { db: true }, steps: [web, { ...db, when: "${{ args.db }}" }] };
    const shop = project([], { config, files: twoSteps([configMap("web")], [configMap("db")]) });
    await shop.apply();
    expect(actions(await shop.apply({ args: { db: false } }))).toEqual(["delete ConfigMap/db"]);
    expect((await shop.run("plan", { args: { db: "no" } })).errors[0].message).toContain("true or false");
  });
});
