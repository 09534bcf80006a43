import { type Dirent, existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { fail, readText } from "@fairlead/model";

const MAX_FOLDER_ENTRIES = 100_000;
const SUBMODULE_PATH = /^\s*path\s*=\s*"?(.*?)"?\s*$/gm;

function isWithin(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way !== ".." && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

export function sortedEntries(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
  } catch (error) {
    return fail("file-unreadable", `The folder ${folder} cannot be read (${(error as NodeJS.ErrnoException).code}).`);
  }
}

/** The files that rendering may read. Every path that a user writes goes through here. */
export class Checkout {
  /** Absolute, with no symbolic links. */
  readonly root: string;
  /** False outside a repository, where `root` is merely the folder that the run began in and `..` may leave it. */
  readonly confined: boolean;

  constructor(root: string, confined: boolean) {
    this.root = root;
    this.confined = confined;
  }

  /** As places name it. */
  nameOf(path: string): string {
    return relative(this.root, path).replaceAll(sep, "/") || ".";
  }

  /** Whether a search of the folders above ends here. */
  isTop(folder: string): boolean {
    return folder === dirname(folder) || (this.confined && folder === this.root);
  }

  /** The real path of what `written` names from `folder`. It exists, and lies in the checkout. */
  resolve(folder: string, written: string): string {
    const name = JSON.stringify(written);
    const refuse = (how: string): never =>
      fail("outside-checkout", `The path ${name} ${how}. Rendering reads nothing outside the checkout.`);
    if (isAbsolute(written)) refuse("is absolute, but must be relative");
    const path = resolve(folder, written);
    let limit = this.root;
    while (!this.confined && !isWithin(limit, path) && limit !== dirname(limit)) limit = dirname(limit);
    if (!isWithin(limit, path)) refuse("leaves the repository");
    let real: string;
    try {
      real = realpathSync.native(path);
    } catch {
      return fail("path-missing", `The path ${name} does not exist (looked for ${this.nameOf(path)}).`);
    }
    if (!isWithin(limit, real)) refuse(`is a link that leaves the repository (at ${this.nameOf(path)})`);
    // CI systems leave their token in .git/config.
    if (/(?:^|\/)\.git(?:\/|$)/i.test(this.nameOf(real))) refuse("leads into .git");
    return real;
  }

  read(path: string): string {
    return readText(path, this.nameOf(path));
  }

  /** Every file below a resolved folder, in a stable order. `name` is the way to it from that folder. */
  files(top: string, accept: (name: string, isFolder: boolean) => boolean): { name: string; path: string }[] {
    const found: { name: string; path: string }[] = [];
    let seen = 0;
    const visit = (folder: string, prefix: string, parents: string[]): void => {
      if (parents.includes(folder)) fail("link-loop", `A link below ${this.nameOf(folder)} leads back to it.`);
      const entries = sortedEntries(folder);
      if (entries.length === 0) this.#refuseSubmodule(folder);
      for (const entry of entries) {
        if (++seen > MAX_FOLDER_ENTRIES) {
          fail("too-large", `${this.nameOf(top)} holds more than the limit of ${MAX_FOLDER_ENTRIES} files.`);
        }
        const isLink = entry.isSymbolicLink();
        const isFolder = isLink ? isDirectory(join(folder, entry.name)) : entry.isDirectory();
        if (!accept(entry.name, isFolder)) continue;
        const path = isLink ? this.resolve(folder, entry.name) : join(folder, entry.name);
        if (isFolder) visit(path, `${prefix}${entry.name}/`, [...parents, folder]);
        else found.push({ name: prefix + entry.name, path });
      }
    };
    visit(top, "", []);
    return found;
  }

  /** One that was not fetched is an empty folder, and all that it holds would be planned as deleted. */
  #refuseSubmodule(empty: string): void {
    for (let folder = empty; !this.isTop(folder); ) {
      folder = dirname(folder);
      const list = join(folder, ".gitmodules");
      const declared = existsSync(list) ? [...this.read(list).matchAll(SUBMODULE_PATH)] : [];
      if (!declared.some(([, path = ""]) => resolve(folder, path) === empty)) continue;
      const remedy = "Run `git submodule update --init --recursive`, or give actions/checkout `submodules: recursive`.";
      fail("submodule-missing", `The submodule ${this.nameOf(empty)} was not fetched. ${remedy}`);
    }
  }
}

export function isDirectory(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}
