import { Clusters } from "@fairlead/kube";
import { readText } from "@fairlead/model";
import { expect, test } from "vitest";
import { sharedCluster } from "../rig/index.ts";
import { checkout, render } from "./rendering.ts";

test("an offline render gives every built-in kind the scope that the server does", async () => {
  const clusters = new Clusters(readText(sharedCluster().kubeconfig));
  const { capabilities } = clusters.connect(undefined, {});
  const types = (await capabilities.apiVersions()).flatMap((served) => {
    const [, apiVersion, kind] = /^((?:(?:\w+|[\w.]+\.k8s\.io)\/)?v1)\/([A-Z]\w+)$/.exec(served) ?? [];
    return kind && !/gateway/.test(apiVersion) ? [{ apiVersion, kind, metadata: { name: "a" } }] : [];
  });
  const directory = checkout([{ name: "a", manifests: "a.yaml" }], { "a.yaml": types });
  const online = await render(directory, { capabilities });
  clusters.close();
  expect(online.ids).toEqual(expect.arrayContaining(["v1:Node:a", "v1:Pod:shop:a"]));
  expect((await render(directory)).ids).toEqual(online.ids);
});
