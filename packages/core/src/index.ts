export { parseArgs, parseImages } from "@fairlead/render";
export type { RunRequest } from "./request.ts";
export { run } from "./run.ts";
