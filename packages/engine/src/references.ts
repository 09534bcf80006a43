import {
  differingLeaves,
  equalJson,
  FairleadError,
  fail,
  formatPath,
  type IndexPath,
  isObject,
  isSecret,
  type Json,
  type JsonObject,
  leavesOf,
  locate,
  locatedId,
  type Masker,
  memo,
  type Path,
  problem,
  type Recipe,
  type Rerendered,
  type Resolution,
  type Resolver,
  type Resource,
  type Spec,
  schemeOf,
  stablePath,
  stringifyJson,
  valueAt,
  withValues,
} from "@fairlead/model";

/** The means to resolve one target's references. */
export interface Sources {
  /** By scheme. A reference of any other scheme stays as it is written. */
  resolvers: Record<string, Resolver>;
  rerender(recipe: Recipe, values: Json): Promise<Rerendered[]>;
}

/** A place in a resource that a reference fills. */
export interface Site {
  path: Path;
  written: Json;
  value: Json;
  secret: boolean;
  /** The secrets that stand in `value` as they are, where the rest of it is none. */
  embedded?: string[];
  /** The value differs between any two renders, as a salted hash does. `at` is its key in a resource's `shapes`. */
  unstable?: { at: string; shape: Json };
}

export interface Resolved {
  spec: Spec;
  /** By located id. */
  sites: Map<string, Site[]>;
  /** By located id: the references whose values are not known yet. */
  pending: Map<string, string[]>;
}

interface Found {
  path: IndexPath;
  reference: string;
  /** It is in a Secret's `data`, so in base64. */
  encoded: boolean;
}

function referencesAt(value: Json | undefined): Found[] {
  return leavesOf(value, (leaf) => typeof leaf === "string" && schemeOf(leaf) !== undefined).map(({ path, leaf }) => ({
    path,
    reference: leaf as string,
    encoded: false,
  }));
}

const found = new WeakMap<JsonObject, Found[]>();

/** Targets share equal renders, so each is searched once. */
export function referencesIn({ attributes }: Pick<Resource, "attributes">): Found[] {
  return memo(found, attributes, () => {
    const { data } = attributes;
    const entries = isSecret(attributes) && isObject(data) ? Object.entries(data) : [];
    const inData = entries.flatMap(([key, encoded]): Found[] => {
      const reference = Buffer.from(String(encoded), "base64").toString();
      return schemeOf(reference) ? [{ path: ["data", key], reference, encoded: true }] : [];
    });
    return [...referencesAt(attributes), ...inData];
  });
}

function textOf(value: Json): string {
  return typeof value === "string" ? value : stringifyJson(value);
}

function plainValue({ value }: Resolution, reference: string): Json {
  if (!(value instanceof Uint8Array)) return value;
  return fail("binary-secret", `${reference} is not text, so it fits only into a Secret's data.`);
}

/** Where Kubernetes takes only text, so that a port number can be given as it is. */
const TEXT_FIELD = /^data\.|(?:^|\.)metadata\.(?:labels|annotations)\.|\.env\.\d+\.value$|\.(?:args|command)\.\d+$/;

function siteOf({ attributes, type }: Resource, { path, reference, encoded }: Found, resolution: Resolution): Site {
  const { value, secret } = resolution;
  if (path.length === 2 && path[0] === "metadata") {
    fail("bad-reference", `${formatPath(path)} cannot be a reference, since every plan shows it. Write it out.`);
  }
  const typed = (plain: Json): Json =>
    type !== "Terraform" && TEXT_FIELD.test(path.join(".")) ? textOf(plain) : plain;
  const bytes = (): Buffer => Buffer.from(value instanceof Uint8Array ? value : textOf(value));
  return {
    path: stablePath(attributes, path),
    written: valueAt(attributes, path) as Json,
    value: encoded ? bytes().toString("base64") : typed(plainValue(resolution, reference)),
    secret,
  };
}

/** The resource's shapes, with the values of references in them. */
export function shapesWith({ shapes }: Resource, sites: Site[]): Pick<Resource, "shapes"> {
  const resolved = sites.flatMap(({ unstable }) => (unstable ? [[unstable.at, unstable.shape]] : []));
  return resolved.length > 0 ? { shapes: { ...shapes, ...Object.fromEntries(resolved) } } : {};
}

function filled(resource: Resource, sites: Site[]): Resource {
  return sites.length > 0
    ? { ...resource, ...shapesWith(resource, sites), attributes: withValues(resource.attributes, sites) }
    : resource;
}

function isRenderingOf({ attributes }: Resource, { kind, name, namespace }: Rerendered): boolean {
  const actual = (field: string): Json | undefined => valueAt(attributes, ["metadata", field]);
  const sameNamespace = !namespace || !actual("namespace") || actual("namespace") === namespace;
  return attributes.kind === kind && actual("name") === name && sameNamespace;
}

/** Resolves references in memory. Each is asked for once. */
export class References {
  readonly #sources: Sources;
  readonly #masker: Masker;
  readonly #answers = new Map<string, Promise<Resolution | undefined>>();

  constructor(sources: Sources, masker: Masker) {
    this.#sources = sources;
    this.#masker = masker;
  }

