import { execFileSync } from "node:child_process";
import { cpSync, existsSync, globSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { root, type ScratchRepository, scratchRepository } from "../rig/index.ts";

/** A repository of the checkout's files as they are now, committed or not. It borrows the installed packages. */
export function snapshot(): ScratchRepository {
  const repository = scratchRepository();
  const list = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
  for (const name of execFileSync("git", list, { cwd: root, encoding: "utf8" }).split("\0")) {
    if (name && existsSync(join(root, name))) cpSync(join(root, name), join(repository.directory, name));
  }
  repository.commit();
  for (const name of globSync(["node_modules", "{packages,apps,actions}/*/node_modules"], { cwd: root })) {
    symlinkSync(join(root, name), join(repository.directory, name));
  }
  return repository;
}
