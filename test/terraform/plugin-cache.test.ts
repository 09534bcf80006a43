import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { infra, localProviders, providers } from "./infra.ts";

test("providers go into the user's plug-in cache, even one named by a relative path, and stay there", async () => {
  const shop = infra(`${providers("random")}resource "random_pet" "name" {}\n`);
  shop.write({ "cache/.keep": "" });
  const env = { TF_CLI_CONFIG_FILE: localProviders(), TF_PLUGIN_CACHE_DIR: "cache" };
  expect(await shop.cli(["plan"], { env })).toMatchObject({ code: 0, stdout: expect.stringContaining("random_pet") });
  const cached = readdirSync(join(shop.directory, "cache"), { recursive: true });
  expect(cached).toContainEqual(expect.stringMatching(/hashicorp\/random\/.*\/terraform-provider-random/));
  expect(readdirSync(join(shop.directory, "infra"))).toEqual(["main.tf"]);
});
