export { dryRunSpec } from "../predict/dry-run.ts";
export { findObject, followObject } from "./live.ts";
