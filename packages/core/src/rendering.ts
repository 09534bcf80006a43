import type { Finding, History, RenderedGoal, Rendering } from "@fairlead/engine";
import {
  digest,
  FairleadError,
  type ImageOverride,
  locatedIdentity,
  type Problem,
  type SeenImage,
  type Spec,
  stringifyJson,
} from "@fairlead/model";
import { settingsOf, slotsIn } from "@fairlead/render";
import {
  type Choices,
  type Container,
  containersIn,
  type Overridden,
  overrideImages,
  unmatchedImages,
} from "./images/overrides.ts";
import { poked } from "./images/poke.ts";
import { promotedImages } from "./images/promotion.ts";
import { withOwnNamespace } from "./preview.ts";
import type { RunRequest } from "./request.ts";
import type { Member } from "./selection.ts";
import type { Session } from "./session.ts";
import { selectedPart, selectsSteps, unmatchedSelectors, withSelected } from "./step-selection.ts";

interface Parts {
  spec: Spec;
  warnings: Problem[];
  containers: Container[];
  choices: Choices;
  inputsDigest?: string;
}

/** A target's rendering, and what this run's images, selection and deploy mode make of it. */
export class TargetRendering implements Rendering {
  readonly spec: Spec;
  readonly containers: Container[];
  readonly #parts: Parts;
  readonly #request: RunRequest;
  #seen: [Container, SeenImage][] = [];

  constructor(parts: Parts, request: RunRequest) {
    this.spec = parts.spec;
    this.containers = parts.containers;
    this.#parts = parts;
    this.#request = request;
  }

  /** For commands that show a spec: only the selected steps. */
  shown(recorded: ImageOverride[]): { spec: Spec; warnings: Problem[] } {
    const { spec: whole, seen, warnings } = this.#overridden(recorded);
    const spec = selectedPart(whole, this.#request);
    this.#seen = [...seen].filter(([{ resource }]) => spec.steps.some(({ name }) => name === resource.step));
    return { spec, warnings };
  }

  async goalAfter(history: History): Promise<RenderedGoal> {
    const request = this.#request;
    const { spec, images, seen, warnings } = this.#overridden(history.ledger.images ?? []);
    const part =
      request.deployMode === "poke-images"
        ? { ...(await poked(selectedPart(spec, request), history)), commit: history.ledger.commit }
        : selectsSteps(request)
          ? await withSelected(spec, history, request)
          : { spec, inputsDigest: this.#parts.inputsDigest };
    const applied = new Set(selectedPart(part.spec, request).resources.map(locatedIdentity));
    this.#seen = [...seen].filter(([{ resource }]) => applied.has(locatedIdentity(resource)));
    return { ...part, images, warnings };
  }

  /** Of the spec that was last asked for. With the changes that it led to, they also say what ran before. */
  seenImages(finding?: Finding): Pick<Finding, "seenImages"> {
    const changes = new Map(
      [...(finding?.changes ?? []), ...(finding?.notApplied ?? [])].map((change) => [locatedIdentity(change), change]),
    );
    const seenImages = this.#seen.map(([{ resource, container }, seen]) => {
      const change = changes.get(locatedIdentity(resource));
      const deployedImage = change
        ? slotsIn(change.before ?? {}).find((slot) => slot.container === container)?.written
        : finding && !finding.errors?.length && seen.resultImage;
      return deployedImage ? { ...seen, deployedImage } : seen;
    });
    return seenImages.length > 0 ? { seenImages } : {};
  }

  objectsHash(): Pick<Finding, "objectsHash"> {
    const key = this.#request.objectsKey;
    if (key === undefined) return {};
    const objects = this.spec.resources.map(({ attributes }) => attributes);
    return { objectsHash: digest(stringifyJson([key, objects, this.#seen.map(([, seen]) => seen.resultImage)])) };
  }

  #overridden(recorded: ImageOverride[]): Overridden {
    const { spec, containers, choices, warnings } = this.#parts;
    const result = overrideImages(spec, containers, { recorded, choices, requested: this.#request.images ?? [] });
    return { ...result, warnings: [...warnings, ...result.warnings] };
  }
}

async function choicesFor({ project, target }: Member, containers: Container[], session: Session): Promise<Choices> {
  const { promote, updateImages, registrySecrets = [] } = session.request;
  if (promote) return promotedImages(promote, target, containers);
  if (!updateImages) return new Map();
  const { newestImages } = await import("./images/update.ts");
  return newestImages(
    target,
    containers,
    [...registrySecrets, ...settingsOf(project, target).registrySecrets],
    session,
  );
}

/** With `earlier`, the member is of another commit, to which this run's images do not apply. */
export async function renderMember(
  member: Member,
  session: Session,
  { online, earlier }: { online: boolean; earlier?: true },
): Promise<TargetRendering> {
  const { project, target } = member;
  const { renderer, request } = session;
  const capabilities = online && !session.awaitsCluster(target) ? session.clusterOf(target).capabilities : undefined;
  const [rendered, inputsDigest] = await Promise.all([
    renderer.render(project, target, capabilities, request.command === "plan" && request.offlineBase !== undefined),
    request.command === "apply" ? renderer.inputsDigest(project, target, capabilities) : undefined,
  ]);
  const spec = target.preview ? withOwnNamespace(rendered.spec, target) : rendered.spec;
  const containers = containersIn(spec, settingsOf(project, target).images);
  const choices = earlier ? new Map() : await choicesFor(member, containers, session);
  const parts = { spec, warnings: rendered.warnings, containers, choices, inputsDigest };
  return new TargetRendering(parts, earlier ? { ...request, images: [] } : request);
}

/** Throws if the run names an image, tag or folder that none of its targets has. `past` are earlier specs of them. */
export function refuseUnmatched(
  members: Member[],
  renderings: TargetRendering[],
  past: Spec[],
  request: RunRequest,
): void {
  const written = members
    .flatMap(({ project }) => project.config.steps)
    .map(({ name, tags }) => ({ name, tags: [tags ?? []].flat() }));
  const steps = [...written, ...[...renderings.map(({ spec }) => spec), ...past].flatMap((spec) => spec.steps)];
  const problems = [
    ...unmatchedImages(
      request.images ?? [],
      renderings.flatMap(({ spec, containers }) => {
        const { steps } = selectedPart(spec, request);
        return containers.filter(({ resource }) => steps.some(({ name }) => name === resource.step));
      }),
    ),
    ...unmatchedSelectors(request, steps),
  ];
  if (members.length > 0 && problems.length > 0) throw new FairleadError(problems);
}
