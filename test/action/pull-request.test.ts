import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { exec } from "../rig/index.ts";
import { changesOf, codesOf, configMap, openShop } from "./shop.ts";

const edit = (value) => ({ "k8s/cart.yaml": configMap("cart", { value }) });

test("one comment is edited in place, past other people's, and a stale head leaves it alone", async () => {
  const { github, run } = await openShop();
  const pull = github.openPullRequest(edit("first"));
  const first = pull.event();
  for (let count = 0; count < 100; count++) pull.comment("person", "Looks good");
  expect((await run(first)).outputs.changed).toBe("true");
  const copy = pull.comments().at(-1);
  pull.comment("person", copy);

  pull.push(edit("second"));
  await run(pull.event());
  const late = await run(first);
  expect(late.summary).toContain("value: first");
  expect(pull.comments().slice(100)).toEqual([expect.stringContaining("value: second"), copy]);
});

test("jobs with other filters or workflows keep their own comments", async () => {
  const { github, run } = await openShop();
  const pull = github.openPullRequest(edit("2"));
  await run(pull.event());
  await run(pull.event(), { target: "stag.*" });
  await run(pull.event(), {}, { env: { GITHUB_WORKFLOW: "Other" } });
  await run(pull.event(), { path: "./" });
  expect(pull.comments()).toHaveLength(3);
});

test.each(["person", "deployer[bot]"])("the token of %s finds its own comment", async (login) => {
  const { github, run } = await openShop();
  const pull = github.openPullRequest(edit("2"));
  const inputs = { "github-token": github.token({ login }) };
  await run(pull.event(), inputs);
  await run(pull.event(), inputs);
  expect(pull.comments()).toHaveLength(1);
});

test("a branch that lags shows its own change only, even from a checkout of its head", async () => {
  const { github, run, deploy } = await openShop({ "k8s/search.yaml": configMap("search") });
  const pull = github.openPullRequest(edit("2"));
  github.push({ "k8s/search.yaml": configMap("search", { value: "2" }) });
  await deploy();

  expect(changesOf(await run(pull.event()))).toEqual(["update cart"]);
  for (const event of [pull.event(), pull.event("pull_request_target")]) {
    const ofHead = await run(event, {}, { checkout: pull.head });
    expect([changesOf(ofHead), ofHead.warnings]).toEqual([["update cart"], []]);
    expect(await exec("git", ["rev-parse", "HEAD"], { cwd: ofHead.workspace })).toContain(pull.head);
  }
  const cutOff = await run(pull.event(), {}, { checkout: pull.head, env: { GIT_ALLOW_PROTOCOL: "none" } });
  expect(codesOf(cutOff)).toEqual(["not-merge-result"]);
  const ofBase = await run(pull.event(), {}, { checkout: github.origin.git("rev-parse", "main") });
  expect(codesOf(ofBase)).toEqual(["not-merge-result"]);
});

test("an error is annotated on its file and line, and leads the comment", async () => {
  const { github, run } = await openShop();
  const pull = github.openPullRequest({ "k8s/bad.yaml": "kind: ConfigMap\nmetadata:\n  name: a\n name: b\n" });
  const { code, commands } = await run(pull.event());
  expect(code).toBe(1);
  expect(commands.find(({ name }) => name === "error").properties).toMatchObject({ file: "k8s/bad.yaml", line: "4" });
  expect(pull.comments()[0]).toMatch(/plan: failed\n\n#### Errors/);
});

test("manifests issue no workflow commands, secrets show nowhere, and credentials are masked", async () => {
  const { cluster, github, run } = await openShop();
  const secret = {
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: "db" },
    stringData: { password: "hunter2-marker" },
  };
  const pull = github.openPullRequest({
    ...edit("::error::forged\nsay ##[warning]forged\n```\n</details>"),
    "k8s/db.yaml": secret,
  });
  const ran = await run(pull.event());
  expect(ran.log).toContain("##[warning]forged");
  const { token } = parse(readFileSync(cluster.kubeconfig, "utf8")).users[0].user;
  expect(ran.commands).toEqual([{ name: "add-mask", properties: {}, message: token }]);
  const shown = [ran.log, ran.summary, JSON.stringify(ran.result), ...pull.comments()].join();
  for (const value of ["hunter2-marker", btoa("hunter2-marker"), token]) expect(shown).not.toContain(value);
});

