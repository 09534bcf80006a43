import { existsSync } from "node:fs";
import { createRequire, isBuiltin } from "node:module";
import { dirname, join } from "node:path";
import { fail } from "@fairlead/model";
import { transform } from "sucrase";
import { type Checkout, isDirectory } from "../../checkout.ts";
import { locatePackage } from "./packages.ts";

/** As TypeScript reads an import: with its extension, with that of the compiled file, or with none. */
function resolveImport(specifier: string, folder: string, checkout: Checkout): string {
  const ways = [specifier, specifier.replace(/\.([cm]?)js$/, ".$1ts")];
  const found = [...ways, ...[".ts", ".js", "/index.ts", "/index.js"].map((ending) => specifier + ending)].find(
    (way) => existsSync(join(folder, way)) && !isDirectory(join(folder, way)),
  );
  return checkout.resolve(folder, found ?? specifier);
}

function requirePackage(specifier: string, folder: string, checkout: Checkout): unknown {
  const requireFrom = (from: string): NodeJS.Require => createRequire(join(from, "index.js"));
  const find = (from: string): string | undefined => {
    try {
      return requireFrom(from).resolve(specifier);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "MODULE_NOT_FOUND") throw error;
      return undefined;
    }
  };
  return requireFrom(folder)(isBuiltin(specifier) ? specifier : locatePackage(specifier, folder, checkout, find).path);
}

function compile(file: string, checkout: Checkout): string {
  try {
    return transform(checkout.read(file), { transforms: ["typescript", "imports"], disableESTransforms: true }).code;
  } catch (error) {
    const { loc, message } = error as Error & { loc?: { line: number; column: number } };
    if (!loc) throw error;
    return fail("invalid-module", `This is not valid TypeScript: ${message}`, {
      place: { file: checkout.nameOf(file), line: loc.line, column: loc.column },
    });
  }
}

/**
 * Runs a file and those that it imports, and gives its exports. The runtime's own `import` would not do: Node 20 reads
 * no TypeScript, and every runtime caches by path, so a long-lived process would never see an edit.
 */
export function runSourceFile(entry: string, checkout: Checkout): unknown {
  const loaded = new Map<string, { exports: unknown }>();
  const run = (file: string): unknown => {
    if (file.endsWith(".json")) return JSON.parse(checkout.read(file));
    const known = loaded.get(file);
    if (known) return known.exports;
    const module = { exports: {} };
    loaded.set(file, module);
    const load = (specifier: string): unknown =>
      specifier.startsWith(".")
        ? run(resolveImport(specifier, dirname(file), checkout))
        : requirePackage(specifier, dirname(file), checkout);
    const body = new Function("module", "exports", "require", "__dirname", compile(file, checkout));
    body(module, module.exports, load, dirname(file));
    return module.exports;
  };
  return run(entry);
}
