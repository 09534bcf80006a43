import { createHmac, randomBytes } from "node:crypto";
import {
  equalJson,
  formatPath,
  groupBy,
  identityOf,
  type Json,
  type Ledger,
  type Located,
  leavesOf,
  locatedId,
  locatedIdentity,
  Masker,
  MIN_EMBEDDED_LENGTH,
  type PlannedChange,
  type Problem,
  problem,
  type Resource,
  type ResourceRecord,
  type SecretPlace,
  type Spec,
  STRATEGY_ANNOTATION,
  stablePath,
  stringifyJson,
  valueAt,
  withValues,
} from "@fairlead/model";
import { type Site, shapesWith } from "./references.ts";

type Places = Record<string, SecretPlace[]>;

/** Where the values that render decrypted stand in a resource. */
function decryptedSites({ attributes, secrets = [] }: Resource, masker: Masker): Site[] {
  if (secrets.length === 0) return [];
  // The run's masker knows other targets' secrets too, in an order that varies.
  const own = new Masker();
  for (const secret of secrets) for (const learner of [masker, own]) learner.add(secret);
  const long = secrets.filter((secret) => secret.length >= MIN_EMBEDDED_LENGTH);
  const holdsOne = (leaf: Json): boolean => secrets.includes(String(leaf)) || own.text(String(leaf)) !== String(leaf);
  const { apiVersion: _version, kind: _kind, ...content } = attributes;
  return leavesOf(content, holdsOne)
    .filter(({ path }) => path.length !== 2 || path[0] !== "metadata")
    .map(({ path, leaf }) => {
      const embedded = long.filter((secret) => String(leaf).includes(secret));
      const site = { path: stablePath(attributes, path), written: leaf, value: leaf, secret: true };
      return embedded.length > 0 ? { ...site, embedded } : site;
    });
}

/** The digest of its config is shown, and covers Secrets whose values were written in clear too. */
function isRamped({ attributes }: Resource): boolean {
  return valueAt(attributes, ["metadata", "annotations", STRATEGY_ANNOTATION]) !== undefined;
}

function newKey(): string {
  return randomBytes(16).toString("hex");
}

function isWhole({ value, embedded }: Site): boolean {
  // The masker may miss a short value inside other text, so that text is hidden whole.
  return !embedded || embedded.some((secret) => secret === value || secret.trim().length < MIN_EMBEDDED_LENGTH);
}

function among(places: SecretPlace[]): (place: SecretPlace) => boolean {
  const keyOf = ({ proof, path }: SecretPlace): string => `${proof} ${formatPath(path)}`;
  const keys = new Set(places.map(keyOf));
  return (place) => keys.has(keyOf(place));
}

/**
 * Where secrets stand in a target's resources, whatever their kind. The ledger remembers the places, because a
 * rotated value is still live after its store has forgotten it, and can then be found only by where it stands.
 */
export class SecretPlaces {
  readonly #masker: Masker;
  readonly #recorded: Places;
  readonly #current = new Map<string, (SecretPlace & { site: Site })[]>();
  readonly #spec: Spec;
  #key: string | undefined;

  constructor(spec: Spec, sites: Map<string, Site[]>, stored: Ledger["secrets"], masker: Masker) {
    this.#masker = masker;
    this.#spec = spec;
    this.#recorded = stored?.places ?? {};
    this.#key = stored?.key ?? (spec.resources.some(isRamped) ? newKey() : undefined);
    this.learn(spec, sites);
  }

