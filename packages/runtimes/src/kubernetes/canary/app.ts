import { type Address, type Cluster, hasStatus, type KubeObject } from "@fairlead/kube";
import {
  type CanaryCommand,
  equalJson,
  type Fence,
  fail,
  formatId,
  type JsonObject,
  type Masker,
  parseId,
  type TargetEvent,
  valueAt,
} from "@fairlead/model";
import { CONFLICT_TRIES } from "../apply/write.ts";
import { isStale } from "../health/rules.ts";
import { refOf } from "../item.ts";
import { CANARY_OF_LABEL, CANARY_REQUEST_ANNOTATION, CANARY_STATE_ANNOTATION } from "../labels.ts";
import { listAt } from "../visible.ts";
import type { Fleet } from "./arithmetic.ts";
import { VIRTUAL_SERVICE } from "./objects.ts";
import { canaryName, joinRules, reweighMesh, splitRules } from "./routes.ts";
import { type CanaryState, type RampState, requestOf, stateOf } from "./state.ts";

const DEPLOYMENT_TYPE = { apiVersion: "apps/v1", kind: "Deployment", plural: "deployments", namespaced: true };
/** Not the manager of applies, which would take the annotations in and then drop them. */
const STATE_MANAGER = "fairlead-canary";

export interface Access {
  cluster: Cluster;
  masker: Masker;
  signal: AbortSignal;
  fence?: Fence;
  emit(event: TargetEvent): void;
}

export interface Pods {
  wanted: number;
  ready: number;
  /** Ready for long enough, and not about to be removed. */
  available: number;
  /** The counts are from before the last write. */
  stale: boolean;
  /** The controller has caught up, and no Pod is surplus or of an earlier template. */
  settled: boolean;
}

export interface Sighting {
  active: Pods;
  canary: Pods;
  request?: CanaryCommand;
}

export function podsOf(deployment: KubeObject | undefined): Pods {
  const count = (...path: string[]): number => Number(valueAt(deployment, path) ?? 0);
  const wanted = count("spec", "replicas");
  const stale = deployment !== undefined && isStale(deployment);
  const surplus = count("status", "replicas") > Math.min(wanted, count("status", "updatedReplicas"));
  return {
    wanted,
    ready: count("status", "readyReplicas"),
    available: Math.min(wanted, count("status", "availableReplicas")),
    stale,
    settled: !stale && !surplus,
  };
}

export function buildOf(deployment: JsonObject | undefined): string {
  return String(listAt(deployment, ["spec", "template", "spec", "containers"])[0]?.image);
}

/** Only a swap changes the number of active Pods itself. Otherwise it is the autoscaler's word on what is needed. */
export function fleetOf(ramp: RampState, { active }: Sighting): Fleet {
  return ramp.method === "swap" ? ramp : { ...ramp, desired: active.wanted || ramp.desired };
}

/** One app in the cluster. Each write is safe to repeat, and to be the last of a run. */
export class LiveApp {
  readonly id: string;
  readonly name: string;
  readonly access: Access;
  readonly active: Address;
  readonly canary: Address;
  state: CanaryState = { bad: [] };

  constructor(id: string, access: Access) {
    const { name, namespace } = parseId(id);
    this.id = id;
    this.name = name;
    this.access = access;
    this.active = { type: DEPLOYMENT_TYPE, namespace, name };
    this.canary = { ...this.active, name: canaryName(name) };
  }

