import { isUtf8 } from "node:buffer";
import { existsSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import { fail, problem, type TerraformFile } from "@fairlead/model";
import { type Checkout, isDirectory } from "../../checkout.ts";
import type { StepContext } from "../step-kind.ts";

const MAX_BYTES = 16 * 1024 * 1024;
const CONFIGURATION = /\.(?:tf|tofu)(?:\.json)?$/;
const LEFT_OUT = /^(?:\.git|\.terraform|terraform\.tfstate\.d)$|\.tfstate(?:\.|$)/;
/**
 * A path that starts by going up: a module's source, a function's argument, or any other text that goes on to a name.
 * `fileset` takes a folder that was not copied for an empty one.
 */
const WAY_UP =
  /(?:source"?\s*[=:]\s*"|\(\s*\\?"|\$\{path\.(?:module|root)\}\/|"(?=(?:\.\.\/)+\w))(\.\.\/[^"$\\\s*?[{]*)/g;

/** The files of a root module, and those outside its folder that they name. */
export function readModule(folder: string, checkout: Checkout): Record<string, TerraformFile> {
  const files = new Map<string, TerraformFile>();
  const seen = new Set<string>();
  let size = 0;
  const add = (written: string, real: string): void => {
    if (seen.has(written)) return;
    seen.add(written);
    if (isDirectory(real)) {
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
    files.set(
      relative(folder, written).replaceAll(sep, "/"),
      text ?? { base64: content.toString("base64"), executable },
    );
    for (const [, way = ""] of isConfiguration ? String(text).matchAll(WAY_UP) : []) {
      const named = resolve(dirname(written), way);
      if (existsSync(named) && !LEFT_OUT.test(basename(named))) add(named, checkout.resolve(dirname(written), way));
    }
  };
  if (isDirectory(folder)) add(folder, folder);
  if (![...files.keys()].some((name) => !name.includes("/") && CONFIGURATION.test(name))) {
    fail("no-configuration", `${checkout.nameOf(folder)} is not a folder with .tf files. Name a root module's folder.`);
  }
  return Object.fromEntries(files);
}

export function warnOfState(folder: string, { checkout, warn, place }: StepContext): void {
  const state = join(folder, "terraform.tfstate");
  if (!existsSync(state)) return;
  const message = `${checkout.nameOf(state)} is read only if the folder has a \`backend "local"\` block. Otherwise list what it holds under importedResources, or that is created again.`;
  warn(problem("terraform-local-state", message, { place }));
}
