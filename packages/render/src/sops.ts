import { writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  fail,
  isObject,
  type Json,
  leavesOf,
  ProgramError,
  parseYamlDocuments,
  requirePrivilege,
  valueAt,
  withTemporaryFolder,
} from "@fairlead/model";
import type { StepContext } from "./steps/step-kind.ts";

const INSTALL_HINT = "Install SOPS: https://getsops.io tells how.";
const MAX_REASON_LENGTH = 600;

export function isEncrypted(document: Json | undefined): boolean {
  return isObject(document) && isObject(document.sops) && "mac" in document.sops;
}

/** Ids show these whatever is done, and masking a kind or a name would hide it in every other resource. */
function isIdentity(path: (string | number)[]): boolean {
  return /^(?:apiVersion|kind|metadata\.(?:name|namespace))$/.test(path.join("."));
}

export interface Decrypted {
  text: string;
  /** For each document, the values that were encrypted. */
  secrets: string[][];
}

/** Decrypts with `sops`, and reports each value that was encrypted. Only ciphertext touches the disk. */
export async function decrypt(
  { file, text, documents }: { file: string; text: string; documents: Json[] },
  { untrusted, allow, run, onSecret }: StepContext,
): Promise<Decrypted> {
  const place = { file };
  if (untrusted) fail("untrusted", "This file is not decrypted for an untrusted checkout, such as a fork.", { place });
  requirePrivilege(allow, "sops");
  if (!documents.every(isEncrypted)) {
    fail("sops-failed", "Only some of this file's documents are encrypted. Move the others to a file of their own.", {
      place,
    });
  }
  const type = /\.json$/i.test(file) ? "json" : "yaml";
  const clear = await withTemporaryFolder((folder) => {
    // A copy, as sops reads neither UTF-16 nor, in JSON, a byte order mark.
    writeFileSync(join(folder, "encrypted"), text);
    const args = ["--decrypt", `--input-type=${type}`, `--output-type=${type}`, join(folder, "encrypted")];
    return run("sops", args, { installHint: INSTALL_HINT });
  }).catch((error) => {
    if (!(error instanceof ProgramError)) throw error;
    const reason = error.stderr.replace(/[\s|]+/g, " ").slice(0, MAX_REASON_LENGTH);
    const remedy = "Give this run its key, as in SOPS_AGE_KEY, and edit the file only with sops.";
    return fail("sops-failed", `sops cannot decrypt this file. ${remedy} It said: ${reason}`, { place });
  });
  const secrets = parseYamlDocuments(clear, file).map((document, index) =>
    leavesOf(document, (leaf) => leaf !== "")
      .filter(
        ({ path, leaf }) =>
          valueAt(documents[index], path) !== leaf && !(isObject(document) && document.kind && isIdentity(path)),
      )
      .map(({ leaf }) => String(leaf)),
  );
  for (const secret of secrets.flat()) onSecret(secret);
  return { text: clear, secrets };
}
