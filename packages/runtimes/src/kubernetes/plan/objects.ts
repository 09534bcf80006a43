import { type KubeObject, NAMESPACE_TYPE, unlessForbidden } from "@fairlead/kube";
import { digest, formatId, groupBy, identityOf, memo, type Resource, type Step } from "@fairlead/model";
import { type Item, itemOf, refOf } from "../item.ts";
import { NAMESPACE } from "../kinds.ts";
import { problemsAbout } from "../refusal.ts";
import { dryRunCall } from "./create.ts";
import { maySkip, planObject } from "./object.ts";
import { changeOf, type Outcome } from "./outcome.ts";
import { withRestarts } from "./restarts.ts";
import type { Survey } from "./survey.ts";
import { type Pending, whyUnchecked } from "./unchecked.ts";

const NOTHING_PENDING: Pending = {
  namespace: false,
  definition: false,
  earlierStep: () => undefined,
  stepChanged: false,
};
/** The step of what no step renders. */
export const TARGET_STEP: Step = { name: "(target)", dependsOn: [], options: {} };

/** Plans all of a spec's objects at once. Each waits only for its namespace and its CRD, and only if it must. */
export class ObjectPlanner {
  readonly items: Item[] = [];
  readonly byStep: Map<string, Item[]>;
  readonly #survey: Survey;
  readonly #byIdentity: Map<string, Item>;
  readonly #outcomes = new Map<Item, Promise<Outcome>>();
  readonly #missingNamespaces = new Map<string, Promise<boolean>>();
  readonly #digests = new Map<string, string>();

  constructor(survey: Survey) {
    this.#survey = survey;
    const { spec } = survey.input;
    const steps = new Map(spec.steps.map((step) => [step.name, step]));
    for (const resource of spec.resources) {
      try {
        this.items.push(itemOf(resource, steps.get(resource.step) as Step));
      } catch (error) {
        survey.errors.push(...problemsAbout(error, resource));
      }
    }
    this.items = withRestarts(this.items, survey);
    this.byStep = groupBy(this.items, ({ step }) => step.name);
    this.#byIdentity = new Map(this.items.map((item) => [identityOf(item.id), item]));
    for (const item of this.items) {
      if (item.hook || !survey.recordOf(item)) continue;
      survey.live.expect(refOf(item.object), !maySkip(item, survey, this.stepChanged(item.step.name)));
    }
  }

  has(id: string): boolean {
    return this.#byIdentity.has(identityOf(id));
  }

  digestOf(step: string): string {
    return memo(this.#digests, step, () => digest((this.byStep.get(step) ?? []).map(({ hash }) => hash).join()));
  }

  stepChanged(step: string): boolean {
    return this.#survey.input.ledger.steps[step]?.digest !== this.digestOf(step);
  }

  async guarded<T>({ resource }: Item, work: Promise<T>): Promise<T | undefined> {
    try {
      return await work;
    } catch (error) {
      this.#survey.input.signal.throwIfAborted();
      this.#survey.errors.push(...problemsAbout(error, resource));
      return undefined;
    }
  }

  async planAll(): Promise<Outcome[]> {
    const { target, withheld = [] } = this.#survey.input;
    const planned = this.items.filter(({ hook }) => !hook).map((item) => this.#plan(item));
    const needed = target.namespace !== undefined && this.items.length + withheld.length > 0;
    const [namespace, outcomes] = await Promise.all([
      needed ? this.#planTargetNamespace(target.namespace as string) : undefined,
      Promise.all(planned),
      // Copies of an old value may outlive the Secret that would have told it.
      this.#retiresSecret() && this.#survey.past(),
    ]);
    return namespace ? [namespace, ...outcomes] : outcomes;
  }

  async lookAhead({ object, step }: Item): Promise<Pending> {
    const definition = this.#survey.supplies.definitionOf(object);
    const [namespace, definitionChanges] = await Promise.all([
      this.#isMissing(object.metadata.namespace),
      definition !== undefined && this.#changes(definition),
    ]);
    const stepChanged = this.stepChanged(step.name);
    return { namespace, definition: definitionChanges, stepChanged, earlierStep: () => this.#unfinishedBefore(step) };
  }

  #retiresSecret(): boolean {
    return [...this.#survey.records].some(
      ([identity, { id, hash, orphan }]) =>
        id.startsWith("v1:Secret:") && !orphan && hash !== this.#byIdentity.get(identity)?.hash,
    );
  }

  #plan(item: Item): Promise<Outcome> {
    return memo(this.#outcomes, item, async () => {
      const lookAhead = this.lookAhead(item);
      // Its failure reaches the plan through planObject, unless that has failed first.
      lookAhead.catch(() => {});
      const work = planObject(item, this.stepChanged(item.step.name), lookAhead, this.#survey);
      return (await this.guarded(item, work)) ?? { item, record: this.#survey.recordOf(item) };
    });
  }

  /** A CRD of a hook or of an earlier target is not planned here, so it may change. */
  async #changes({ id }: Resource): Promise<boolean> {
    const item = this.#byIdentity.get(identityOf(id));
    return !item || item.hook !== undefined || (await this.#plan(item)).change !== undefined;
  }

  /** Whether the namespace is absent now, and will be there when its objects are written. */
  async #isMissing(name: string | undefined): Promise<boolean> {
    if (name === undefined) return false;
    return memo(this.#missingNamespaces, name, async () => {
      const { supplies, input, live } = this.#survey;
      const declared = supplies.namespace(name);
      const item = declared && this.#byIdentity.get(identityOf(declared.id));
      if (item && !item.hook) return (await this.#plan(item)).change?.action === "create";
      const targets = [input.target, ...input.neighbours.upstream.map(({ target }) => target)];
      if (!declared && !targets.some(({ namespace }) => namespace === name)) return false;
      // An identity that is confined to the namespace may not read it. Its dry-runs tell whether it exists.
      const found = await live.read({ type: NAMESPACE_TYPE, name }, false).catch(unlessForbidden(null));
      return found === undefined || found?.metadata.deletionTimestamp !== undefined;
    });
  }

  /** Other targets may share it, so it is created but never owned or pruned. */
  async #planTargetNamespace(name: string): Promise<Outcome | undefined> {
    const survey = this.#survey;
    if (survey.supplies.namespace(name) || !(await this.#isMissing(name))) return undefined;
    const object: KubeObject = { apiVersion: "v1", kind: NAMESPACE, metadata: { name } };
    const item = itemOf(
      { id: formatId(refOf(object)), type: "Kubernetes", step: TARGET_STEP.name, attributes: object },
      TARGET_STEP,
    );
    const { cluster, address, options } = dryRunCall(item, { type: NAMESPACE_TYPE, name }, survey);
    const check = cluster.apply(address, object, options).then(
      (answer) => ({ live: answer.metadata.deletionTimestamp ? answer : undefined, unchecked: undefined }),
      (error) => ({ live: undefined, unchecked: whyUnchecked(error, item, NOTHING_PENDING, survey) }),
    );
    const { live, unchecked } = (await this.guarded(item, check)) ?? {};
    return { item, live, change: changeOf(item, "create", { after: object, ...(unchecked && { unchecked }) }) };
  }

  #unfinishedBefore({ dependsOn }: Step): string | undefined {
    const { spec, ledger } = this.#survey.input;
    for (const name of dependsOn) {
      if (this.stepChanged(name) || ledger.steps[name]?.attempt) return name;
      const earlier = this.#unfinishedBefore(spec.steps.find((step) => step.name === name) as Step);
      if (earlier) return earlier;
    }
    return undefined;
  }
}
