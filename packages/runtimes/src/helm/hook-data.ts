import { groupKind, type PlannedChange, parseId } from "@fairlead/model";
import { CRD, dataLostWith } from "../kubernetes/kinds.ts";
import type { Survey } from "../kubernetes/plan/survey.ts";

/** Helm deletes any hook but a CRD before or after it runs. In place, this shows the guards one that holds data. */
export async function markLostData(hook: PlannedChange, survey: Survey): Promise<void> {
  const ref = parseId(hook.id);
  if (groupKind(ref) === CRD) return;
  const address = await survey.addressOf(ref);
  const live = address && (await survey.live.read(address, true));
  const takesData = live && dataLostWith(live);
  if (!takesData) return;
  Object.assign(hook, { action: "replace", takesData, reason: `Helm deletes it, as a ${hook.reason} hook` });
}
