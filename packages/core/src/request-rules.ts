import { fail, type StepOptions, type Target } from "@fairlead/model";
import { checkImages } from "@fairlead/render";
import type { RunRequest } from "./request.ts";
import { selectsSteps } from "./step-selection.ts";

/** Refuses a request that would otherwise do more than it seems to ask for. */
export function checkRequest(request: RunRequest): void {
  const { command, maxParallel, preview, deployMode, expect, images } = request;
  const isCount = (value: number): boolean => Number.isSafeInteger(value) && value > 0;
  if (maxParallel !== undefined && !isCount(maxParallel)) fail("usage", "maxParallel must be a whole number above 0.");
  if (preview && !isCount(preview.number)) fail("usage", "A preview's number must be a whole number above 0.");
  if (deployMode !== undefined && deployMode !== "full-deploy" && deployMode !== "poke-images") {
    fail("usage", "deployMode must be full-deploy or poke-images.");
  }
  if (command === "destroy" && selectsSteps(request)) {
    fail("usage", "destroy takes whole targets. To delete a step, remove it from the project and apply.");
  }
  if (expect && expect.command !== "plan")
    fail("usage", `expect takes the result of a plan, not of ${expect.command}.`);
  if (images?.length) checkImages(images, "The run's images");
}

function defined<Options extends object>(options: Options): Options | undefined {
  const entries = Object.entries(options).filter(([, value]) => value !== undefined);
  return entries.length > 0 ? (Object.fromEntries(entries) as Options) : undefined;
}

export function stepOptionsOf(request: RunRequest): StepOptions | undefined {
  const { command, noWait, forceApply, replaceOnError, forceReplaceOnError } = request;
  // As in fairlead.yaml, `prune` is about applies. A destroy that deleted nothing would be none.
  const prune = command === "destroy" ? undefined : request.prune;
  return defined({ noWait, forceApply, replaceOnError, forceReplaceOnError, prune });
}

export function releaseOptionsOf({ dryRun, abortOnError }: RunRequest): Target["options"] | undefined {
  return defined({ dryRun, abortOnError });
}

/** Whether the run deploys something other than what the checkout alone says. */
export function departsFromGit(request: RunRequest): boolean {
  const { images, updateImages, promote, deployMode } = request;
  return Boolean(images?.length || updateImages || promote || deployMode === "poke-images" || selectsSteps(request));
}

/** What keeps a run's result from speaking for a whole target. */
export function limitOf(request: RunRequest): string | undefined {
  if (selectsSteps(request)) return "a selection of steps";
  if (request.command === "apply" && (request.wait === false || request.noWait)) return "no wait for health";
  return request.deployMode === "poke-images" ? request.deployMode : undefined;
}
