import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { changesOf, codesOf, LABEL, openShop } from "../action/shop.ts";
import { until } from "../promises/until.ts";
import { actions, codes, configMap, readFiles, scratchProject, sharedCluster, uniqueName } from "../rig/index.ts";
import { startGitHubForApp } from "../worker/github-app.ts";
import { conditionOf, SHOP, startWorker } from "../worker/running-worker.ts";
import { data, infra, providers, steps, useLocalProviders, wrapper } from "./infra.ts";

useLocalProviders();

const password = (length: number) => `${providers("random")}
resource "random_password" "db" {\n  length  = ${length}\n  special = false\n}
output "password" {\n  value     = random_password.db.result\n  sensitive = true\n}\n`;
const uses = configMap("uses", { value: "output://infra/password" });

test.concurrent("the CLI applies the plan that it made, into an encrypted state, and guards what that holds", async () => {
  const [bucket, log] = [scratchProject().directory, join(scratchProject().directory, "log")];
  const shop = infra(data("old") + data("new", 'input = "marker-input"'));
  shop.configure({
    targets: { main: { workspace: "w" } },
    ...steps({ importedResources: { "terraform_data.old": "there" } }),
  });
  shop.write({ "workspaces/w.yaml": { backend: { type: "local", configs: { path: bucket } } } });
  const env = { FAIRLEAD_TERRAFORM: wrapper(`echo "$@" >> ${log}\nexec "$real" "$@"`) };
  const run = async (...args: string[]) => (await shop.cli([...args, "--yes", "--json"], { env })).json.targets[0];
  const names = (result) => actions(result).map((action) => action.replace(/ .*\./, " "));

  expect(names(await run("apply"))).toEqual(["create new", "update old"]);
  expect(readFileSync(log, "utf8")).toMatch(/^init .*\nplan .*-out=(\S+) .*\nshow .*\1\napply .*\1\n$/);
  const blobs = Object.entries(readFiles(bucket)).filter(([name]) => name.includes("blob-"));
  expect(blobs).not.toEqual([]);
  for (const [, blob] of blobs) expect(String(blob)).toContain("age-encryption.org/v1");

  shop.write({ "infra/main.tf": data("old") + data("new", "triggers_replace = 1") });
  expect(codes(await run("apply"))).toEqual(["blocked"]);
  expect(names(await run("destroy"))).toEqual(["orphan new", "orphan old"]);
  expect(names(await run("destroy", "--allow-delete"))).toEqual(["delete new"]);
});

test.concurrent("the CLI leaves the state to a backend of the module's own", async () => {
  const shop = infra(`terraform {\n  backend "local" { path = "own.tfstate" }\n}\n${data("a")}`);
  expect(await shop.cli(["apply", "--yes"])).toMatchObject({ code: 0 });
  expect(readFileSync(join(shop.directory, "infra/own.tfstate"), "utf8")).toContain("terraform_data");
  expect(await shop.cli(["plan", "--detailed-exit-code"])).toMatchObject({ code: 0 });
});

test.concurrent("the worker runs it where it is allowed, with only the variables that are", async () => {
  const cluster = sharedCluster();
  const name = uniqueName();
  const main = `${password(20)}variable "own" { default = "withheld" }\noutput "own" { value = var.own }\n`;
  const github = await startGitHubForApp({
    "fairlead.yaml": { name, targets: { main: { namespace: name } }, ...steps({}, true) },
    "infra/main.tf": main,
    "k8s/uses.yaml": { ...uses, data: { ...uses.data, own: "output://infra/own" } },
  });
  try {
    const allow = { terraform: true, env: ["TF_CLI_CONFIG_FILE"] };
    const config = { deployments: [{ name: "shop", sourceRef: SHOP, target: "main", allow }] };
    await using worker = await startWorker({
      github,
      kubeconfig: cluster.kubeconfig,
      config,
      env: { TF_VAR_own: "the worker's" },
    });
    await until(async () => conditionOf(await worker.status("shop"))?.status === "True");
    const live = await cluster.get(`/api/v1/namespaces/${name}/configmaps/uses`);
    expect(live.data).toEqual({ value: expect.stringMatching(/^\w{20}$/), own: "withheld" });
    expect(JSON.stringify([worker.output, await worker.status("shop")])).not.toContain(live.data.value);
  } finally {
    await github.stop();
  }
});

test("the Action's comment shows each attribute and no secret, and a replacement waits for the label", async () => {
  const files = { "infra/main.tf": password(20), "k8s/uses.yaml": uses };
  const { github, run, deploy, value } = await openShop(files, undefined, steps({}, true));
  await deploy();
  const first = await value("uses");
  const pull = github.openPullRequest({ "infra/main.tf": password(24) });
  const planned = await run(pull.event());
  const [comment] = pull.comments();
  expect(comment).toMatch(/^-length: 20$[\s\S]*^\+length: 24$/m);
  expect(comment).toContain("-result: (old secret)\n+result: (known after apply)");
  expect(comment).toContain(LABEL);

  pull.label(LABEL);
  const merged = await run(pull.merge());
  expect([codesOf(merged), changesOf(merged).sort()]).toEqual([[], ["replace random_password.db", "update uses"]]);
  const second = await value("uses");
  expect([first.length, second.length]).toEqual([20, 24]);
  const shown = JSON.stringify([
    pull.comments(),
    ...[planned, merged].map(({ log, summary, result }) => [log, summary, result]),
  ]);
  for (const secret of [first, second]) expect(shown).not.toContain(secret);
});
