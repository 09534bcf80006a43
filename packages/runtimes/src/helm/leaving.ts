import {
  type HelmLocation,
  type HelmReleaseOptions,
  identityOf,
  type PlannedChange,
  parseId,
  type ResourceRecord,
} from "@fairlead/model";
import { type Item, ownerLabelOf } from "../kubernetes/item.ts";
import { RELEASE_NAME_ANNOTATION } from "../kubernetes/labels.ts";
import { findRemoval, type Removal, removalOf } from "../kubernetes/plan/removals.ts";
import type { Survey } from "../kubernetes/plan/survey.ts";
import { markLostData } from "./hook-data.ts";
import type { Release } from "./release.ts";
import { type History, releaseId, Storage } from "./storage.ts";
import { storedHooks } from "./undo-hooks.ts";

/** A release that has left the spec. */
export interface LeavingRelease {
  record: ResourceRecord;
  storage: Storage;
  history: History;
  /** Its objects live on under another step or target, so Helm is only to forget it. */
  handedOver: boolean;
  options?: HelmReleaseOptions;
  /** The delete hooks that Helm will run. */
  hooks: { item: Item; change: PlannedChange }[];
  /** Listed when no deletion accounts for it. */
  change?: PlannedChange;
}

/** Whether any step of this target, or another target of the run, renders the object. */
export function wantedBy({ input: { spec, target, neighbours, withheld = [] } }: Survey): (id: string) => boolean {
  const specs = [
    spec,
    { resources: withheld },
    ...neighbours.upstream.flatMap((other) => (other.target === target ? other.spec : [])),
  ];
  const identities = new Set(specs.flatMap(({ resources }) => resources.map(({ id }) => identityOf(id))));
  return (id) => identities.has(identityOf(id)) || neighbours.claimant(id) !== undefined;
}

/** What `helm` made by hand has no owner label. Helm's mark and the UID stand in for it. */
async function findUnlabelled(record: ResourceRecord, survey: Survey, release?: string): Promise<Removal | undefined> {
  const address = await survey.addressOf(parseId(record.id));
  const live = address && (await survey.live.read(address, true));
  if (!address || !live || live.metadata.deletionTimestamp || ownerLabelOf(live)) return undefined;
  const { uid, annotations } = live.metadata;
  const mark = annotations?.[RELEASE_NAME_ANNOTATION];
  if (!mark || (release ? mark !== release : uid !== record.uid)) return undefined;
  return { record: { ...record, uid }, address, live, change: removalOf(record.id, record.step, live) };
}

export async function findHelmRemoval(record: ResourceRecord, survey: Survey): Promise<Removal | undefined> {
  return (await findRemoval(record, survey)) ?? (record.uid ? findUnlabelled(record, survey) : undefined);
}

/** What a revision made by hand has and git lacks. Helm's next upgrade would delete it, so the guards must see it. */
export async function findStrays(release: Release, isWanted: (id: string) => boolean): Promise<Removal[]> {
  const { survey, step, config } = release;
  const { base } = await release.history();
  if (!base || base.byFairlead) return [];
  const strays = [...(await release.manifest()).values()].filter(({ id }) => !isWanted(id) && !survey.recordOf({ id }));
  const found = strays.map(({ id }) => findUnlabelled({ id, type: "Helm", step: step.name }, survey, config.name));
  return (await Promise.all(found)).filter((removal) => removal !== undefined);
}

/** Undefined when it is gone, or has become someone else's. */
export async function planLeaving(
  record: ResourceRecord,
  location: HelmLocation,
  removals: Removal[],
  survey: Survey,
): Promise<LeavingRelease | undefined> {
  const { id, step } = record;
  const storage = new Storage(location, survey);
  const history = await storage.history(survey.input.signal);
  if (!history.latest || !storage.isOurs(history)) return undefined;
  storage.refuseIfBusy(history);
  const [stored, pastSpecs] = await Promise.all([storage.read(history.latest), survey.input.pastSpecs()]);
  const isWanted = wantedBy(survey);
  const handedOver = [...(await storage.manifestOf(stored.manifest)).values()].some((entry) => isWanted(entry.id));
  const configs = pastSpecs.flatMap(({ steps }) => steps.flatMap(({ helmRelease }) => helmRelease ?? []));
  const options = configs.find((config) => releaseId(config) === id)?.options;
  const leaving = { record, storage, history, handedOver, options, hooks: [] };
  if (handedOver) {
    const reason = "Helm forgets this release, and its objects stay";
    return { ...leaving, change: { id, step, action: "update", reason } };
  }

  const runsHooks = !options?.disableWebhooks && history.latest.status !== "uninstalled";
  const hooks = (runsHooks ? await storedHooks(storage, stored, "delete", step) : []).map(async (item) => {
    const change: PlannedChange = { id: item.id, step, action: "hook", reason: item.hook?.phases.join(", ") };
    await markLostData(change, survey);
    return { item, change };
  });
  const isShown = removals.some(({ change }) => change?.step === step && !change.keep && !change.takesData);
  return {
    ...leaving,
    hooks: await Promise.all(hooks),
    change: isShown ? undefined : { id, step, action: "delete" },
  };
}
