import {
  type BackendConfig,
  equalJson,
  FairleadError,
  formatTarget,
  type Json,
  type Problem,
  ProgramError,
  problem,
  repositoryRoot,
  runGit,
  type Target,
  WRITING_COMMANDS,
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
async function matters(members: Member[], root: string, base: string, writes: boolean): Promise<boolean> {
  if (members.some(({ target }) => target.secretStore || !same(target.backend, DEFAULT_BACKEND))) return true;
  const settings = `backend|secretStore${writes ? "|environment" : ""}`;
  const files = ["*fairlead.y*ml", "*clusters.y*ml", "*workspaces/*"];
  try {
    // `git grep` takes no --end-of-options.
    const tree = await runGit(root, ["rev-parse", "--verify", "--end-of-options", `${base}^{tree}`]);
    await runGit(root, ["grep", "--quiet", "-E", settings, tree, "--", ...files]);
    return true;
  } catch (error) {
    if (!(error instanceof FairleadError)) throw error;
    const noMatch = error instanceof ProgramError && error.exitCode === 1;
    // A plan may go on without its base, and a write may not.
    return writes && !noMatch;
  }
}

/** The base's gate: that of the target itself, or else of a context that it uses for gated targets only. */
function environmentOf(target: Target, earlier: Target | undefined, known: Target[]): string | undefined {
  const beside = known.filter(({ context }) => context === target.context).map(({ environment }) => environment);
  const isGated = beside.length > 0 && !beside.includes(undefined) && !beside.includes(target.environment);
  if (earlier?.environment && earlier.context === target.context) return earlier.environment;
  return isGated ? beside[0] : (earlier?.environment ?? target.environment);
}

function trust(target: Target, known: Target[], base: string, writes: boolean): Problem[] {
  const names = [target, ...target.previousNames].map(formatTarget);
  const earlier = names.map((name) => known.find((other) => formatTarget(other) === name)).find(Boolean);
  if (writes) target.environment = environmentOf(target, earlier, known);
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
 * run's credentials anywhere. A run that writes also keeps its environments, or a pull request could lift its own gate.
 * Returns a warning for each store that was passed over.
 */
export async function keepToTrustedBase(
  members: Member[],
  { directory, trustedBase, offline, offlineBase, preview, command }: RunRequest,
): Promise<Map<Target, Problem[]>> {
  const root = repositoryRoot(directory);
  const writes = WRITING_COMMANDS.includes(command);
  const reachesNothing = offline || offlineBase !== undefined;
  if (trustedBase === undefined || reachesNothing || !(await matters(members, root, trustedBase, writes)))
    return new Map();
  const known = await withCheckout(root, trustedBase, async (copy) => {
    const { projects } = await findProjects(copy, copy);
    const previews = preview ? await Promise.all(projects.map((project) => previewOf(project, preview.number))) : [];
    return [...projects, ...previews].flatMap((project) => project?.targets ?? []);
  });
  const name = /^[\da-f]{40}$/.test(trustedBase) ? "the base branch" : trustedBase;
  return new Map(members.map(({ target }) => [target, trust(target, known, name, writes)]));
}
