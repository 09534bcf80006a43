import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { headCommit, repositoryRoot, withCheckout } from "@fairlead/model";
import { expect, test } from "vitest";
import { scratchProject, scratchRepository } from "../rig/index.ts";

test("lends an old revision and leaves the repository alone", async () => {
  const repository = scratchRepository({ "a/file": "old", ".gitattributes": "a export-ignore" });
  const head = repository.commit({ "a/file": "new" });
  const copy = await withCheckout(repository.directory, "HEAD~1", async (root) => {
    expect(readFileSync(join(root, "a/file"), "utf8")).toBe("old");
    return root;
  });
  expect(existsSync(copy)).toBe(false);
  expect(repository.git("status", "--porcelain")).toBe("");
  expect(await headCommit(repositoryRoot(join(repository.directory, "a")))).toBe(head);
  expect(await headCommit(scratchProject().directory)).toBeUndefined();
});

test("says why a revision is missing", async () => {
  const repository = scratchRepository({ file: "old" });
  repository.commit();
  const shallow = scratchProject().directory;
  repository.git("clone", "--depth=1", `file://${repository.directory}`, shallow);
  await expect(withCheckout(shallow, "HEAD~1", async () => 0)).rejects.toThrow("fetch-depth: 0");
  await expect(withCheckout(repository.directory, "--all", async () => 0)).rejects.toThrow('no revision "--all"');
});
