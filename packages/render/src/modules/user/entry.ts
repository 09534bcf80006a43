import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fail } from "@fairlead/model";
import { exports as resolveExports } from "resolve.exports";
import { type Checkout, isDirectory } from "../../checkout.ts";

export interface Entry {
  file: string;
  /** Of its package, if it is one. */
  version?: string;
  isInstalledJavaScript: boolean;
}

const PACKAGE_NAME = /^(?:@[\w.-]+\/)?\w[\w.-]*$/;

function installedFolder(name: string, folder: string, checkout: Checkout): string {
  if (existsSync(join(folder, "node_modules", name))) return checkout.resolve(folder, `node_modules/${name}`);
  if (checkout.isTop(folder)) {
    const remedy = "Add it to package.json and install before Fairlead runs. The path of a file starts with ./ or ../";
    fail("module-missing", `The npm package ${name} is not installed. ${remedy}`);
  }
  return installedFolder(name, dirname(folder), checkout);
}

/** The file that a module's `path` leads to. */
export function findEntry(path: string, folder: string, checkout: Checkout): Entry {
  const isPackage = PACKAGE_NAME.test(path);
  const top = isPackage ? installedFolder(path, folder, checkout) : checkout.resolve(folder, path);
  if (!isDirectory(top)) return { file: top, isInstalledJavaScript: false };
  const hasManifest = existsSync(join(top, "package.json"));
  const manifest = hasManifest ? JSON.parse(checkout.read(checkout.resolve(top, "package.json"))) : {};
  const main: string = resolveExports(manifest, ".")?.[0] ?? manifest.main ?? "index";
  const written = [main, `${main}.ts`].find((way) => existsSync(join(top, way)) && !isDirectory(join(top, way)));
  const file = written ? checkout.resolve(top, written) : createRequire(join(top, "index.js")).resolve(`./${main}`);
  return { file, version: manifest.version, isInstalledJavaScript: isPackage && !/\.[cm]?ts$/.test(file) };
}
