import type { Cluster, KubeObject } from "@fairlead/kube";
import { fail, type Steered, type Steering } from "@fairlead/model";
import { CANARY_REQUEST_ANNOTATION, CANARY_STATE_ANNOTATION } from "../labels.ts";
import { LiveApp } from "./app.ts";
import { requestOf, requestText, stateOf } from "./state.ts";
import { announce, statusOf } from "./status.ts";
import { reject } from "./unwind.ts";

/** Whether there was a pause or a mark to lift. */
async function lift(app: LiveApp, live: KubeObject): Promise<boolean> {
  const { ramp, bad } = app.state;
  if (requestOf(live) === "pause") await app.annotate({ [CANARY_REQUEST_ANNOTATION]: null });
  else if (!ramp && bad.length > 0)
    await app.annotate({ [CANARY_STATE_ANNOTATION]: null }, live.metadata.resourceVersion);
  else return false;
  return true;
}

async function steerApp(app: LiveApp, { command, fence, timeoutMs }: Steering): Promise<Steered[]> {
  const { id } = app;
  const live = await app.load();
  const { ramp } = app.state;
  if (command === "resume") return live && (await lift(app, live)) ? [{ id }] : [];
  if (!live || !ramp) return [];
  if (command === "show") return [{ id, status: statusOf(app, ramp, await app.look()) }];
  const doomed = ramp.state === "failed" || requestOf(live) === "abort";
  if (doomed && command !== "abort")
    fail(
      "release-bad",
      `The canary of ${id} has failed or was aborted. Run \`fairlead abort\` to see its traffic restored.`,
      { id },
    );
  const answer = await app.annotate({ [CANARY_REQUEST_ANNOTATION]: requestText(command, ramp) });
  const passed = stateOf(answer).ramp?.state === "releasing";
  if (passed && command !== "promote")
    fail("too-late", `The canary of ${id} has passed, and its release is being completed. Use \`fairlead rollback\`.`, {
      id,
    });
  if (command === "abort" && fence) return [{ id, status: await reject(app, performance.now() + timeoutMs) }];
  return [{ id, status: command === "pause" ? await announce(app, ramp) : statusOf(app, ramp, await app.look()) }];
}

/** Leaves a request on each of these Deployments that has a ramp, for whichever run holds the lock now or next. */
export async function steerCanaries(cluster: Cluster, ids: string[], steering: Steering): Promise<Steered[]> {
  const steered = ids.map((id) => steerApp(new LiveApp(id, { ...steering, cluster }), steering));
  // One app's refusal must not end the command while another's traffic is being restored.
  await Promise.allSettled(steered);
  return (await Promise.all(steered)).flat();
}
