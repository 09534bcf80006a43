import { randomBytes } from "node:crypto";
import { link, mkdir, open, readdir, readFile, rm, stat, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { fail } from "@fairlead/model";
import { ageAt, type Bucket, type BucketEntry } from "./bucket.ts";

const DRAFT = ".draft-";
const ABANDONED_MS = 3_600_000;

async function flushFolder(path: string): Promise<void> {
  const folder = await open(path);
  await folder.sync().finally(() => folder.close());
}

/** A folder as a bucket. A hard link is the conditional write: it shows a whole file at once, and never overwrites. */
export function localBucket(root: string): Bucket {
  const unless =
    <T>(expected: string, result: T) =>
    ({ code }: NodeJS.ErrnoException): T =>
      code === expected
        ? result
        : fail("backend-failed", `The releases in ${root} are out of reach (${code}). Check backend.configs.path.`);
  const remove = (name: string): Promise<void> => rm(join(root, name)).catch(unless("ENOENT", undefined));
  return {
    label: root,
    read: (name) => readFile(join(root, name)).catch(unless("ENOENT", undefined)),
    remove,
    async create(name, data, _signal, fleeting) {
      const path = join(root, name);
      const draft = join(dirname(path), DRAFT + randomBytes(8).toString("hex"));
      const write = async (): Promise<boolean> => {
        await mkdir(dirname(path), { recursive: true, mode: 0o700 }).catch(unless("", undefined));
        // A busy disk can take seconds to flush, which a renewal does not have.
        await writeFile(draft, data, { mode: 0o600, flush: !fleeting });
        await link(draft, path).finally(() => rm(draft, { force: true }));
        // Windows cannot open a folder.
        if (!fleeting && process.platform !== "win32") await flushFolder(dirname(path));
        return true;
      };
      return write().catch((error) => (error.code ? unless("EEXIST", false)(error) : Promise.reject(error)));
    },
    async list(prefix) {
      const folder = prefix.slice(0, prefix.lastIndexOf("/") + 1);
      const files = await readdir(join(root, folder)).catch(unless<string[]>("ENOENT", []));
      const entryOf = async (name: string): Promise<BucketEntry[]> => {
        const stats = await stat(join(root, name)).catch(unless("ENOENT", undefined));
        // One that went meanwhile is listed all the same, so that whoever reads it looks again.
        const entry = { name, size: stats?.size ?? 1, ageMs: stats ? ageAt(Date.now(), stats.mtimeMs) : 0 };
        if (!name.startsWith(folder + DRAFT)) return [entry];
        if (entry.ageMs > ABANDONED_MS) await rm(join(root, name)).catch(() => undefined);
        return [];
      };
      const names = files.map((file) => folder + file).filter((name) => name.startsWith(prefix));
      return (await Promise.all(names.map(entryOf))).flat();
    },
  };
}
