import { findProjects, Renderer } from "@fairlead/render";
import { expect, test } from "vitest";
import { appStep } from "../platform/apps.ts";
import { checkout } from "../render/rendering.ts";

async function digestOf(app, files = {}, modules = {}) {
  const settings = { targets: { dev: { workspace: "dev" } } };
  const directory = checkout([appStep(app)], { "workspaces/dev.yaml": { modules }, ...files }, settings);
  const [project] = (await findProjects(directory)).projects;
  return new Renderer({ onSecret() {} }).inputsDigest(project, project.targets[0], undefined);
}

test("an app is affected by the files that it reads, and always where a cloud or a user's module has a say", async () => {
  const app = { configs: ["market"], accessories: { db: { module: "postgres" } } };
  const files = { "configs/market.yaml": { currency: "EUR" } };
  const first = await digestOf(app, files);
  expect(first).toBeDefined();
  expect(await digestOf(app, { ...files, "README.md": "words" })).toBe(first);
  expect(await digestOf(app, { ...files, "configs/market.dev.yaml": { currency: "CHF" } })).not.toBe(first);
  const cloud = { postgres: { configs: { default: { type: "cloud", subnetIds: ["a", "b"] } } } };
  expect(await digestOf(app, files, cloud)).toBeUndefined();
  const own = { "own.ts": "export default { generate: () => ({}) };" };
  expect(await digestOf({ accessories: { own: { module: "./own.ts" } } }, own)).toBeUndefined();
});
