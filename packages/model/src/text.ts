import { isUtf8 } from "node:buffer";
import { readFileSync, statSync } from "node:fs";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { FairleadError, fail } from "./problem.ts";

export const MAX_TEXT_BYTES = 64 * 1024 * 1024;

/** `file` is the name that errors give. */
export function decodeText(bytes: Buffer, file: string): string {
  // The Encoding Standard's "decode", which honours a byte order mark as kubectl does.
  const text = legacyHookDecode(bytes);
  const lost = text.indexOf("\uFFFD");
  if (lost < 0 || isUtf8(bytes)) return text;
  const place = { file, line: text.slice(0, lost).split("\n").length };
  return fail("bad-encoding", "This file is not UTF-8 text. Save it as UTF-8.", { place });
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
