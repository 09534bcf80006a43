import { FairleadError, leavesOf, valueAt, withValue } from "@fairlead/model";
import type { Manifest } from "../../documents.ts";
import type { ProgramContext } from "../step-kind.ts";
import type { Job } from "./job.ts";
import { renderJob } from "./rendering.ts";
import { markUnstable } from "./unstable.ts";
import { valuesOf } from "./values.ts";

/** Another value of the same shape, which a chart's checks are likely to accept too. */
function altered(text: string): string {
  const wraps: Record<string, string> = { z: "a", Z: "A", 9: "0" };
  return text.replace(
    /[A-Za-z\d]/g,
    (character) => wraps[character] ?? String.fromCharCode(character.charCodeAt(0) + 1),
  );
}

/**
 * Notes on each manifest the decrypted values, and what the chart made of them, such as an upper-case copy or a
 * hash. That is whatever comes out differently when they are altered.
 */
export async function withSecrets(manifests: Manifest[], job: Job, context: ProgramContext): Promise<Manifest[]> {
  const { documents, secrets } = job.values;
  if (secrets.length === 0) return manifests;
  const others = leavesOf(documents, (leaf) => typeof leaf === "string" && secrets.includes(leaf)).reduce(
    (all, { path, leaf }) => withValue(all, path, altered(leaf as string)),
    documents,
  );
  const probe = await renderJob({ ...job, lint: false, values: valuesOf(others) }, { ...context, onSecret() {} }).then(
    (rendering) => rendering.manifests,
    (error) => {
      // A chart that refuses them leaves the values themselves to go by.
      if (error instanceof FairleadError) return manifests;
      throw error;
    },
  );
  const compared = markUnstable(
    manifests.map(({ object }) => ({ object })),
    probe,
  );
  // Masking every `true` that a chart prints would hide nothing.
  const own = secrets.filter((secret) => secret !== "true" && secret !== "false");
  return manifests.map((manifest, index) => {
    const random = (manifest.unstable ?? []).map((path) => path.join());
    const derived = (compared[index]?.unstable ?? [])
      .filter((path) => !random.includes(path.join()) && path.join() !== "metadata,name")
      .map((path) => valueAt(manifest.object, path))
      .filter((value) => typeof value === "string")
      .filter((value) => !own.some((secret) => value.includes(secret)));
    for (const value of derived) context.onSecret(value);
    return { ...manifest, secrets: [...own, ...derived] };
  });
}
