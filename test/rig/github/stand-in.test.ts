import { expect, test } from "vitest";
import { readLog } from "../workflow-commands.ts";
import { startGitHub } from "./index.ts";
import { violations } from "./openapi.ts";
import { routes } from "./routes.ts";

function client(github, token = github.token()) {
  return async (method, path, body?) => {
    const url = `${github.url}${path.startsWith("/") ? "" : "/repos/acme/shop/"}${path}`;
    const response = await fetch(url, {
      method,
      headers: { authorization: `token ${token}` },
      body: JSON.stringify(body),
    });
    return { status: response.status, headers: response.headers, body: await response.json() };
  };
}

test("every REST route answers as GitHub's OpenAPI description says", async () => {
  await using github = await startGitHub({ "a.txt": "1" });
  const api = client(github);
  const start = github.dispatch().sha;
  const pull = github.openPullRequest({ "a.txt": "2" });
  pull.label("go");
  await api("GET", "pulls/1");
  pull.unlabel("go");
  const { sha } = pull.merge();
  const comment = await api("POST", "issues/1/comments", { body: "one" });
  await api("PATCH", `issues/comments/${comment.body.id}`, { body: "two" });
  const reads = ["issues/1/comments", "issues/1/events", `commits/${sha}/pulls`, `compare/${start}...${sha}`];
  for (const path of [...reads, "git/ref/heads%2Fmain"]) await api("GET", path);
  const deployment = await api("POST", "deployments", { ref: sha, auto_merge: false, required_contexts: [] });
  await api("POST", `deployments/${deployment.body.id}/statuses`, { state: "success" });
  const issue = await api("POST", "issues", { title: "Drift", body: "one", labels: ["drift"] });
  await api("PATCH", `issues/${issue.body.number}`, { body: "two", state: "closed" });
  for (const path of ["issues?state=all", "pulls?state=all", "deployments", "collaborators/maintainer/permission"])
    await api("GET", path);
  await client(github, github.token({ login: "person" }))("GET", "/user");

  expect(github.requests.filter(({ answer }) => answer.status >= 300)).toEqual([]);
  expect(new Set(["POST /graphql", ...github.requests.map(({ route }) => route)])).toEqual(
    new Set(Object.keys(routes)),
  );
  expect(github.requests.flatMap(violations)).toEqual([]);
  const broken = { ...github.requests[0], answer: { status: 200, body: { number: "one" } } };
  expect(violations(broken)).not.toEqual([]);
});

test("comments are paged, limited in size and guarded by permissions", async () => {
  await using github = await startGitHub();
  const api = client(github);
  const pull = github.openPullRequest({ "a.txt": "1" });
  for (let count = 0; count < 101; count++) pull.comment("person", "hello");
  expect((await api("GET", "issues/1/comments")).body).toHaveLength(30);
  const page = await api("GET", "issues/1/comments?per_page=500");
  expect([page.body.length, page.headers.get("link")]).toEqual([100, expect.stringContaining("page=2")]);
  expect((await api("POST", "issues/1/comments", { body: "x".repeat(65_537) })).status).toBe(422);
  const reader = client(github, github.token({ permissions: { "pull-requests": "read" } }));
  expect((await reader("POST", "issues/1/comments", { body: "x" })).status).toBe(403);
  expect((await client(github, "wrong")("GET", "pulls/1")).status).toBe(401);
});

test("a deployment with GitHub's defaults is not made", async () => {
  await using github = await startGitHub();
  const [old, tip] = [github.push().sha, github.push().sha];
  expect((await client(github)("POST", "deployments", { ref: old })).status).toBe(202);
  expect((await client(github)("POST", "deployments", { ref: tip })).status).toBe(409);
  expect(github.deployments).toEqual([]);
});

test("an unknown request fails the test that made it", async () => {
  const github = await startGitHub();
  await client(github)("DELETE", "pulls/1");
  await expect(github.stop()).rejects.toThrow("DELETE /repos/acme/shop/pulls/1");
});

test("workflow commands count after spaces and in the older form, but not while stopped", () => {
  const lines = ["  ::error file=a%2Cb::x%0Ay", "say ##[warning]z", "::stop-commands::word", "::error::no", "::word::"];
  expect(readLog([...lines, "::notice::yes"].join("\n"))).toEqual({
    commands: [
      { name: "error", properties: { file: "a,b" }, message: "x\ny" },
      { name: "warning", properties: {}, message: "z" },
      { name: "notice", properties: {}, message: "yes" },
    ],
    log: "::error::no",
  });
});
