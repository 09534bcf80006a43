import { fail, isObject, type Json, parseJson, type Result, readText } from "@fairlead/model";

function isList(value: Json | undefined): boolean {
  return Array.isArray(value) && value.every(isObject);
}

/** Reads what `--json` printed, or the Action's `result-file`. */
export function readResultFile(path: string): Result {
  const text = readText(path);
  const refuse = (): never => fail("bad-result", `${path} is not a result. Make one with --json.`);
  let value: Json;
  try {
    value = parseJson(text);
  } catch {
    return refuse();
  }
  const { command, errors, targets } = isObject(value) ? value : {};
  const isTarget = (target: Json): boolean =>
    isObject(target) && isList(target.changes) && isList(target.seenImages ?? []);
  const fits = typeof command === "string" && isList(errors) && Array.isArray(targets) && targets.every(isTarget);
  return fits ? (value as unknown as Result) : refuse();
}
