import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { deployment, fairlead, manifest, scratchProject, secret } from "../rig/index.ts";
import { changesOf, claim, codesOf, configMap, LABEL, openShop } from "./shop.ts";

const edit = (value) => ({ "k8s/cart.yaml": configMap("cart", { value }) });

test("restarts, wider access and images lead the comment, and hashed names read as edits", async () => {
  const web = (tag, level, verbs) => ({
    "web/kustomization.yaml": {
      resources: ["all.yaml"],
      configMapGenerator: [{ name: "settings", files: ["app.ini"] }],
      secretGenerator: [{ name: "login", literals: [`password=marker-${level}`] }],
    },
    "web/app.ini": `port = 80\nlevel = ${level}\nthreads = 4\n`,
    "web/all.yaml": [
      deployment("web", { image: `registry.example/web:${tag}`, envFrom: [{ configMapRef: { name: "settings" } }] }),
      manifest("rbac.authorization.k8s.io/v1", "Role", "web", {
        rules: [{ apiGroups: [""], resources: ["secrets"], verbs }],
      }),
    ],
  });
  const steps = [{ name: "web", kustomize: "web" }];
  const { github, run, deploy, steady } = await openShop(web(1, "info", ["get"]), undefined, { steps });
  await deploy({ wait: "false" });
  const pull = github.openPullRequest(web(2, "debug", ["get", "list"]));
  const page = join(scratchProject().directory, "out/plan.html");
  const planned = await run(pull.event(), { html: page });
  await expect(steady(pull.comments()[0])).toMatchFileSnapshot("fixtures/consequences-comment.md");
  expect(changesOf(planned).filter((line) => line.includes("settings"))).toEqual([
    expect.stringMatching(/^create/),
    expect.stringMatching(/^delete/),
  ]);
  expect(readFileSync(page, "utf8")).toContain("<ins>+    level = debug");
  const shown = readFileSync(page, "utf8") + JSON.stringify(planned.result);
  for (const value of ["marker-info", "marker-debug"].flatMap((text) => [text, btoa(text)]))
    expect(shown).not.toContain(value);
  const merged = await run(pull.merge(), { wait: "false" });
  expect([merged.code, merged.warnings.filter((text) => text.includes("differs"))]).toEqual([0, []]);
});

const policies = (...list) => ({ ".fairlead/policies.yaml": { policies: list } });
const noDeletions = { name: "keep", when: "change.action == 'delete'", message: "Ask the platform team." };

test("a pull request cannot loosen the policies of its base, and must meet its own", async () => {
  const { github, run, deploy } = await openShop({ ...policies(noDeletions), "k8s/old.yaml": configMap("old") });
  await deploy();
  const big = { name: "small", when: "object != null && object.data.value == 'big'", severity: "warn", message: "No." };
  const pull = github.openPullRequest({ ...policies(big), ...edit("big"), "k8s/old.yaml": null });
  const ran = await run(pull.event());
  expect([ran.code, ran.errors, ran.warnings]).toEqual([
    1,
    [expect.stringMatching(/:old breaks the policy keep: Ask/)],
    [expect.stringMatching(/:cart breaks the policy small/)],
  ]);
  expect(pull.comments()[0]).toContain("breaks the policy keep");
});

test("the CLI's plan and apply obey policies, which see no secret, and writes the page", async () => {
  const { cluster, github, value } = await openShop({ "k8s/db.yaml": secret("db", { password: "marker" }) });
  const { directory, write } = github.origin;
  const cli = (...args) => fairlead([...args, "-C", directory, "--json"], { kubeconfig: cluster.kubeconfig });
  const peek = `change.kind == 'Secret' && object.data.password == '${btoa("marker")}'`;
  write(
    policies(
      { name: "peek", when: peek, message: "Seen." },
      { name: "carts", when: "change.name == 'cart' && target.name == 'staging'", message: "No carts." },
      { name: "typo", when: "change.name == 'db' && change.nmae == ''", severity: "warn", message: "Never." },
    ),
  );
  const page = join(directory, "plan.html");
  const [planned, applied] = [await cli("plan", "--html", page), await cli("apply", "--yes")];
  for (const { code, json } of [planned, applied]) {
    expect([code, codesOf({ result: json })]).toEqual([1, ["policy"]]);
    expect(json.targets[0].warnings).toMatchObject([{ code: "policy-failed", place: { line: expect.any(Number) } }]);
  }
  expect([await value("cart"), readFileSync(page, "utf8")]).toEqual([undefined, expect.stringContaining("No carts.")]);
  write(policies({ ...noDeletions, when: "change.action ==" }));
  expect((await cli("plan")).stderr).toMatch(/policies\.yaml:\d+.*not valid CEL/);
});

test("the legs of a matrix keep their own comments, or feed one report that the merge accepts", async () => {
  const { github, run, deploy, value } = await openShop({ "k8s/old.yaml": configMap("old") }, { eu: {}, us: {} });
  await deploy();
  const own = github.openPullRequest(edit("2"));
  for (const key of ["a", "b"]) await run(own.event(), { "comment-key": key });
  expect(own.comments()).toHaveLength(2);

  const pull = github.openPullRequest({ "k8s/old.yaml": null });
  const event = pull.event();
  const { matrix } = (await run(event, { command: "render" }, { kubeconfig: undefined })).outputs;
  const { directory } = scratchProject();
  const report = () => run(event, { command: "report", results: `${directory}/*.json`, matrix });
  for (const [index, { path, target }] of JSON.parse(matrix).include.entries()) {
    if (index === 1) expect([codesOf(await report()), pull.comments()]).toEqual([["missing-results"], []]);
    const file = (await run(event, { path, target, comment: "false" })).outputs["result-file"];
    cpSync(file, join(directory, `${index}.json`));
  }
  expect(changesOf(await report())).toEqual(["delete old", "delete old"]);
  expect(pull.comments()).toEqual([expect.stringContaining("same on 2")]);
  const merged = await run(pull.merge());
  expect([merged.code, merged.warnings, await value("old", "us")]).toEqual([0, [], undefined]);
});

test("the merge queue honours the label, and its base's policies", async () => {
  const { github, run, deploy } = await openShop({
    ...policies({ ...noDeletions, severity: "warn" }),
    "k8s/data.yaml": claim("data"),
  });
  await deploy({ wait: "false" });
  const pull = github.openPullRequest({ "k8s/data.yaml": null, ".fairlead": null });
  await run(pull.event());
  pull.label(LABEL);
  const queued = await run(pull.event("merge_group"));
  expect([changesOf(queued), queued.warnings]).toEqual([["delete data"], [expect.stringContaining("policy keep")]]);
});

test("a base commit that cannot be fetched is named in the comment", async () => {
  const { github, run } = await openShop();
  const pull = github.openPullRequest(edit("2"));
  const ran = await run(pull.event(), {}, { env: { GIT_ALLOW_PROTOCOL: "none" } });
  expect([ran.code, ran.warnings]).toEqual([0, [expect.stringContaining("could not be fetched")]]);
  expect(pull.comments()[0]).toContain("could not be fetched");
});
