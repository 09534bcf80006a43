import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import { GitCheckout } from "@fairlead/github";
import { expect, onTestFinished, test } from "vitest";
import { listen, scratchRepository } from "../rig/index.ts";

test("a clone that kept no credentials fetches with the token, which goes to its own server only", async () => {
  const origin = scratchRepository({ "a.txt": "a" });
  origin.git("update-server-info");
  const base = origin.git("rev-parse", "HEAD");
  const server = createServer(async ({ headers, url }, response) => {
    if (headers.authorization !== `basic ${btoa("x-access-token:secret")}`) return response.writeHead(403).end();
    const file = await readFile(join(origin.directory, ".git", url.split("?")[0])).catch(() => undefined);
    response.writeHead(file ? 200 : 404).end(file);
  });
  const serverUrl = `http://127.0.0.1:${await listen(server)}`;
  onTestFinished(() => void server.close());
  const clone = scratchRepository({ "a.txt": "b" });
  clone.git("remote", "add", "origin", serverUrl);
  const changed = (url) => new GitCheckout(clone.directory, { serverUrl: url, token: "secret" }).changedSince(base);
  expect(await changed("https://github.invalid")).toBeUndefined();
  expect(await changed(serverUrl)).toEqual(["a.txt"]);
});

test("the work tree visits a merge and comes back, with what earlier steps made", async () => {
  const { directory, git, commit, write } = scratchRepository({ "base.txt": "1", "edited.txt": "1" });
  const base = commit({ "base.txt": "2" });
  git("checkout", "--quiet", "-b", "work", "HEAD~");
  const head = commit({ "own.txt": "1" });
  write({ "edited.txt": "2", "made.txt": "1" });
  const checkout = new GitCheckout(directory);
  const read = () =>
    Promise.all(["base", "own", "edited", "made"].map((name) => readFile(join(directory, `${name}.txt`), "utf8")));
  expect(await checkout.at(await checkout.merge(base, head), read)).toEqual(["2", "1", "2", "1"]);
  expect([git("branch", "--show-current"), await read()]).toEqual(["work", ["1", "1", "2", "1"]]);
});