  get #options(): { signal: AbortSignal; fence?: Fence } {
    return { signal: this.access.signal, fence: this.access.fence };
  }

  get(address: Address): Promise<KubeObject | undefined> {
    return this.access.cluster.get(address, { signal: this.access.signal });
  }

  async load(): Promise<KubeObject | undefined> {
    const deployment = await this.get(this.active);
    this.state = stateOf(deployment);
    return deployment;
  }

  async look(): Promise<Sighting> {
    const [active, canary] = await Promise.all([this.get(this.active), this.get(this.canary)]);
    if (!active) fail("changed-meanwhile", `${this.id} was deleted during its canary. Run again.`, { id: this.id });
    return { active: podsOf(active), canary: podsOf(canary), request: requestOf(active) };
  }

  annotate(annotations: Record<string, string | null>, resourceVersion?: string): Promise<KubeObject> {
    const options = { ...this.#options, fieldManager: STATE_MANAGER };
    return this.access.cluster.patch(this.active, "merge", { metadata: { annotations, resourceVersion } }, options);
  }

  /** Returns the request that stood when the state was stored. */
  async save(state: CanaryState): Promise<CanaryCommand | undefined> {
    const answer = await this.annotate({
      [CANARY_STATE_ANNOTATION]: state.ramp || state.bad.length > 0 ? JSON.stringify(state) : null,
      ...(!state.ramp && { [CANARY_REQUEST_ANNOTATION]: null }),
    });
    this.state = state;
    return requestOf(answer);
  }

  update(changes: Partial<RampState>): Promise<CanaryCommand | undefined> {
    return this.save({ ...this.state, ramp: { ...(this.state.ramp as RampState), ...changes } });
  }

  scale(address: Address, replicas: number): Promise<KubeObject> {
    return this.access.cluster.patch(address, "merge", { spec: { replicas } }, this.#options);
  }

  async put(object: KubeObject): Promise<void> {
    const address = await this.#addressOf(formatId(refOf(object)));
    if (!address) fail("unknown-kind", `The canary of ${this.id} needs ${object.kind} in ${object.apiVersion}.`);
    await this.access.cluster.apply(address, object, { ...this.#options, force: true });
  }

  /** The temporary object of that id, if there is one. */
  async find(id: string): Promise<{ address: Address; live: KubeObject } | undefined> {
    const address = await this.#addressOf(id);
    const live = address && (await this.get(address));
    return address && live?.metadata.labels?.[CANARY_OF_LABEL] === this.name ? { address, live } : undefined;
  }

  async remove(id: string): Promise<void> {
    const found = await this.find(id);
    if (found) await this.access.cluster.delete(found.address, { ...this.#options, uid: found.live.metadata.uid });
  }

  /** Gives the canary this part of the traffic. With undefined, traffic goes to the app's own Service again. */
  async route({ routes, objects }: RampState, weight: number | undefined): Promise<void> {
    const mesh = objects.find((id) => parseId(id).kind === VIRTUAL_SERVICE.kind);
    const rulesOf = (route: KubeObject): JsonObject => ({
      rules: weight === undefined ? joinRules(route, this.name) : splitRules(route, this.name, weight),
    });
    await Promise.all([
      ...routes.map((id) => this.#edit(id, rulesOf)),
      mesh && (weight === undefined ? this.remove(mesh) : this.#edit(mesh, (live) => reweighMesh(live, weight))),
    ]);
  }

  async #edit(id: string, specOf: (live: KubeObject) => JsonObject): Promise<void> {
    const address = await this.#addressOf(id);
    for (let tries = 1; address; tries++) {
      const live = await this.get(address);
      const spec = live && specOf(live);
      if (!spec || Object.keys(spec).every((key) => equalJson(spec[key], valueAt(live, ["spec", key])))) return;
      const patch = { metadata: { resourceVersion: live.metadata.resourceVersion }, spec };
      try {
        return void (await this.access.cluster.patch(address, "merge", patch, this.#options));
      } catch (error) {
        if (!hasStatus(error, 409) || tries === CONFLICT_TRIES) throw error;
      }
    }
  }

  async #addressOf(id: string): Promise<Address | undefined> {
    const { apiVersion, kind, namespace, name } = parseId(id);
    const type = await this.access.cluster.resolveAnyVersion(apiVersion, kind);
    return type && { type, namespace, name };
  }
}
