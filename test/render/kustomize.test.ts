import { symlinkSync } from "node:fs";
import { join, relative } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { scratchProject, tool } from "../rig/index.ts";
import { startRegistry } from "../rig/registry.ts";
import { checkout, codes, configMap, render } from "./rendering.ts";

afterEach(() => vi.unstubAllEnvs());

const overlay = (kustomization, files = {}) =>
  checkout([{ name: "web", kustomize: "overlays/${{ target.name }}" }], {
    "base/kustomization.yaml": { resources: ["a.yaml"] },
    "base/a.yaml": configMap("a"),
    "overlays/dev/kustomization.yaml": kustomization,
    ...files,
  });

test("builds with kustomize, else with kubectl, else says what to install", async () => {
  const directory = overlay({ resources: ["../../base"], namePrefix: "dev-" });
  const place = { file: "overlays/dev/kustomization.yaml" };
  expect((await render(directory)).resources).toMatchObject([{ id: "v1:ConfigMap:shop:dev-a", place }]);
  const bin = scratchProject().directory;
  vi.stubEnv("PATH", bin);
  expect((await render(directory)).text).toContain("Install either");
  symlinkSync(tool("kubectl"), join(bin, "kubectl"));
  expect((await render(directory)).ids).toEqual(["v1:ConfigMap:shop:dev-a"]);
});

test("a base outside the checkout is refused, however deep the reference", async () => {
  const outside = scratchProject({
    "kustomization.yaml": { resources: ["a.yaml"] },
    "a.yaml": configMap("x"),
  }).directory;
  const resources = [relative(join(checkout([]), "base"), outside)];
  const deep = overlay({ resources: ["../../base"] }, { "base/kustomization.yaml": { resources } });
  const linked = overlay({ components: ["link"] });
  symlinkSync(outside, join(linked, "overlays/dev/link"));
  for (const directory of [deep, linked, overlay({ resources: [outside] })]) {
    expect(codes((await render(directory)).errors)).toEqual(["outside-checkout"]);
  }
});

test("nothing remote is fetched when untrusted", async () => {
  const { repo, requests, stop } = await startRegistry();
  const plugin = { apiVersion: "builtin", kind: "PatchTransformer", metadata: { name: "p" }, path: `${repo}/p.yaml` };
  for (const kustomization of [
    { resources: [`${repo}/a.yaml`] },
    { patches: [{ path: `${repo}/p.yaml` }] },
    { configMapGenerator: [{ name: "a", files: [`key=${repo}/a`] }] },
    { transformers: ["plugin.yaml"] },
    { transformers: [JSON.stringify(plugin)] },
  ]) {
    const directory = overlay(kustomization, { "overlays/dev/plugin.yaml": plugin });
    expect(codes((await render(directory, { untrusted: true })).errors)).toEqual(["untrusted"]);
  }
  await stop();
  expect(requests).toEqual([]);
});

test("a failed build still reports the Secret values of its inputs", async () => {
  const secretGenerator = [{ name: "s", literals: ["a=first"], envs: ["s.env"] }];
  const secret = { apiVersion: "v1", kind: "Secret", metadata: { name: "t" }, stringData: { c: "third" } };
  const files = { "overlays/dev/s.env": "b=second\n", "overlays/dev/t.yaml": secret };
  const { errors, secrets } = await render(overlay({ resources: ["t.yaml", "gone.yaml"], secretGenerator }, files));
  expect(errors).toMatchObject([{ code: "kustomize-failed", message: expect.stringContaining("gone.yaml") }]);
  expect(secrets.sort()).toEqual(["first", "second", "third"]);
});
