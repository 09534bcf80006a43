import { helmProgramOptions, type ProgramOptions, readHelmMajor } from "@fairlead/model";
import type { ProgramContext } from "../step-kind.ts";

export function runHelm(context: ProgramContext, args: string[], options?: ProgramOptions): Promise<string> {
  return context.run("helm", args, helmProgramOptions(options));
}

export function helmMajorVersion(context: ProgramContext): Promise<number> {
  return context.once(["helm version"], () => readHelmMajor((args) => runHelm(context, args)));
}
