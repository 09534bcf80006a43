import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { digest, FairleadError, fail, runGit, withTemporaryFolder } from "@fairlead/model";
import { loadS3 } from "@fairlead/stores";
import type { BucketRef } from "../config/schema.ts";

const MAX_OBJECTS = 20_000;
const MAX_BYTES = 512 * 1024 * 1024;
const PARALLEL_READS = 16;

/** Equal files make an equal commit, on every worker. */
const FIXED_AUTHOR = Object.fromEntries(
  ["GIT_AUTHOR", "GIT_COMMITTER"].flatMap((role) => [
    [`${role}_NAME`, "Fairlead"],
    [`${role}_EMAIL`, "fairlead@invalid"],
    [`${role}_DATE`, "2000-01-01T00:00:00Z"],
  ]),
);

export interface Snapshot {
  /** Of the names and ETags that it was made from. */
  listing: string;
  commit: string;
}

function folderOf({ prefix }: BucketRef): string {
  return prefix ? prefix.replace(/\/*$/, "/") : "";
}

/** Stands where a repository's id would, so that no other source takes over its targets. */
export function bucketId(ref: BucketRef): string {
  return `s3://${ref.name}/${folderOf(ref)}`;
}

async function commitFolder(files: string, index: string, mirror: string): Promise<string> {
  const env = { ...FIXED_AUTHOR, GIT_DIR: mirror, GIT_WORK_TREE: files, GIT_INDEX_FILE: index };
  await runGit(files, ["add", "--all", "--force"], { env });
  const tree = await runGit(files, ["write-tree"], { env });
  const commit = await runGit(files, ["commit-tree", "--no-gpg-sign", "-m", "Snapshot", tree], { env });
  await runGit(mirror, ["update-ref", "refs/heads/source", commit]);
  return commit;
}

/** Commits the bucket's files to `mirror`. They are downloaded only if the listing differs from the `last`. */
export async function snapshotOf(
  ref: BucketRef,
  mirror: string,
  last: Snapshot | undefined,
  variables: NodeJS.ProcessEnv,
  signal: AbortSignal,
): Promise<Snapshot> {
  const { credentials, endpoint, region, forcePathStyle } = ref;
  const bucket = (await loadS3()).s3Bucket({
    bucket: ref.name,
    endpoint,
    region,
    forcePathStyle,
    accessKeyID: credentials && variables[credentials.accessKeyIDEnv],
    accessKeySecret: credentials && variables[credentials.accessKeySecretEnv],
  });
  const refuse = (why: string): never => fail("bad-source", `${bucket.label} ${why}`);
  const unreadable = (error: Error): never => {
    if (error instanceof FairleadError) throw error;
    return refuse(`could not be read (${error.message}). Check its sourceRef and credentials.`);
  };
  const prefix = folderOf(ref);
  const list = async (): Promise<{ names: string[]; listing: string }> => {
    const objects = (await bucket.list(prefix, signal).catch(unreadable)).filter(({ name }) => !name.endsWith("/"));
    if (objects.length > MAX_OBJECTS || objects.reduce((sum, { size }) => sum + size, 0) > MAX_BYTES) {
      refuse("holds more than the limit of 20,000 objects or 512 MiB. Give a narrower prefix.");
    }
    const listing = digest(JSON.stringify(objects.map(({ name, etag }) => [name, etag])));
    return { names: objects.map(({ name }) => name), listing };
  };
  const { names, listing } = await list();
  if (listing === last?.listing) return last;

  return withTemporaryFolder(async (scratch) => {
    const files = join(scratch, "files");
    const download = async (name: string): Promise<void> => {
      const parts = name.slice(prefix.length).split("/");
      if (parts.some((part) => part.toLowerCase() === ".git")) return;
      if (parts.includes("..")) refuse("holds an object with `..` in its name. Remove it.");
      const path = join(files, ...parts);
      await mkdir(dirname(path), { recursive: true });
      await writeFile(path, (await bucket.read(name, signal)) ?? "");
    };
    await mkdir(files);
    for (let start = 0; start < names.length; start += PARALLEL_READS) {
      await Promise.all(names.slice(start, start + PARALLEL_READS).map(download)).catch(unreadable);
    }
    // Half of an upload would read as a deletion of the rest.
    if ((await list()).listing !== listing) refuse("changed while it was read. It is read again after retryInterval.");
    return { listing, commit: await commitFolder(files, join(scratch, "index"), mirror) };
  });
}
