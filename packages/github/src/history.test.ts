import { expect, test } from "vitest";
import { History } from "./history.ts";
import { Repository } from "./repository.ts";

test("the commits since a release are found by descent, whatever their dates", async () => {
  const commit = (sha, ...parents) => ({ sha, parents: parents.map((sha) => ({ sha })) });
  const commits = [commit("b", "a", "side"), commit("side", "deployed"), commit("c", "b"), commit("a", "deployed")];
  const octokit = { request: async () => ({ data: { status: "ahead", commits }, headers: {} }) };
  const repository = new Repository({ octokit, owner: "acme", repo: "shop", authors: [] });
  const history = new History(repository, { type: "push", commit: "c", branch: "main", message: "" });
  expect(await history.since("deployed")).toEqual(["c", "b", "a"]);
});
