import { formatPath, type IndexPath, type Json } from "@fairlead/model";
import { allOrProblems } from "../problems.ts";
import { parseValid } from "../project/validate.ts";
import { type Source, within } from "../source.ts";
import type { Patch } from "../steps/step-kind.ts";
import { patcherSchema } from "./schema.ts";

/** A step's `patches`: one patcher, or a list of them. */
export function writtenPatches(patches: Json, step: Source): Promise<Patch[]> {
  const read = async (value: Json, path: IndexPath): Promise<Patch> => ({
    patcher: await parseValid(patcherSchema, value, within(step, path)),
    origin: formatPath(path),
  });
  return allOrProblems(
    Array.isArray(patches) ? patches.map((one, index) => read(one, ["patches", index])) : [read(patches, ["patches"])],
  );
}
