import { afterAll, beforeAll, beforeEach, expect, onTestFailed, test } from "vitest";
import { requestViolations } from "../rig/github/openapi.ts";
import { configMap, sharedCluster, uniqueName } from "../rig/index.ts";
import { startGitHubForApp } from "./github-app.ts";
import { conditionOf, SHOP, startWorker } from "./running-worker.ts";

const cluster = sharedCluster();
const [web, db] = [uniqueName("web"), uniqueName("db")];
const steps = [{ name: "all", manifests: "k8s" }];
const settings = (folder, value) => ({ [`${folder}/k8s/a.yaml`]: configMap("a", { value }) });
const valueIn = async (namespace) => (await cluster.get(`/api/v1/namespaces/${namespace}/configmaps/a`))?.data.value;

let github;
let worker;
beforeAll(async () => {
  const main = { context: "local", namespace: web };
  const prod = { context: "local", namespace: `${web}-prod`, environment: "production" };
  const files = {
    "web/fairlead.yaml": { name: web, targets: { main, prod }, preview: main, steps },
    "db/fairlead.yaml": { name: db, targets: { main: { namespace: db } }, steps },
    ...settings("web", "1"),
    ...settings("db", "1"),
  };
  github = await startGitHubForApp(files);
  const deployments = [
    { name: "web", sourceRef: SHOP, path: "web", targetPattern: ".*", previews: true, dependsOn: [{ name: "db" }] },
    { name: "db", sourceRef: SHOP, path: "db", target: "main", args: { hook: { url: "s3cr3t" }, size: 3 } },
  ];
  worker = await startWorker({ github, kubeconfig: cluster.kubeconfig, config: { deployments } });
  while (conditionOf(await worker.status("web"))?.reason !== "AwaitingApproval")
    await new Promise((go) => setTimeout(go, 100));
});
beforeEach(() => onTestFailed(() => console.log(worker.output)));
afterAll(async () => {
  await worker[Symbol.asyncDispose]();
  await github.stop();
});

const checkOf = (commit) => github.checkRuns.find(({ head_sha }) => head_sha === commit);
const replies = (pull) => pull.comments().filter((body) => / reply -->/.test(body));

test("gives several deployments one comment, and obeys commands once each", async () => {
  const pull = github.openPullRequest({ ...settings("web", "2"), ...settings("db", "2") });
  github.revokeTokens();
  github.fail({ route: /^POST .*\/comments$/, status: 403, retryAfter: 1 });
  await worker.deliver(pull.event());
  await expect.poll(() => checkOf(pull.head)?.output?.title).toBe("Changes to 3 of 3 targets");
  const plans = pull.comments().filter((body) => body.includes("fairlead:plan"));
  expect(plans).toEqual([expect.stringContaining(db)]);
  expect(plans[0]).toContain(web);
  await expect.poll(() => valueIn(`${web}-pr-1`)).toBe("2");

  await worker.deliver(pull.comment("visitor", "/fairlead apply prod"));
  const apply = pull.comment("maintainer", "/fairlead apply");
  await worker.deliver(apply);
  await expect.poll(() => replies(pull)).toEqual([expect.stringContaining("waits for approval")]);
  expect([await valueIn(db), await valueIn(web), await valueIn(`${web}-prod`)]).toEqual(["2", "2", undefined]);

  await worker.deliver(apply);
  await worker.deliver(pull.comment("maintainer", "/fairlead apply prod"));
  await expect.poll(() => valueIn(`${web}-prod`)).toBe("2");
  await expect.poll(() => replies(pull)).toHaveLength(2);

  await worker.deliver(pull.merge());
  await worker.deliver(pull.close());
  await expect.poll(() => valueIn(`${web}-pr-1`)).toBeUndefined();
  expect(replies(pull)).toHaveLength(2);
});

test("plans a fork offline, without the entry's args, and gives it no preview", async () => {
  const printing = { name: db, targets: { main: { namespace: db } }, steps: [{ ...steps[0], template: true }] };
  const files = { "db/fairlead.yaml": printing, ...settings("db", "${{ args.hook.url }}-${{ args.size }}") };
  const pull = github.openPullRequest({ ...settings("web", "forked"), ...files }, { fork: true });
  await worker.deliver(pull.event());
  await expect.poll(() => checkOf(pull.head)?.conclusion).toBe("success");
  expect(pull.comments()).toEqual([expect.stringMatching(/unchecked[\s\S]*forked/i)]);
  expect(pull.comments()[0]).toContain("withheld-3");
  expect(pull.comments()[0]).toContain("hook.url");
  expect(JSON.stringify([pull.comments(), checkOf(pull.head)])).not.toContain("s3cr3t");
  await expect.poll(() => worker.output.stdout).toContain("gets no preview");
});

test("fails the check of a pull request that conflicts", async () => {
  const pull = github.openPullRequest(settings("db", "mine"));
  const event = pull.event();
  github.push(settings("db", "theirs"));
  await worker.deliver(event);
  await expect.poll(() => checkOf(pull.head)?.output?.summary).toContain("conflicts with main");
  expect(checkOf(pull.head).conclusion).toBe("failure");
});

test("checks the merge queue's commit", async () => {
  const event = github.openPullRequest(settings("db", "queued")).event("merge_group");
  await worker.deliver(event);
  await expect.poll(() => checkOf(event.sha)).toMatchObject({ name: "Fairlead", conclusion: "success" });
  expect(checkOf(event.sha).output.summary).toContain("queued");
});

test("sends check runs as GitHub describes them", () => {
  const kinds = new Map(github.checkRequests.map((sent) => [sent.route + sent.body.conclusion, sent]));
  expect(kinds.size).toBeGreaterThan(3);
  expect([...kinds.values()].flatMap(requestViolations)).toEqual([]);
});
