import type { KubeObject } from "@fairlead/kube";
import type { ApplyContext, RuntimePlan } from "@fairlead/model";
import type { Removal } from "../plan/removals.ts";
import type { StepPlan } from "../plan/steps.ts";
import type { Survey } from "../plan/survey.ts";
import type { ReleaseRecording } from "./release.ts";

/** The plan, able to record its release. The code for that is loaded only when one starts. */
export function traced(survey: Survey, steps: StepPlan[], removals: Removal[], plan: RuntimePlan): RuntimePlan {
  let recording: ReleaseRecording | undefined;
  const seen = (context: ApplyContext): ApplyContext => ({
    ...context,
    saw: (object, written) => recording?.saw(object as KubeObject, written),
  });
  return {
    ...plan,
    async trace(wait) {
      const { ReleaseRecording } = await import("./release.ts");
      recording = new ReleaseRecording(survey, steps, removals, wait);
      await recording.start();
      return recording;
    },
    applyStep: (step, gate, context) => plan.applyStep(step, gate, seen(context)),
    prune: (deletions, context) => plan.prune(deletions, seen(context)),
  };
}