  /** Throws one error with every reference that fails. `spec` is not changed. */
  async resolve(spec: Spec): Promise<Resolved> {
    const sites = new Map<string, Site[]>();
    const pending = new Map<string, string[]>();
    const charts = new Map(spec.steps.flatMap(({ name, recipe }) => (recipe ? [[name, recipe] as const] : [])));
    const affected = spec.resources.filter(
      (resource) => charts.has(resource.step) || referencesIn(resource).length > 0,
    );
    if (affected.length === 0) return { spec, sites, pending };

    const renders = new Map<string, Promise<(resource: Resource) => Site[] | string[]>>();
    const resolveOne = async (resource: Resource): Promise<void> => {
      const recipe = charts.get(resource.step);
      const fromChart = recipe ? (await memo(renders, resource.step, () => this.#render(recipe)))(resource) : [];
      const own = fromChart.filter((site) => typeof site !== "string");
      const unknown = fromChart.filter((site) => typeof site === "string");
      const direct = referencesIn(filled(resource, own));
      const answers = await Promise.all(direct.map(({ reference }) => this.#ask(reference)));
      for (const [index, answer] of answers.entries()) {
        const place = direct[index] as Found;
        if (answer) own.push(siteOf(resource, place, answer));
        else unknown.push(place.reference);
      }
      if (own.length > 0) sites.set(locatedId(resource), own);
      if (unknown.length > 0) pending.set(locatedId(resource), unknown);
    };
    const outcomes = await Promise.allSettled(affected.map(resolveOne));
    const failures = new Map<unknown, Resource>();
    for (const [index, outcome] of outcomes.entries()) {
      if (outcome.status === "fulfilled") continue;
      if (!(outcome.reason instanceof FairleadError)) throw outcome.reason;
      memo(failures, outcome.reason, () => affected[index]);
    }
    const problems = [...failures].flatMap(([error, resource]) =>
      (error as FairleadError).problems.map(({ code, message }) => problem(code, message, resource)),
    );
    if (problems.length > 0) throw new FairleadError(problems);
    const resources = spec.resources.map((resource) => filled(resource, sites.get(locatedId(resource)) ?? []));
    return { spec: { ...spec, resources }, sites, pending };
  }

  #ask(reference: string): Promise<Resolution | undefined> {
    return memo(this.#answers, reference, async () => {
      const resolution = await this.#sources.resolvers[schemeOf(reference) as string]?.(reference);
      if (resolution?.secret) this.#learn(resolution.value);
      return resolution;
    });
  }

  #learn(value: Resolution["value"]): void {
    if (value instanceof Uint8Array) this.#masker.add(Buffer.from(value).toString("base64"));
    else for (const { leaf } of leavesOf(value, () => true)) this.#masker.add(String(leaf));
  }

  /**
   * A chart may do anything with a value, so it is rendered again with the real ones, and whatever comes out
   * differently is a site. Gives each resource's sites or, while some value is not known, the references that lack one.
   */
  async #render(recipe: Recipe): Promise<(resource: Resource) => Site[] | string[]> {
    const asked = referencesAt(recipe.values).map(async (place) => ({
      ...place,
      answer: await this.#ask(place.reference),
    }));
    const inputs = await Promise.all(asked);
    const unknown = inputs.flatMap(({ reference, answer }) => (answer ? [] : reference));
    if (unknown.length > 0) return () => unknown;
    const known = inputs
      .map(({ path, reference, answer }) => {
        const resolution = answer as Resolution;
        return { path, reference, value: plainValue(resolution, reference), secret: resolution.secret };
      })
      // One reference may be the start of another.
      .sort((one, other) => other.reference.length - one.reference.length);
    const edits = known.map(({ path, value }) => ({ path: ["values", ...path], value }));
    const { values } = withValues({ values: recipe.values }, edits);
    const renderings = await this.#sources.rerender(recipe, values);

    const siteAt = (path: Path, written: Json, value: Json): Site => {
      const used = known.filter(({ reference }) => String(written).includes(reference));
      const expected = used.reduce(
        (text, input) => text.replaceAll(input.reference, () => textOf(input.value)),
        String(written),
      );
      if (value !== expected) return { path, written, value, secret: known.some(({ secret }) => secret) };
      const secrets = used.filter(({ secret }) => secret).map((input) => textOf(input.value));
      return { path, written, value, secret: secrets.length > 0, embedded: secrets };
    };
    return (resource) => {
      const rendering = renderings.find((candidate) => isRenderingOf(resource, candidate));
      if (!rendering) return [];
      const { written, resolved } = rendering;
      const isAmong = (paths: IndexPath[], key: string): boolean => paths.some((path) => path.join() === key);
      return differingLeaves(written, resolved).map((at): Site => {
        const path = stablePath(written, at);
        const [before, after] = [valueAt(written, at), valueAt(resolved, at)] as [Json, Json];
        const own = valueAt(resource.attributes, path) ?? null;
        // A patch may have moved it within its list.
        const key = (locate(resource.attributes, path) ?? at).join();
        if (isAmong(rendering.unstable, at.join()) || isAmong(resource.unstable ?? [], key)) {
          const shape = rendering.shapes?.[at.join()] ?? after;
          return { path, written: own, value: after, secret: true, unstable: { at: key, shape } };
        }
        if (!equalJson(own, before)) {
          const remedy = "Set it in one way only, or put the reference into a Secret that the chart reads.";
          fail(
            "bad-reference",
            `${formatPath(path)} comes from a reference in the chart's values, and is also changed after rendering. ${remedy}`,
          );
        }
        return siteAt(path, before, after);
      });
    };
  }
}
