import { randomInt } from "node:crypto";
import { fail, formatPath, type IndexPath, isSecret } from "@fairlead/model";
import type { Manifest } from "../documents.ts";
import type { OnSecret } from "../secrets.ts";
import { stringsIn } from "../values.ts";

/** Safe unquoted in a URL, a shell and SQL. */
const ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
const MIN_SECRET_LENGTH = 12;
const MAX_SECRET_LENGTH = 4096;

/** Makes random values, and marks where they went, so that the runtime keeps the ones that are live. */
export class GeneratedSecrets {
  readonly #values: string[] = [];
  readonly #onSecret: OnSecret;

  constructor(onSecret: OnSecret) {
    this.#onSecret = onSecret;
  }

  readonly generate = (length = 32): string => {
    if (!Number.isInteger(length) || length < MIN_SECRET_LENGTH || length > MAX_SECRET_LENGTH) {
      fail("bad-length", `A generated secret has ${MIN_SECRET_LENGTH} to ${MAX_SECRET_LENGTH} characters.`);
    }
    const value = Array.from({ length }, () => ALPHABET[randomInt(ALPHABET.length)]).join("");
    this.#onSecret(value);
    this.#values.push(value);
    return value;
  };

  /** Only a whole value is kept. Any other use, or a second one, would differ from it in the next run. */
  mark(manifests: Manifest[]): Manifest[] {
    const placed = new Set<string>();
    return manifests.map((manifest) => {
      const unstable: IndexPath[] = [];
      for (const [text, path] of stringsIn(manifest.object)) {
        const inData = isSecret(manifest.object) && path[0] === "data";
        const plain = inData ? Buffer.from(text, "base64").toString() : text;
        const value = this.#values.find((generated) => plain.includes(generated));
        if (value === undefined) continue;
        const isSecretValue = inData || (isSecret(manifest.object) && path[0] === "stringData");
        if (!isSecretValue || plain !== value || placed.has(value)) {
          this.refuse(`${formatPath(path)} of a ${manifest.object.kind}`);
        }
        placed.add(value);
        unstable.push(path);
      }
      return unstable.length > 0 ? { ...manifest, unstable, generated: true } : manifest;
    });
  }

  refuseIn(text: string, where: string): void {
    if (this.#values.some((value) => text.includes(value))) this.refuse(where);
  }

  private refuse(where: string): never {
    const remedy = "Make it one whole value of one Secret, and reach it with secretKeyRef and $(NAME).";
    return fail("generated-secret-misplaced", `A generated secret is used in ${where}. ${remedy}`);
  }
}
