import { expect, test } from "vitest";
import { configMap, openShop } from "../action/shop.ts";
import { standIn } from "../stores/stand-in.ts";
import { expectHidden } from "./hidden.ts";

test("a pull request is planned with the base branch's secret store, and its comment shows no value", async () => {
  const requests: string[] = [];
  const server = await standIn(({ url }) => [404, void requests.push(url.pathname)]);
  const workspace = (provider: object) => ({ "workspaces/prod.yaml": { secretStore: { provider } } });
  const base = workspace({ fake: { data: [{ key: "token", value: "action-marker" }] } });
  const { github, run } = await openShop(base, { staging: { workspace: "prod" } });
  const pull = github.openPullRequest({
    ...workspace({ vault: { server, path: "kv" } }),
    "k8s/cart.yaml": configMap("cart", { value: "ref://token" }),
  });
  const { code, log, summary } = await run(pull.event(), {}, { env: { VAULT_TOKEN: "job-token" } });
  expect([code, requests]).toEqual([0, []]);
  expect(pull.comments()).toEqual([expect.stringMatching(/value: \(secret\)/)]);
  expect(pull.comments()[0]).toContain("not used before the merge");
  expectHidden([log, summary, pull.comments()], "action-marker");
});
