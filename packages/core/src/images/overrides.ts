import {
  equalJson,
  type FixedImage,
  groupBy,
  type ImageOverride,
  type Problem,
  problem,
  type SeenImage,
  type Spec,
} from "@fairlead/model";
import { imageName, objectOf, type Slot, selectsSlot, slotsOf, withImages } from "@fairlead/render";

/** A container, with what git says of it. */
export interface Container extends Slot {
  /** The written image, after the fixed images of fairlead.yaml. */
  authored: string;
  versionFilter?: string;
}

/** What a run chose for one container: from a registry, or from a promoted result. No image means the one in git. */
export type Choices = Map<Container, { image?: string; fromRegistry?: true }>;

export interface Overridden {
  spec: Spec;
  /** For the next run. */
  images?: ImageOverride[];
  seen: Map<Container, SeenImage>;
  warnings: Problem[];
}

export function containersIn(spec: Spec, configured: FixedImage[]): Container[] {
  const byName = groupBy(configured, ({ image }) => image);
  return slotsOf(spec).map((slot) => {
    const entry = byName.get(imageName(slot.written))?.findLast((candidate) => selectsSlot(candidate, slot));
    return { ...slot, authored: entry?.resultImage ?? slot.written, versionFilter: entry?.versionFilter };
  });
}

export function selects(entry: FixedImage, container: Container): boolean {
  return selectsSlot(entry, container, container.authored);
}

/** Finds the containers that an entry selects, without trying those of other images. */
function selectionAmong(containers: Container[]): (entry: FixedImage) => Container[] {
  const named = containers.flatMap((container) =>
    [...new Set([container.written, container.authored].map(imageName))].map((name) => ({ name, container })),
  );
  const byName = groupBy(named, ({ name }) => name);
  return (entry) =>
    (byName.get(entry.image) ?? []).flatMap(({ container }) => (selects(entry, container) ? container : []));
}

function authoredAs({ authored, versionFilter }: Container): string {
  return [authored, versionFilter ?? []].flat().join(" ");
}

function overrideFor(container: Container, resultImage: string): ImageOverride {
  const { version: _version, ...object } = objectOf(container);
  return { image: imageName(container.written), resultImage, object, container: container.container };
}

function seenOf(container: Container, override: ImageOverride | undefined, fromRegistry: boolean): SeenImage {
  const { written, authored, versionFilter, step } = container;
  const object = objectOf(container);
  return {
    image: imageName(written),
    resultImage: override?.resultImage ?? authored,
    ...(override && { authoredImage: authored }),
    ...(fromRegistry && { registryImage: override?.resultImage }),
    ...(object.namespace && { namespace: object.namespace }),
    object,
    deployment: `${object.kind}/${object.name}`,
    container: container.container,
    ...(versionFilter && { versionFilter }),
    ...(step?.tags && { deployTags: step.tags }),
    ...(step?.deploymentDir && { deploymentDir: step.deploymentDir }),
  };
}

/**
 * The last override that selects a container counts. One of an earlier run counts only where git says what it said
 * then, and stays until it counts for none, or until git no longer has one of the images that it stood in for.
 */
export function overrideImages(
  spec: Spec,
  containers: Container[],
  given: { recorded: ImageOverride[]; choices: Choices; requested: FixedImage[] },
): Overridden {
  const { recorded, choices } = given;
  const candidatesOf = selectionAmong(containers);
  const selectedBy = (override: ImageOverride): Container[] =>
    candidatesOf(override).filter((container) => override.authored?.includes(authoredAs(container)) ?? true);
  const authoredOf = (override: ImageOverride): string[] => [...new Set(selectedBy(override).map(authoredAs))].sort();
  const requested = given.requested.filter((entry): entry is ImageOverride => entry.resultImage !== undefined);
  const chosen = [...choices].flatMap(([container, { image }]) => (image ? overrideFor(container, image) : []));
  const reverted = [...choices].flatMap(([container, { image }]) => (image ? [] : container));
  const fresh = [...chosen, ...requested];
  const ended = recorded.filter((override) => !equalJson(override.authored, authoredOf(override)));
  const standing = recorded.filter(
    (override) => !ended.includes(override) && !reverted.some((container) => selects(override, container)),
  );
  const all = [...standing, ...fresh];
  const winners = new Map<Container, ImageOverride | undefined>(containers.map((container) => [container, undefined]));
  for (const entry of all) for (const container of selectedBy(entry)) winners.set(container, entry);
  const counting = new Set(winners.values());
  const images = all.filter((entry) => counting.has(entry)).map((entry) => ({ ...entry, authored: authoredOf(entry) }));
  const seen = new Map(
    [...winners].map(([container, winner]): [Container, SeenImage] => {
      const fromRegistry = choices.get(container)?.fromRegistry === true && chosen.includes(winner as ImageOverride);
      return [container, seenOf(container, winner, fromRegistry)];
    }),
  );
  return {
    spec: withImages(
      spec,
      [...seen].map(([container, { resultImage }]) => [container, resultImage]),
    ),
    images: images.length > 0 ? images : undefined,
    seen,
    warnings: ended
      .filter(({ image }) => !fresh.some((entry) => entry.image === image))
      .map(({ image, resultImage }) =>
        problem("override-ended", `The override ${image}=${resultImage} ends, since that image was edited in git.`),
      ),
  };
}

/** An override may be meant for only some of the targets, but one that fits none of them is a mistake. */
export function unmatchedImages(requested: FixedImage[], containers: Container[]): Problem[] {
  return requested
    .filter((entry) => !containers.some((container) => selects(entry, container)))
    .map(({ image }) =>
      problem(
        "unknown-image",
        containers.some((container) => selects({ image }, container))
          ? `No container that uses the image ${image} matches its selectors. \`render --json\` lists them as seenImages.`
          : `No container of the selected targets and steps uses the image ${image}. Give its name as the manifests do, without a tag.`,
      ),
    );
}
