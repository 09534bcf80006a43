import { createHmac } from "node:crypto";
import {
  locatedId,
  type Masker,
  type PlannedChange,
  type Spec,
  stringifyJson,
  withoutGenerated,
} from "@fairlead/model";

function hidesSomething({ unchecked, sensitive, wasSensitive, after }: PlannedChange, masker: Masker): boolean {
  if (unchecked || sensitive?.length || wasSensitive?.length) return true;
  const text = stringifyJson(after ?? null);
  return masker.text(text) !== text;
}

/**
 * A masked diff reads the same for every secret value, and an unchecked one reads differently once it is checked. So
 * those changes get a hash of what they write, under a key that keeps readers of a result from testing guesses.
 */
export async function seal(
  changes: PlannedChange[],
  resolved: Spec,
  how: { all: boolean; masker: Masker; key(): Promise<string> },
): Promise<void> {
  const sealed = changes.filter((change) => change.after && (how.all || hidesSomething(change, how.masker)));
  if (sealed.length === 0) return;
  const key = await how.key();
  const byId = new Map(resolved.resources.map((resource) => [locatedId(resource), resource]));
  for (const change of sealed) {
    const written = withoutGenerated(byId.get(locatedId(change)) ?? { attributes: change.after ?? {} });
    change.seal = createHmac("sha256", key).update(stringifyJson(written)).digest("hex").slice(0, 24);
  }
}
