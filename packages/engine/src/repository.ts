import { fail, formatTarget, type Ledger, type Target } from "@fairlead/model";

/** Whether another repository has a target of the same name, with resources, where this one stores its releases. */
export function isForeign(ledger: Ledger, target: Target, repository: string | undefined): boolean {
  if (repository === undefined || ledger.repository === undefined || ledger.resources.length === 0) return false;
  return ![repository, ...(target.previousRepositories ?? [])].includes(ledger.repository);
}

export function refuseForeign(ledger: Ledger, target: Target, repository: string | undefined): void {
  if (!isForeign(ledger, target, repository)) return;
  fail(
    "other-repository",
    `${formatTarget(target)} is deployed here by the repository ${ledger.repository}, and this is ${repository}. ` +
      `Rename this project or, if it moved here, add \`previousRepositories: ["${ledger.repository}"]\` to its fairlead.yaml.`,
  );
}
