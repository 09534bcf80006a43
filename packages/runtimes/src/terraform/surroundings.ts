import { existsSync, readdirSync, symlinkSync } from "node:fs";
import { join, relative, resolve } from "node:path";

export interface Copy {
  /** The folder that holds all of it. */
  top: string;
  /** The root module's copy, and its folder in the checkout. */
  module: string;
  original: string;
  /** Those that were copied whole, by their way from the root module. */
  folders: string[];
}

/**
 * Links what the copy lacks to the checkout. A path can be computed in any way, and `fileset`, `fileexists` and `try`
 * make no error of a missing file.
 */
export function linkSurroundings({ top, module, original, folders }: Copy): void {
  const whole = new Set(folders.map((folder) => resolve(module, folder)));
  const fill = (folder: string): void => {
    if (whole.has(folder)) return;
    const copied = readdirSync(folder, { withFileTypes: true });
    for (const entry of copied) if (entry.isDirectory()) fill(join(folder, entry.name));
    const source = resolve(original, relative(module, folder));
    // A stored configuration may name a folder that has since gone.
    for (const name of existsSync(`${source}/`) ? readdirSync(source) : []) {
      if (!existsSync(join(folder, name))) symlinkSync(join(source, name), join(folder, name));
    }
  };
  fill(top);
}
