import { isUtf8 } from "node:buffer";
import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import { fail, problem, type TerraformConfiguration, type TerraformFile } from "@fairlead/model";
import { type Checkout, isDirectory, sortedEntries } from "../../checkout.ts";
import type { StepContext } from "../step-kind.ts";

const MAX_BYTES = 16 * 1024 * 1024;
const CONFIGURATION = /\.(?:tf|tofu)(?:\.json)?$/;
const ROOT_TEXT = /\.(?:tf|tofu|tfvars)(?:\.json)?$/;
const LEFT_OUT = /^(?:\.git|\.terraform|terraform\.tfstate\.d)$|\.tfstate(?:\.|$)/;
/**
 * A path that starts by going up: a module's source, a function's argument, or any other text that goes on to a name.
 * It may break off at a wildcard or an expression.
 */
const WAY_UP =
  /(?:source"?\s*[=:]\s*"|\(\s*\\?"|\$\{path\.(?:module|root)\}\/|"(?=(?:\.\.\/)+\w))(\.\.\/[^"$\\\s*?[{]*)([$*?[{])?/g;
/** The steps up with which a value, or a path from the module's folder, begins. */
const CLIMB = /(?:(?:(?<![=!])=|:)\s*"|\$\{path\.(?:module|root|cwd)\}\/)((?:\.\.\/)*\.\.)(?=[/"])/g;

/** The program finds nothing above the repository, and `fileset` would not say so. `text` is the root module's. */
export function refuseWaysOut(text: string, folder: string, checkout: Checkout): void {
  for (const [, climb = ""] of text.matchAll(CLIMB)) checkout.resolve(folder, climb);
}

/** The program goes up from where a linked folder really is, and a copy has no links. */
function refuseIfLinked(file: string, way: string, checkout: Checkout): void {
  const [folder, climb = ""] = [dirname(file), /^(?:\.\.\/)+/.exec(way)?.[0]];
  const real = realpathSync.native(folder);
  if (real === folder || resolve(real, climb) === realpathSync.native(resolve(folder, climb))) return;
  const message = `${way} leads up from the link ${checkout.nameOf(folder)}. Name ${checkout.nameOf(real)} itself in place of the link.`;
  fail("terraform-link", message, { place: { file: checkout.nameOf(file) } });
}

/** The ways that begin with a partial name. */
function completionsOf(way: string, folder: string): string[] {
  const parent = resolve(folder, dirname(way));
  const names = isDirectory(parent) ? sortedEntries(parent).map(({ name }) => name) : [];
  return names.filter((name) => name.startsWith(basename(way))).map((name) => join(dirname(way), name));
}

/** The files of a root module, and those outside its folder that they name. */
export function readModule(folder: string, checkout: Checkout): Pick<TerraformConfiguration, "files" | "folders"> {
  const files = new Map<string, TerraformFile>();
  const folders: string[] = [];
  const wayTo = (path: string): string => relative(folder, path).replaceAll(sep, "/") || ".";
  const seen = new Set<string>();
  let size = 0;
  const add = (written: string, real: string): void => {
    if (seen.has(written)) return;
    seen.add(written);
    if (isDirectory(real)) {
      folders.push(wayTo(written));
      for (const { name, path } of checkout.files(real, (name) => !LEFT_OUT.test(name))) add(join(written, name), path);
      return;
    }
    const { size: bytes, mode } = statSync(real);
    size += bytes;
    if (size > MAX_BYTES) {
      fail("too-large", `${checkout.nameOf(folder)} and its modules exceed the limit of 16 MiB. Move other files out.`);
    }
    const content = readFileSync(real);
    const isConfiguration = CONFIGURATION.test(written);
    const executable = !isConfiguration && (mode & 0o100) !== 0;
    const text = isConfiguration
      ? checkout.read(real)
      : isUtf8(content) && !executable
        ? content.toString()
        : undefined;
    files.set(wayTo(written), text ?? { base64: content.toString("base64"), executable });
    const from = dirname(written);
    if (from === folder && ROOT_TEXT.test(written)) refuseWaysOut(text ?? "", folder, checkout);
    for (const [, start = "", more] of isConfiguration ? String(text).matchAll(WAY_UP) : []) {
      refuseIfLinked(written, start, checkout);
      for (const way of more && !start.endsWith("/") ? completionsOf(start, from) : [start]) {
        const named = resolve(from, way);
        if (existsSync(named) && !LEFT_OUT.test(basename(named))) add(named, checkout.resolve(from, way));
      }
    }
  };
  if (isDirectory(folder)) add(folder, folder);
  if (![...files.keys()].some((name) => !name.includes("/") && CONFIGURATION.test(name))) {
    fail("no-configuration", `${checkout.nameOf(folder)} is not a folder with .tf files. Name a root module's folder.`);
  }
  return { files: Object.fromEntries(files), folders };
}

export function warnOfState(folder: string, { checkout, warn, place }: StepContext): void {
  const state = join(folder, "terraform.tfstate");
  if (!existsSync(state)) return;
  const message = `${checkout.nameOf(state)} is read only if the folder has a \`backend "local"\` block. Otherwise list what it holds under importedResources, or that is created again.`;
  warn(problem("terraform-local-state", message, { place }));
}
