import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { exports as resolveExports } from "resolve.exports";
import { type Checkout, isDirectory } from "../../checkout.ts";
import { locatePackage } from "./packages.ts";

export interface Entry {
  file: string;
  /** The one that holds the file. */
  checkout: Checkout;
  /** Of its package, if it is one. */
  version?: string;
  isInstalledJavaScript: boolean;
}

const PACKAGE_NAME = /^(?:@[\w.-]+\/)?\w[\w.-]*$/;

function installedFolder(name: string, folder: string, checkout: Checkout): string | undefined {
  if (existsSync(join(folder, "node_modules", name))) return checkout.resolve(folder, `node_modules/${name}`);
  return checkout.isTop(folder) ? undefined : installedFolder(name, dirname(folder), checkout);
}

/** The file that a module's `path` leads to. */
export function findEntry(path: string, folder: string, own: Checkout): Entry {
  const isPackage = PACKAGE_NAME.test(path);
  const { path: top, checkout } = isPackage
    ? locatePackage(path, folder, own, (from, within) => installedFolder(path, from, within))
    : { path: own.resolve(folder, path), checkout: own };
  if (!isDirectory(top)) return { file: top, checkout, isInstalledJavaScript: false };
  const hasManifest = existsSync(join(top, "package.json"));
  const manifest = hasManifest ? JSON.parse(checkout.read(checkout.resolve(top, "package.json"))) : {};
  const main: string = resolveExports(manifest, ".")?.[0] ?? manifest.main ?? "index";
  const written = [main, `${main}.ts`].find((way) => existsSync(join(top, way)) && !isDirectory(join(top, way)));
  const file = written ? checkout.resolve(top, written) : createRequire(join(top, "index.js")).resolve(`./${main}`);
  return { file, checkout, version: manifest.version, isInstalledJavaScript: isPackage && !/\.[cm]?ts$/.test(file) };
}
