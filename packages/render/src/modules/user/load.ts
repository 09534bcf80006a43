import { dirname } from "node:path";
import { pathToFileURL } from "node:url";
import { FairleadError, fail, requirePrivilege } from "@fairlead/model";
import * as z from "zod";
import type { StepContext } from "../../steps/step-kind.ts";
import type { LoadedModule } from "../built-in.ts";
import type { Module } from "../module.ts";
import { findEntry } from "./entry.ts";

export interface ModuleAddress {
  path: string;
  version?: string;
  /** The workspace file that names it. Absent: the project does. */
  writtenIn?: string;
}

/** A field that the schema does not name is a mistake, unless the schema says otherwise. */
function toZod(schema: object | undefined): z.ZodType | undefined {
  return schema && z.fromJSONSchema({ type: "object", additionalProperties: false, ...schema });
}

async function load({ path, version }: ModuleAddress, folder: string, context: StepContext): Promise<LoadedModule> {
  const entry = findEntry(path, folder, context.checkout);
  const checkVersion = (actual: string | undefined): void => {
    if (version === undefined || version === actual) return;
    const has = actual === undefined ? "states no version" : `is at ${actual}`;
    fail("module-version", `The module ${path} ${has}, but the workspace asks for ${version}. Make them agree.`);
  };
  if (entry.version !== undefined) checkVersion(entry.version);
  const exports = entry.isInstalledJavaScript
    ? await import(pathToFileURL(entry.file).href)
    : (await import("./source-files.ts")).runSourceFile(entry.file, entry.checkout);
  // A CommonJS package that was compiled from an ES module has its default export one level down.
  const module: Module | undefined = [exports, exports?.default, exports?.default?.default].findLast(
    (candidate) => typeof candidate?.generate === "function",
  );
  if (!module) fail("invalid-module", `The module ${path} must export, as its default, an object with generate().`);
  checkVersion(entry.version ?? module.version);
  const generate = module.generate.bind(module) as LoadedModule["generate"];
  return { input: toZod(module.input), config: toZod(module.config), generate };
}

export function loadUserModule(address: ModuleAddress, context: StepContext): Promise<LoadedModule> {
  const { path, version, writtenIn } = address;
  if (context.untrusted) fail("untrusted", `The module ${path} is not run for an untrusted checkout, such as a fork.`);
  requirePrivilege(context.allow, "modules");
  const folder = writtenIn ? dirname(writtenIn) : context.directory;
  return context.once(["module", folder, path, version], () =>
    load(address, folder, context).catch((error) => {
      if (error instanceof FairleadError) throw error;
      return fail("invalid-module", `The module ${path} cannot be loaded: ${error?.message ?? error}`);
    }),
  );
}
