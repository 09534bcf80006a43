export { predictChanges } from "./changes.ts";
export { warnOfUnreadChanges } from "./configuration.ts";
