import { isObject, type JsonObject, valueAt } from "@fairlead/model";
import type { StepContext } from "../steps/step-kind.ts";
import { settingsOf } from "./config.ts";

/** These read nothing but their input and config. */
const SELF_CONTAINED = ["postgres", "mysql", "network", "monitoring"];

/** Whether an `app` or `module` step runs no code of a user's, and reads no other project and no cloud. */
export function isSelfContained(step: JsonObject, context: StepContext): boolean {
  const accessories = valueAt(step, ["app", "accessories"]);
  const modules = step.module
    ? [valueAt(step, ["module", "name"])]
    : [
        "network",
        "monitoring",
        ...Object.values(isObject(accessories) ? accessories : {}).map((one) => valueAt(one, ["module"])),
      ];
  return (
    valueAt(step, ["app", "dependencies"]) === undefined &&
    modules.map(String).every((module) => SELF_CONTAINED.includes(module) && !settingsOf(module, context).path)
  );
}
