import {
  type BackendConfig,
  equalJson,
  FairleadError,
  formatTarget,
  type Json,
  type Problem,
  problem,
  repositoryRoot,
  runGit,
  type Target,
  withCheckout,
} from "@fairlead/model";
import { findProjects, previewOf } from "@fairlead/render";
import type { RunRequest } from "./request.ts";
import type { Member } from "./selection.ts";

const DEFAULT_BACKEND: BackendConfig = { type: "kubernetes" };

function same(one: object | undefined, other: object | undefined): boolean {
  return equalJson(one as Json, other as Json);
}

/** Copying the base takes time, which a repository with no such settings need not spend. */
async function matters(members: Member[], root: string, base: string): Promise<boolean> {
  if (members.some(({ target }) => target.secretStore || !same(target.backend, DEFAULT_BACKEND))) return true;
  const search = [
    "grep",
    "--quiet",
    "-E",
    "backend|secretStore",
    "--end-of-options",
    base,
    "--",
    "*fairlead.y*ml",
    "*workspaces/*",
  ];
  return runGit(root, search).then(
    () => true,
    (error) => (error instanceof FairleadError ? false : Promise.reject(error)),
  );
}

function trust(target: Target, known: Target[], base: string): Problem[] {
  const names = [target, ...target.previousNames].map(formatTarget);
  const earlier = names.map((name) => known.find((other) => formatTarget(other) === name)).find(Boolean);
  const { backend, secretStore } = target;
  const knownBackend = backend.type === "kubernetes" || known.some((other) => same(other.backend, backend));
  const knownStore =
    secretStore?.provider.fake || known.some((other) => secretStore && same(other.secretStore, secretStore));
  target.backend = earlier?.backend ?? (knownBackend ? backend : DEFAULT_BACKEND);
  target.secretStore = knownStore ? secretStore : earlier?.secretStore;

  const warnings: Problem[] = [];
  if (!same(target.backend, backend)) {
    const next = earlier ? " After the merge, run `fairlead migrate`: applies fail until then." : "";
    warnings.push(
      problem(
        "backend-from-base",
        `The backend differs from that of ${base}, and is not used before the merge.${next}`,
      ),
    );
  }
  if (!same(target.secretStore, secretStore)) {
    const message = `The secretStore differs from that of ${base}, and is not used before the merge. References that need it belong in a later pull request.`;
    warnings.push(problem("secret-store-from-base", message));
  }
  return warnings;
}

/**
 * Gives the targets only such backends and secret stores as `trustedBase` has, or a pull request could send this
 * run's credentials anywhere. Returns a warning for each setting that was passed over.
 */
export async function keepToTrustedBase(
  members: Member[],
  { directory, trustedBase, offline, offlineBase, preview }: RunRequest,
): Promise<Map<Target, Problem[]>> {
  const root = repositoryRoot(directory);
  const reachesNothing = offline || offlineBase !== undefined;
  if (trustedBase === undefined || reachesNothing || !(await matters(members, root, trustedBase))) return new Map();
  const known = await withCheckout(root, trustedBase, async (copy) => {
    const { projects } = await findProjects(copy, copy);
    const previews = preview ? await Promise.all(projects.map((project) => previewOf(project, preview.number))) : [];
    return [...projects, ...previews].flatMap((project) => project?.targets ?? []);
  });
  const name = /^[\da-f]{40}$/.test(trustedBase) ? "the base branch" : trustedBase;
  return new Map(members.map(({ target }) => [target, trust(target, known, name)]));
}
