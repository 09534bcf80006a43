import { type Address, type Cluster, type KubeObject, unlessForbidden } from "@fairlead/kube";
import {
  formatId,
  groupBy,
  identityOf,
  type JsonObject,
  memo,
  type ObjectRef,
  once,
  ownerOf,
  type PlanInput,
  type Problem,
  problem,
  type Resource,
  type ResourceRecord,
} from "@fairlead/model";
import type { Intent } from "../fields/ownership.ts";
import { HASH_SEPARATOR, hashOf, type Item, refOf } from "../item.ts";
import { learnSecretValues } from "../secrets.ts";
import { LiveObjects } from "./live.ts";
import type { Call, Preview } from "./preview.ts";
import { Supplies, scaledBy, scaleKey } from "./supplies.ts";

export interface UpdateRequest {
  item: Item;
  call: Call;
  live: KubeObject;
  intent: Intent;
}

/** What the planning of one target's objects shares. Every look-up is made at most once. */
export class Survey {
  readonly cluster: Cluster;
  readonly input: PlanInput;
  readonly owner: string;
  /** Its own owner label and those of its earlier names. */
  readonly owners: string[];
  readonly live: LiveObjects;
  readonly supplies: Supplies;
  /** By identity. */
  readonly records: Map<string, ResourceRecord>;
  readonly errors: Problem[] = [];
  readonly warnings: Problem[] = [];
  /** Set where another program will do the writing, to dry-run its request in place of ours. */
  previewUpdate?: (request: UpdateRequest) => Promise<Preview>;
  readonly #autoscalers = new Map<string | undefined, Promise<KubeObject[]>>();

  constructor(cluster: Cluster, input: PlanInput) {
    const { target, spec, ledger, neighbours, masker, signal } = input;
    this.cluster = cluster;
    this.input = input;
    this.owner = ownerOf(target);
    this.owners = [target, ...target.previousNames].map(ownerOf);
    this.live = new LiveObjects(cluster, this.owner, masker, signal);
    this.supplies = new Supplies([
      ...neighbours.upstream.flatMap((before) => before.spec.resources),
      ...spec.resources,
    ]);
    this.records = new Map(ledger.resources.map((record) => [identityOf(record.id), record]));
  }

  /** Newest first, by identity. Their secrets may still stand in live objects, so the masker learns them. */
  readonly past: () => Promise<Map<string, Resource[]>> = once(async () => {
    const resources = (await this.input.pastSpecs()).flatMap((spec) => spec.resources);
    for (const { attributes } of resources) learnSecretValues(attributes, this.input.masker);
    return groupBy(resources, ({ id }) => identityOf(id));
  });

  recordOf({ id }: { id: string }): ResourceRecord | undefined {
    return this.records.get(identityOf(id));
  }

  /** The rendering that was last applied. */
  async previous(item: Item): Promise<JsonObject | undefined> {
    const hash = this.recordOf(item)?.hash;
    if (hash === undefined) return undefined;
    if (hash === item.hash) return item.object;
    const renderings = (await this.past()).get(identityOf(item.id)) ?? [];
    const [rendered] = hash.split(HASH_SEPARATOR);
    return (renderings.find((resource) => hashOf(resource) === rendered) ?? renderings.at(-1))?.attributes;
  }

  /** Where the object is, under whichever version the server has. Undefined when its kind is not served. */
  async addressOf({ apiVersion, kind, namespace, name }: ObjectRef): Promise<Address | undefined> {
    const type = await this.cluster.resolveAnyVersion(apiVersion, kind);
    return type && { type, namespace, name };
  }

  /** An autoscaler in the cluster that is not this target's. Its own are judged by the spec. */
  async foreignAutoscalerOf(object: KubeObject): Promise<string | undefined> {
    const { namespace } = object.metadata;
    const autoscalers = await memo(this.#autoscalers, namespace, async () => {
      const type = await this.cluster.resolveAnyVersion("autoscaling/v2", "HorizontalPodAutoscaler");
      const listing = type && this.cluster.list({ type, namespace }, { signal: this.input.signal });
      return (await listing?.catch(unlessForbidden(undefined)))?.items ?? [];
    });
    const isForeign = (scaler: KubeObject): boolean => {
      const record = this.recordOf({ id: formatId(refOf(scaler)) });
      return !record || record.orphan === true;
    };
    return autoscalers.find((scaler) => scaledBy(scaler) === scaleKey(object) && isForeign(scaler))?.metadata.name;
  }

  warn(code: string, message: string, { id, place }: Pick<Resource, "id" | "place">): void {
    this.warnings.push(problem(code, message, { id, place }));
  }
}