  /** Called again once more references are resolved. */
  learn(spec: Spec, sites: Map<string, Site[]>): void {
    for (const resource of spec.resources) {
      const secret = [...(sites.get(locatedId(resource)) ?? []), ...decryptedSites(resource, this.#masker)].filter(
        (site) => site.secret,
      );
      if (secret.length > 0)
        this.#current.set(
          locatedIdentity(resource),
          secret.map((site) => this.#placeOf(site)),
        );
    }
  }

  /** The spec with the key on each resource that holds a secret, so that no hash of it lets a guess be tested. */
  keyed(spec: Spec): Spec {
    if (this.#key === undefined) return spec;
    const resources = spec.resources.map((resource) =>
      this.#current.has(locatedIdentity(resource)) || isRamped(resource)
        ? { ...resource, hashKey: this.#key }
        : resource,
    );
    return { ...spec, resources };
  }

  /** A stored resource as it was applied, as far as its secrets are still the same. The others stay references. */
  restored(resource: Resource): Resource {
    const identity = identityOf(resource.id);
    const recorded = this.#recorded[identity];
    if (!recorded) return isRamped(resource) ? { ...resource, hashKey: this.#key } : resource;
    const kept = (this.#current.get(locatedIdentity(resource)) ?? []).filter(among(recorded));
    const edits = kept
      .filter(({ path, site }) => equalJson(valueAt(resource.attributes, path), site.written))
      .map(({ path, site }) => ({ path, value: site.value }));
    // After a release that failed, an older secret may still be what is live.
    const isSettled = ({ path, proof }: SecretPlace): boolean =>
      recorded.every((old) => old.proof === proof || formatPath(old.path) !== formatPath(path));
    const shapes = shapesWith(
      resource,
      kept.flatMap((place) => (place.site.unstable && isSettled(place) ? place.site : [])),
    );
    return { ...resource, ...shapes, attributes: withValues(resource.attributes, edits), hashKey: this.#key };
  }

  /** The paths in a resource of the spec that are hidden whole. */
  pathsIn(resource: Located): SecretPlace["path"][] {
    return (this.#current.get(locatedIdentity(resource)) ?? [])
      .filter(({ embedded }) => !embedded)
      .map(({ path }) => path);
  }

  /** Marks what is secret on each side of a change, and tells the masker of the old values. */
  mark(change: PlannedChange): void {
    const identity = identityOf(change.id);
    const [current = [], recorded = []] = [this.#current.get(locatedIdentity(change)), this.#recorded[identity]];
    if (current.length + recorded.length === 0) return;
    const inOneOnly = (places: SecretPlace[], others: SecretPlace[]): SecretPlace[] => {
      const isShared = among(others);
      return places.filter((place) => !place.embedded || !isShared(place));
    };
    const old = inOneOnly(recorded, current).map(({ path }) => path);
    change.sensitive = [...(change.sensitive ?? []), ...this.pathsIn(change)];
    // What an adopted object holds where a secret goes is most likely an earlier one.
    change.wasSensitive = [...old, ...inOneOnly(current, recorded).map(({ path }) => path)];
    for (const path of old) {
      const value = valueAt(change.before, path);
      const isText = typeof value === "string" && !value.includes("\n");
      if (isText && !equalJson(value, valueAt(change.after, path))) this.#masker.add(value);
    }
  }

  /** Masking hides from reviewers too that a change writes a reference's secret where others can read it. */
  exposedBy(changes: PlannedChange[]): Problem[] {
    return changes.flatMap((change) => {
      const { id, after, drift } = change;
      if (!after || drift || /^(?:v1:Secret|terraform|helm\.sh\/v3):/.test(id)) return [];
      const places = this.#current.get(locatedIdentity(change)) ?? [];
      const place = places.find(({ site }) => !equalJson(site.written, site.value));
      if (!place) return [];
      const message = `${id} holds a secret in clear, at ${formatPath(place.path)}. Put it into a Secret, and refer to that.`;
      return problem("secret-in-clear", message, { id });
    });
  }

  /** For the ledger. Until a release has succeeded, both the old values and the new may be live. */
  toStore(records: ResourceRecord[], settled: boolean): Ledger["secrets"] {
    if (this.#key === undefined) return undefined;
    // Orphans, and the resources of steps that this run leaves out, still hold what they held.
    const written = new Set(settled ? this.#spec.resources.map(locatedIdentity) : []);
    const entries = [...groupBy(records, ({ id }) => identityOf(id))].flatMap(
      ([identity, twins]): [string, SecretPlace[]][] => {
        const current = twins
          .flatMap((twin) => this.#current.get(locatedIdentity(twin)) ?? [])
          .map(({ site: _site, ...place }) => place);
        const old = twins.every((twin) => written.has(locatedIdentity(twin))) ? [] : (this.#recorded[identity] ?? []);
        const isCurrent = among(current);
        const places = [...current, ...old.filter((place) => !isCurrent(place))];
        return places.length > 0 ? [[identity, places]] : [];
      },
    );
    const needed = entries.length > 0 || !settled || this.#spec.resources.some(isRamped);
    return needed ? { key: this.#key, places: Object.fromEntries(entries) } : undefined;
  }

  #placeOf(site: Site): SecretPlace & { site: Site } {
    this.#key ??= newKey();
    const whole = isWhole(site);
    const content = stringifyJson(site.unstable?.shape ?? (whole ? site.value : site.embedded));
    const proof = createHmac("sha256", this.#key).update(content).digest("hex").slice(0, 16);
    return { path: site.path, proof, ...(!whole && { embedded: true }), site };
  }
}
