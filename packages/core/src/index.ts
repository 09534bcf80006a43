export { checkImages, parseArgs, parseImages, readValidFile } from "@fairlead/render";
export type { RunRequest } from "./request.ts";
export { readResultFile } from "./result-file.ts";
export { run } from "./run.ts";

/** No other command needs it, so it is loaded on demand. */
export function loadInit(): Promise<typeof import("./init/init.ts")> {
  return import("./init/init.ts");
}
