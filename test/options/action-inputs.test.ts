import { expect, onTestFinished, test } from "vitest";
import { changesOf, configMap, openShop } from "../action/shop.ts";
import { startTagServer } from "../fleet/tag-server.ts";
import { deployment, secret } from "../rig/index.ts";

test("update-images and include-deployment-dirs reach the run, however they are typed", async () => {
  const registry = await startTagServer("Basic", "password", ["1.0.0", "1.1.0"]);
  onTestFinished(registry.stop);
  const image = `${registry.host}/acme/web`;
  const files = { "my web/all.yaml": deployment("web", `${image}:1.0.0`), "db/all.yaml": configMap("db") };
  const login = { name: `login-${registry.host.split(":")[1]}`, namespace: "default" };
  const { cluster, github, run } = await openShop(files, undefined, {
    images: [{ image, versionFilter: "^1" }],
    registrySecrets: [login],
    steps: ["k8s", "my web", "db"].map((manifests, at) => ({ name: `step-${at}`, manifests })),
  });
  const entries = { registry: registry.host, username: "reader", password: "password" };
  await cluster.kubectl(["create", "-n", login.namespace, "-f", "-"], secret(login.name, entries));
  const inputs = { command: "plan", "update-images": "True", "include-deployment-dirs": " ./my web/ ,\r\n\r\ndb\r\n" };
  const planned = await run(github.dispatch(), inputs);
  expect(
    changesOf(planned)
      .filter((change) => !change.includes("shop"))
      .sort(),
  ).toEqual(["create db", "create web"]);
  expect(planned.result.targets[0].seenImages).toMatchObject([{ resultImage: `${image}:1.1.0` }]);
});

test("affected-only: false plans a target that the pull request cannot change", async () => {
  const { cluster, github, run, deploy, namespace } = await openShop({}, { staging: {}, other: {} });
  await deploy();
  await cluster.kubectl(["delete", "-n", namespace, "configmap/cart"]);
  const pull = github.openPullRequest({ "README.md": "words" });
  expect(changesOf(await run(pull.event()))).toEqual([]);
  expect(changesOf(await run(pull.event(), { "affected-only": "false" }))).toEqual(["create cart"]);
});

test.for([
  [{ timeout: "5" }, "The input timeout"],
  [{ wait: "no" }, "The input wait must be true or false"],
  [{ args: "size: 2" }, "Arg number 1 is not key=value"],
])("%j is refused by name", async ([inputs, message]) => {
  const { github, run } = await openShop();
  expect((await run(github.push(), inputs)).errors).toEqual([expect.stringContaining(message)]);
});
