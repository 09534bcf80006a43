import { describe, expect, test } from "vitest";
import { actions, codes, configMap, project, uniqueName } from "../rig/index.ts";

const preview = { number: 7 };

describe.concurrent("a preview", () => {
  test("is a target with its own namespace, which destroy removes along with its releases", async () => {
    const shop = project([configMap("a")], { config: { preview: {} } });
    await shop.apply();
    const { json } = await shop.cli(["apply", "--preview", "7", "--include-tag", "all", "--yes", "--json"]);
    expect(json.targets.map(({ target }) => target)).toEqual(["pr-7"]);
    const changes = ["ConfigMap/a", `Namespace/${shop.name}-pr-7`];
    expect(actions(json.targets[0])).toEqual(changes.map((id) => `create ${id}`));
    expect(actions(await shop.plan({ preview }))).toEqual([]);
    expect(actions(await shop.must("destroy", { preview, wait: false }))).toEqual(changes.map((id) => `delete ${id}`));
    expect((await shop.must("releases", { preview })).releases).toEqual([]);
    expect(await shop.live(configMap("a"))).toBeDefined();
  });

  test("can take neither the namespace, the objects nor the releases of an ordinary target", async () => {
    const name = uniqueName();
    const ordinary = project([configMap("a")], {
      name,
      config: { targets: { main: undefined, "pr-7": { namespace: `${name}-pr-7` } }, preview: {} },
    });
    await ordinary.apply();
    expect(codes(await ordinary.runAll("apply", { preview }))).toEqual(["preview-clash"]);

    // As a pull request could: the ordinary target is gone from its fairlead.yaml.
    const rewritten = project([configMap("a")], { name, config: { preview: {} } });
    expect(codes(await rewritten.run("destroy", { preview }))).toEqual(["preview-clash"]);
    const other = project([configMap("a")], { config: { preview: { namespace: name } } });
    expect(codes(await other.run("apply", { preview }))).toEqual(["preview-clash"]);
    other.set(configMap("a", {}, { metadata: { namespace: `${name}-pr-7` } }));
    expect(codes(await other.run("apply", { preview: { number: 8 } }))).toEqual(["outside-preview"]);
    expect(actions(await ordinary.plan())).toEqual([]);
  });
});
