import type { Rendering } from "@fairlead/engine";
import { equalJson, type ImageOverride, type Problem, problem, type Spec } from "@fairlead/model";
import { overrideImages } from "@fairlead/render";

/** An override of an earlier run stays until it is replaced, or until the image that it stands for is edited in git. */
export function renderingOf(spec: Spec, warnings: Problem[], requested: ImageOverride[]): Rendering {
  return {
    spec,
    withImages(recorded) {
      const earlier = recorded.filter(({ image }) => !requested.some((override) => override.image === image));
      if (earlier.length + requested.length === 0) return { spec, images: undefined, warnings };
      const { replaced } = overrideImages(spec, [...earlier, ...requested]);
      const authoredOf = (image: string): string[] => [...new Set(replaced.get(image))].sort();
      const ended = earlier.filter(({ image, authored }) => !equalJson(authored, authoredOf(image)));
      const images = [...earlier.filter((override) => !ended.includes(override)), ...requested]
        .map((override) => ({ ...override, authored: authoredOf(override.image) }))
        .filter(({ authored }) => authored.length > 0)
        .sort((one, other) => (one.image < other.image ? -1 : 1));
      const notes = ended.map(({ image, resultImage }) =>
        problem("override-ended", `The override ${image}=${resultImage} ends, since that image was edited in git.`),
      );
      return {
        spec: overrideImages(spec, images).spec,
        images: images.length > 0 ? images : undefined,
        warnings: [...warnings, ...notes],
      };
    },
  };
}

/** An override may be meant for only some of the targets, but one that fits none of them is a mistake. */
export function unmatchedImages(requested: ImageOverride[], specs: Spec[]): Problem[] {
  if (requested.length === 0) return [];
  const matches = specs.map((spec) => overrideImages(spec, requested).replaced);
  return requested
    .filter(({ image }) => !matches.some((replaced) => replaced.get(image)?.length))
    .map(({ image }) =>
      problem(
        "unknown-image",
        `No container uses the image ${image}. Give its name as the manifests do, without a tag.`,
      ),
    );
}
