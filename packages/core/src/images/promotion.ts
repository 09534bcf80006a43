import { fail, formatTarget, MASK, type Result, type SeenImage, type Target, type TargetResult } from "@fairlead/model";
import { imageName, objectOf } from "@fairlead/render";
import type { RunRequest } from "../request.ts";
import type { Choices, Container } from "./overrides.ts";

function proofsOf({ targets }: Result, project?: string): TargetResult[] {
  return targets.filter((result) => result.status === "succeeded" && (project ?? result.project) === result.project);
}

/** The commit that the result proves. Throws if it proves none. */
export function provenCommit(result: Result, { images, updateImages, deployMode }: RunRequest): string {
  const refuse = (why: string): never => fail("unproven", `The result cannot be promoted: ${why}.`);
  if (images?.length || updateImages) fail("usage", "A promotion takes its images from the result. Give no others.");
  if (result.command !== "apply") refuse(`it is of a ${result.command}, and only an apply proves something`);
  const failed = result.targets.find(({ status }) => status === "failed");
  if (failed || result.errors.length > 0) refuse(`${failed ? formatTarget(failed) : "its run"} failed`);
  const proofs = proofsOf(result);
  if (proofs.length === 0) refuse("none of its targets was applied");
  const limited = proofs.find((proof) => proof.limited && proof.limited !== deployMode);
  if (limited) refuse(`${formatTarget(limited)} was applied with ${limited.limited}`);
  const seen = proofs.flatMap(({ seenImages = [] }) => seenImages);
  const masked = seen.find(
    ({ image, resultImage, authoredImage }) => authoredImage && (image + resultImage).includes(MASK),
  );
  if (masked) refuse(`the image of ${masked.deployment} holds a secret value, so the result does not show it`);
  return result.commit && /^[0-9a-f]{40,64}$/.test(result.commit) ? result.commit : refuse("it names no commit");
}

export function whyUnproven(result: Result, { project }: Target): string | undefined {
  return proofsOf(result, project).length > 0 ? undefined : `The promoted result applied no target of ${project}.`;
}

/** Where the proven targets ran an override, that image. Where they ran what git says, so does this one. */
export function promotedImages(result: Result, { project }: Target, containers: Container[]): Choices {
  const seen = proofsOf(result, project).flatMap(({ seenImages = [] }) => seenImages);
  const choices: Choices = new Map();
  for (const container of containers) {
    const { kind, name } = objectOf(container);
    const sameImage = seen.filter(({ image }) => image === imageName(container.written));
    const twins = sameImage.filter(
      (other) => other.deployment === `${kind}/${name}` && other.container === container.container,
    );
    const overrideOf = ({ authoredImage, resultImage }: SeenImage): string | undefined => authoredImage && resultImage;
    const proven = [...new Set((twins.length > 0 ? twins : sameImage).map(overrideOf))];
    if (proven.length > 1) {
      const list = proven.map((image) => image ?? "the one in git").join(" and ");
      fail("unproven", `The result has several images for ${kind}/${name}: ${list}. Promote the result of one target.`);
    }
    if (proven.length === 1) choices.set(container, { image: proven[0] });
  }
  return choices;
}
