import { createHmac } from "node:crypto";
import { describe, expect, test } from "vitest";
import { actions, codes, configMap, deployment, fairlead, project, secret, uniqueName } from "../rig/index.ts";
import { fleet } from "./fleet.ts";
import { startTagServer } from "./tag-server.ts";

const APP = "registry.example/app";
const config = { noWait: true };

function running({ seenImages }) {
  return Object.fromEntries(seenImages.map(({ object, resultImage }) => [object.name, resultImage.replace(/.*:/, "")]));
}

describe.concurrent("images", () => {
  test("selectors narrow an image, and an override stays until it is replaced or edited in git", async () => {
    const fixed = (tag) => ({
      ...config,
      images: [{ image: APP, resultImage: `${APP}:${tag}`, deployment: "Deployment/b" }],
    });
    const shop = project([deployment("a"), deployment("b"), deployment("c")], { config: fixed("fixed") });
    await shop.apply();
    shop.write({
      "images.yaml": { images: [{ image: APP, resultImage: `${APP}:2`, object: { name: "b" }, container: "main" }] },
    });
    const { json } = await shop.cli(["apply", "--fixed-images-file", "images.yaml", "--yes", "--json"]);
    expect(json.targets[0].seenImages[1]).toMatchObject({
      image: APP,
      resultImage: `${APP}:2`,
      deployedImage: `${APP}:fixed`,
      namespace: shop.name,
    });
    expect(
      running(await shop.apply({ images: [{ image: APP, resultImage: `${APP}:3`, deployment: "Deployment/c" }] })),
    ).toEqual({ a: "1", b: "2", c: "3" });
    expect(actions(await shop.plan())).toEqual([]);
    const edited = await shop.configure(fixed("edited")).plan();
    expect(running(edited)).toEqual({ a: "1", b: "edited", c: "3" });
    expect(edited.warnings.map(({ code }) => code)).toEqual(["override-ended"]);
    expect(
      codes(await shop.runAll("plan", { images: [{ image: APP, resultImage: `${APP}:4`, container: "other" }] })),
    ).toEqual(["unknown-image"]);
  });

  test("an override outlasts an edit to, or the arrival of, another container with its image", async () => {
    const shop = project([deployment("a"), deployment("b")], { config });
    await shop.apply({ images: [{ image: APP, resultImage: `${APP}:5` }] });
    shop.set(deployment("a"), deployment("b", `${APP}:6`), deployment("c", `${APP}:0`), deployment("d"));
    expect(running(await shop.apply())).toEqual({ a: "5", b: "6", c: "0", d: "5" });
    expect(actions(await shop.plan())).toEqual([]);
  });

  test("an image that holds a secret is masked, and so cannot be promoted", async () => {
    const shop = project([secret("s", { token: "hidden-in-a-tag" }), deployment("web")], { config });
    const promote = await shop.runAll("apply", { images: [{ image: APP, resultImage: `${APP}:hidden-in-a-tag` }] });
    expect(JSON.stringify(promote)).not.toContain("hidden-in-a-tag");
    expect((await shop.runAll("apply", { promote })).errors[0].message).toContain("holds a secret value");
  });

  test("poke-images changes images and nothing else, and leaves the rest to the next deploy", async () => {
    const shop = project([deployment("web"), configMap("kept"), configMap("dropped")], { config });
    const poke = { deployMode: "poke-images", images: [{ image: APP, resultImage: `${APP}:2` }] };
    expect(codes(await shop.run("apply", poke))).toEqual(["no-release"]);
    await shop.apply();
    await shop.patch(configMap("kept"), { data: { key: "hotfix" } });
    shop.set(deployment("web", { args: ["new"] }), configMap("kept"), configMap("added"));
    const { changes } = await shop.apply(poke);
    expect(changes.map(({ fields }) => fields.map(({ after }) => after))).toEqual([[`${APP}:2`]]);
    const full = await shop.plan();
    expect(actions(full)).toEqual([
      "create ConfigMap/added",
      "delete ConfigMap/dropped",
      "update ConfigMap/kept",
      "update Deployment/web",
    ]);
    expect(running(full)).toEqual({ web: "2" });
  });

  test.for(["Basic", "Bearer"])(
    "updateImages takes the highest admitted tag from every page, with %s auth",
    async (scheme, { onTestFinished }) => {
      const password = uniqueName("password");
      const { host, stop } = await startTagServer(scheme, password, [
        "1.10.0",
        "1.11.0-rc.1",
        "1.2.0",
        "1.9.0",
        "2.0.0",
        "main-10",
        "main-9",
      ]);
      onTestFinished(stop);
      const image = `${host}/acme/web`;
      const images = [
        { image, versionFilter: "^1.2" },
        { image, versionFilter: "regex:main-\\d+", deployment: "Deployment/edge" },
        { image, resultImage: `${image}:pin`, deployment: "Deployment/pinned" },
      ];
      const login =
        scheme === "Basic"
          ? { registry: host, username: "reader", password }
          : {
              ".dockerconfigjson": JSON.stringify({
                auths: { [`https://${host}`]: { auth: btoa(`reader:${password}`) } },
              }),
            };
      const shop = project([...["web", "edge", "pinned"].map((name) => deployment(name, `${image}:1.2.0`))], {
        config: { ...config, images },
      });
      await shop.apply();
      await shop.kubectl(["create", "-f", "-"], secret("login", login));
      expect((await shop.run("plan", { updateImages: true })).errors[0].message).toMatch(/401.*registrySecrets/);
      const { json } = await shop.cli(["apply", "--update-images", "--registry-secret", "login", "--yes", "--json"]);
      expect(running(json.targets[0])).toEqual({ web: "1.10.0", edge: "main-10", pinned: "pin" });
      expect(json.targets[0].seenImages[0].registryImage).toBe(`${image}:1.10.0`);
      expect(actions(await shop.plan())).toEqual([]);
    },
  );

  test("a promotion deploys the commit and images that the result proves, whatever is checked out", async () => {
    const name = uniqueName();
    const targets = {
      staging: { context: "eu", namespace: `${name}-s` },
      prod: { context: "us", namespace: `${name}-p` },
    };
    const objects = (key) => ({
      "k8s/all.yaml": [deployment("web"), deployment("side", "registry.example/side:1"), configMap("a", { key })],
    });
    const repository = fleet({
      "fairlead.yaml": { name, ...config, targets, steps: [{ name: "all", manifests: "k8s" }] },
      ...objects("proven"),
    });
    await repository.must("apply", {
      target: "prod",
      images: [{ image: "registry.example/side", resultImage: "registry.example/side:hotfix" }],
    });
    const proof = await repository.must("apply", {
      target: "staging",
      images: [{ image: APP, resultImage: `${APP}:2` }],
    });
    repository.commit({ ...objects("unproven"), "staging.json": JSON.stringify(proof) });
    const { json } = await fairlead(["apply", "-t", "prod", "--promote", "staging.json", "--yes", "--json"], {
      cwd: repository.directory,
      kubeconfig: repository.kubeconfig,
    });
    expect(json.commit).toBe(proof.commit);
    expect(actions(json.targets[0])).toEqual(["update Deployment/side", "update Deployment/web"]);
    expect(running(json.targets[0])).toEqual({ web: "2", side: "1" });
    const unwaited = await repository.must("apply", { target: "staging", wait: false });
    for (const promote of [
      { ...proof, command: "plan" },
      { ...proof, targets: [{ ...proof.targets[0], status: "failed" }] },
      unwaited,
    ]) {
      expect(codes(await repository.run("apply", { target: "prod", promote }))).toEqual(["unproven"]);
    }
  });

  test("--expect refuses what the approved plan does not show: unchecked objects and secret values too", async () => {
    const objects = (key, token) => [configMap("a", { key }), secret("s", { token })];
    const shop = project(objects("approved", "first-value"));
    const first = await shop.runAll("plan");
    expect(first.targets[0].changes.some(({ unchecked }) => unchecked)).toBe(true);
    expect(codes(await shop.set(...objects("swapped", "first-value")).run("apply", { expect: first }))).toEqual([
      "unconfirmed",
    ]);
    await shop.set(...objects("approved", "first-value")).apply({ expect: first });

    const rotation = await shop.set(...objects("approved", "second-value")).runAll("plan");
    const other = await shop.set(...objects("approved", "third-value")).plan();
    // Whoever knows the cluster's well-known UIDs must not be able to test guesses at the value.
    const { metadata } = await shop.cluster.get("/api/v1/namespaces/kube-system");
    const guess = { ...secret("s", {}, { metadata: { namespace: shop.name } }), stringData: undefined };
    const sealOf = (token) =>
      createHmac("sha256", metadata.uid)
        .update(JSON.stringify({ ...guess, data: { token: btoa(token) } }))
        .digest("hex")
        .slice(0, 24);
    expect(first.targets[0].changes.map(({ seal }) => seal)).toContain(sealOf("first-value"));
    expect(other.changes[0].seal).not.toBe(sealOf("third-value"));
    expect(other.changes[0].diff).toBe(rotation.targets[0].changes[0].diff);
    expect(codes(await shop.run("apply", { expect: rotation }))).toEqual(["unconfirmed"]);
    shop.set(...objects("approved", "second-value")).write({ "plan.json": JSON.stringify(rotation) });
    expect(await shop.cli(["apply", "--expect", "plan.json", "--yes"])).toMatchObject({ code: 0 });
    expect((await shop.live(secret("s", {}))).data.token).toBe(btoa("second-value"));
  });
});
