import { type Context, createContext, Script } from "node:vm";
import { fail } from "./problem.ts";

const MAX_SECONDS = 2;

let script: Script | undefined;
let context: Context | undefined;

/** Stops work whose cost users decide, and fails with `code`. A script's timeout is the one way to stop synchronous work. */
export function withDeadline<T>(code: string, subject: string, work: () => T): T {
  script ??= new Script("work()");
  context ??= createContext({});
  try {
    return script.runInContext(Object.assign(context, { work }), { timeout: MAX_SECONDS * 1000 });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
    return fail(code, `${subject} ran for over the limit of ${MAX_SECONDS} seconds. Simplify it.`);
  }
}