test("a plan of 1,200 objects names them all in the comment, and shows them all in the summary", async () => {
  const { github, run } = await openShop();
  const maps = Array.from({ length: 1200 }, (_, index) => configMap(`service-${index}`));
  const pull = github.openPullRequest({ "k8s/many.yaml": maps });
  const { summary } = await run(pull.event());
  expect(new Set(pull.comments()[0].match(/service-\d+/g)).size).toBe(1200);
  expect(pull.comments()[0]).toContain("/actions/runs/1)");
  expect(summary.match(/\+ {2}name: service-/g)).toHaveLength(1200);
});

test("a fork is planned offline, in the job summary, from a shallow clone", async () => {
  const { github, run } = await openShop({ "k8s/search.yaml": configMap("search") });
  const pull = github.openPullRequest(edit("2"), { fork: true });
  const ran = await run(pull.event(), {}, { kubeconfig: undefined });
  expect([ran.code, changesOf(ran), github.requests]).toEqual([0, ["update cart"], []]);
  expect(ran.summary).toContain("unchecked");
  expect((await run(pull.event(), { command: "render" })).outputs.matrix).toContain("staging");
});

test("pull_request_target runs none of a fork's programs, and refuses a checkout of the base branch", async () => {
  const { github, run, name } = await openShop();
  const project = {
    name,
    targets: { staging: {} },
    steps: [{ name: "own", command: ["sh", "-c", "echo ran-$((1+1)) >&2; exit 1"] }],
  };
  const pull = github.openPullRequest({ "fairlead.yaml": project }, { fork: true });
  expect(codesOf(await run(pull.event("pull_request_target")))).toEqual(["not-merge-result"]);
  const ran = await run(pull.event("pull_request_target"), {}, { checkout: pull.event().sha });
  expect(ran.log).not.toContain("ran-2");
  expect(pull.comments()).toEqual([expect.stringContaining("fork")]);
});

test("a fork cannot print the input args", async () => {
  const { github, run, name } = await openShop();
  const steps = [{ name: "own", manifests: "own.yaml", template: true }];
  const own = configMap("own", { value: "${{ args.hook }}" });
  const files = { "fairlead.yaml": { name, targets: { staging: {} }, steps }, "own.yaml": own };
  const pull = github.openPullRequest(files, { fork: true });
  await run(pull.event("pull_request_target"), { args: "hook=s3cr3t" }, { checkout: pull.event().sha });
  expect(pull.comments()).toEqual([expect.stringContaining("value: withheld")]);
});

test("a read-only token gets its plan in the job summary", async () => {
  const { github, run } = await openShop();
  const pull = github.openPullRequest(edit("2"));
  const ran = await run({ ...pull.event(), readOnly: true });
  expect([ran.code, pull.comments(), ran.warnings]).toEqual([0, [], [expect.stringContaining("pull-requests: write")]]);
  expect(ran.summary).toContain("to create");
});

test("rate limits are waited out, and a lost answer makes no second comment", async () => {
  const { github, run } = await openShop();
  const pull = github.openPullRequest(edit("2"));
  github.fail({
    route: /GET .*pulls/,
    status: 429,
    headers: { "x-ratelimit-remaining": "0", "x-ratelimit-reset": "0" },
  });
  github.fail({ route: /POST/, status: 403, retryAfter: 1 });
  github.fail({ route: /POST/, status: 502, afterEffect: true });
  expect((await run(pull.event())).code).toBe(0);
  expect(pull.comments()).toHaveLength(1);
  const [limited, retried] = github.requests.filter(({ route }) => route.startsWith("POST"));
  expect(retried.time - limited.time).toBeGreaterThanOrEqual(990);
});

test("a comment that cannot be updated fails the job, so that an older one is not trusted", async () => {
  const { github, run } = await openShop();
  github.fail({ route: /POST/, status: 500, times: 99 });
  const ran = await run(github.openPullRequest(edit("2")).event());
  expect([ran.code, ran.errors]).toEqual([1, [expect.stringContaining("failed to write the comment")]]);
  expect(ran.summary).toContain("to create");
});
