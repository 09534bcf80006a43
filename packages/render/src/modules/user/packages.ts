import { existsSync, readFileSync, realpathSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import { fail, workTreeOf } from "@fairlead/model";
import { Checkout } from "../../checkout.ts";

const DEPENDENCY_FILES = [
  "package.json",
  "package-lock.json",
  "npm-shrinkwrap.json",
  "yarn.lock",
  "pnpm-lock.yaml",
  "bun.lock",
  "bun.lockb",
  "deno.lock",
];

function contentOf(file: string): string | undefined {
  return existsSync(file) ? readFileSync(file, "latin1") : undefined;
}

/** A copy of another commit has no packages installed. It borrows the work tree's, if both ask for the same. */
function lenderOf(name: string, folder: string, copy: Checkout): Checkout | undefined {
  const root = workTreeOf(copy.root);
  if (!root) return undefined;
  for (let at = folder; ; at = dirname(at)) {
    const differing = DEPENDENCY_FILES.map((file) => copy.nameOf(join(at, file))).find(
      (file) => contentOf(join(copy.root, file)) !== contentOf(join(root, file)),
    );
    if (differing) {
      const remedy = "Check that commit out and install its packages.";
      fail(
        "other-packages",
        `The npm package ${name} may not be the one installed, as ${differing} differs. ${remedy}`,
      );
    }
    if (copy.isTop(at)) return new Checkout(root, true);
  }
}

/** Where `find` locates a package from `folder`, and the checkout that holds it. */
export function locatePackage(
  name: string,
  folder: string,
  checkout: Checkout,
  find: (folder: string, checkout: Checkout) => string | undefined,
): { path: string; checkout: Checkout } {
  const own = find(folder, checkout);
  if (own) return { path: own, checkout };
  const lender = lenderOf(name, folder, checkout);
  const lent = lender && find(join(lender.root, checkout.nameOf(folder)), lender);
  if (!lender || !lent) {
    const remedy = "Add it to package.json and install before Fairlead runs. The path of a file starts with ./ or ../";
    return fail("module-missing", `The npm package ${name} is not installed. ${remedy}`);
  }
  // A package of the repository's own is only linked there, and the copy has that commit's version of it.
  const way = relative(lender.root, realpathSync(lent));
  const isInstalled = way.split(sep).includes("node_modules");
  return isInstalled ? { path: lent, checkout: lender } : { path: checkout.resolve(checkout.root, way), checkout };
}
