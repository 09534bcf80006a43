import { resolve } from "node:path";
import { parseArgs, parseImages, type RunRequest } from "@fairlead/core";
import { fail, parseDuration } from "@fairlead/model";
import type { Invocation } from "./flags.ts";

function revisionOf(text: string): number {
  return /^[1-9]\d{0,8}$/.test(text)
    ? Number(text)
    : fail("usage", "--revision takes a number that `fairlead releases` lists.");
}

export function requestOf({ command, flags }: Invocation): RunRequest {
  const { offline, base, timeout, lockTtl, revision } = flags;
  if (command === "plan" && offline && base === undefined) {
    fail("usage", "plan --offline compares two commits. Name the earlier one, as in --base origin/main.");
  }
  return {
    command,
    directory: resolve(flags.directory),
    target: flags.target,
    args: parseArgs(flags.arg ?? []),
    images: parseImages(flags.image ?? []),
    revision: revision === undefined ? undefined : revisionOf(revision),
    wait: flags.wait,
    timeoutMs: timeout === undefined ? undefined : parseDuration(timeout),
    lockTtlMs: lockTtl === undefined ? undefined : parseDuration(lockTtl),
    allowDelete: flags.allowDelete,
    full: flags.full,
    offline,
    ...(offline ? { offlineBase: base } : { base }),
  };
}
