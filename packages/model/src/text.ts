import { readFileSync, statSync } from "node:fs";
import { FairleadError, fail } from "./problem.ts";

export const MAX_TEXT_BYTES = 64 * 1024 * 1024;

const UTF16_BY_MARK: Record<string, string> = { fffe: "utf-16le", feff: "utf-16be" };

/** Decodes as kubectl does: UTF-16 where a byte order mark says so, else UTF-8. `file` is the name that errors give. */
export function decodeText(bytes: Buffer, file: string): string {
  try {
    return new TextDecoder(UTF16_BY_MARK[bytes.toString("hex", 0, 2)] ?? "utf-8", { fatal: true }).decode(bytes);
  } catch {
    return fail("bad-encoding", "This file is not UTF-8 text. Save it as UTF-8.", { place: { file } });
  }
}

export function readText(path: string, file: string = path): string {
  const place = { file };
  try {
    const stats = statSync(path);
    if (!stats.isFile()) fail("not-a-file", "This is not a regular file.", { place });
    if (stats.size > MAX_TEXT_BYTES) fail("too-large", "This file is over the limit of 64 MiB. Split it.", { place });
    return decodeText(readFileSync(path), file);
  } catch (error) {
    if (error instanceof FairleadError) throw error;
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ENOENT") fail("file-missing", "This file does not exist.", { place });
    return fail("file-unreadable", `This file cannot be read (${code}).`, { place });
  }
}
