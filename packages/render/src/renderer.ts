import { availableParallelism } from "node:os";
import { posix } from "node:path";
import {
  type Allowance,
  type Capabilities,
  digest,
  groupBy,
  type Json,
  type JsonObject,
  keepSteps,
  memo,
  type Problem,
  problem,
  type Recipe,
  type Rerendered,
  runProgram,
  type Spec,
  type Step,
  type StepOptions,
  stepOptionsSchema,
  stringifyJson,
  type Target,
  withheldVariables,
} from "@fairlead/model";
import pLimit from "p-limit";
import { refuseFloatSpellings } from "./args.ts";
import { Checkout } from "./checkout.ts";
import { Expressions, hasExpression } from "./expressions.ts";
import { stepInputsDigest } from "./inputs.ts";
import { placed, throwIfAny, userProblems } from "./problems.ts";
import type { ExpandedTarget } from "./project/clusters.ts";
import type { Project } from "./project/load.ts";
import { foldOptions } from "./project/options.ts";
import { checkHealthPolicy, evaluateStep, patchesOf, placeOfStep } from "./project/step.ts";
import { deploymentDirOf, isPresent } from "./project/when.ts";
import { amendResources } from "./resources/amend.ts";
import { settleResources } from "./resources/settle.ts";
import { reportCredentials, tracingCredentials } from "./secrets.ts";
import { within } from "./source.ts";
import { routeAppSecrets } from "./steps/app/route-secrets.ts";
import { onlyGenerates, withGenerated } from "./steps/generated.ts";
import { kindsOf, STEP_KINDS, type StepKindName } from "./steps/kinds.ts";
import type { ProgramContext, StepContext } from "./steps/step-kind.ts";
import { mergeDeep } from "./values.ts";

export interface RendererOptions {
  /** From the command line. They beat the target's and the project's. */
  args?: JsonObject;
  /** Run none of the checkout's programs, download nothing for it, and let no chart read the cluster. */
  untrusted?: boolean;
  allow?: Allowance;
  signal?: AbortSignal;
  /** Called with each value that must be masked, before any error that could hold it is thrown. */
  onSecret(value: string): void;
  /** For a step with a context of its own. Asked only in a render that was given the target's capabilities. */
  capabilitiesOf?(target: Target): Capabilities;
}

type TargetContext = Omit<StepContext, "name" | "place" | "source">;

/** Make one for each run: it reads each file, and does each distinct render, once. */
export class Renderer {
  readonly #options: RendererOptions;
  readonly #expressions = new Expressions();
  readonly #results = new Map<string, unknown>();
  readonly #limit = pLimit(availableParallelism());

  constructor(options: RendererOptions) {
    this.#options = options;
  }

  /**
   * Throws one FairleadError with every problem of every step. With `partial`, a step that an untrusted checkout may
   * not render, or whose npm packages are not at hand, is left out, with a warning whose id is `fairlead:Step:NAME`.
   */
  async render(
    project: Project,
    target: Target,
    capabilities: Capabilities | undefined,
    partial = false,
  ): Promise<{ spec: Spec; warnings: Problem[] }> {
    const { config, source } = project;
    const own = config.targets[target.target] ?? {};
    const warnings: Problem[] = [];
    const errors: Problem[] = [];
    const collect = (error: unknown): undefined => void errors.push(...userProblems(error));
    const warn = (warning: Problem): void => void warnings.push(warning);
    const shared = this.#contextOf(project, target, capabilities, warn);
    const capabilitiesIn = (context: string | undefined): Capabilities | undefined =>
      context === undefined ? capabilities : capabilities && this.#options.capabilitiesOf?.({ ...target, context });
    await checkHealthPolicy(config, source, this.#expressions).catch(collect);
    await checkHealthPolicy(own, within(source, ["targets", target.target]), this.#expressions).catch(collect);

    const absent: Step[] = [];
    const names = new Set(config.steps.map(({ name }) => name));
    const renders = config.steps.map(async (written, index) => {
      const { name, dependsOn = [] } = written;
      const place = placeOfStep(project, name);
      const stepSource = within(source, ["steps", index]);
      try {
        if (!(await isPresent(written, stepSource, this.#expressions, shared.variables))) {
          absent.push({ name, dependsOn, options: {} });
          return [];
        }
        const step = await evaluateStep(written, stepSource, this.#expressions, shared.variables);
        await checkHealthPolicy(step, stepSource, this.#expressions).catch(collect);
        const context = step.context === target.context ? undefined : step.context;
        const local = context
          ? this.#contextOf(project, { ...target, context }, capabilitiesIn(context), warn)
          : shared;
        const output = await STEP_KINDS[kindsOf(step)[0] as StepKindName].render(step, {
          ...local,
          name,
          place,
          source: stepSource,
        });
        refuseFloatSpellings(local.variables.args, output.manifests);
        const patches = await patchesOf(step, output, stepSource);
        const options = foldOptions<StepOptions>(stepOptionsSchema, [step, own, config, output.defaults ?? {}]);
        const folder = deploymentDirOf((step as JsonObject)[kindsOf(step)[0] as StepKindName]);
        const labels = {
          ...(step.tags && { tags: step.tags }),
          ...(folder && { deploymentDir: posix.normalize(folder) }),
        };
        const { namespace } = local;
        return withGenerated(
          { name, dependsOn, options, labels, context, place, namespace, ...output, patches },
          names,
        );
      } catch (error) {
        const problems = placed(userProblems(error), place, `Step ${name}`);
        if (partial && problems.every(({ code }) => code === "untrusted" || code === "other-packages")) {
          absent.push({ name, dependsOn, options: {} });
          warnings.push(...problems.map((cause) => ({ ...cause, id: `fairlead:Step:${name}` })));
        } else errors.push(...problems);
        return [];
      }
    });
    const rendered = (await Promise.all(renders)).flat();
    this.#options.signal?.throwIfAborted();
    const settling = [...groupBy(rendered, ({ context }) => context)].map(([context, steps]) =>
      settleResources(steps, capabilitiesIn(context)).catch(collect),
    );
    const settled = (await Promise.all(settling)).filter((part) => part !== undefined);
    throwIfAny([...errors, ...settled.flatMap((part) => part.errors)]);
    const steps = rendered.map(
      ({ name, dependsOn, options, labels, context, recipe, chartInputs, type, helmRelease }): Step => ({
        name,
        dependsOn,
        options,
        ...labels,
        ...(type && { type }),
        ...(context && { context }),
        ...(chartInputs && { chartInputs }),
        ...(helmRelease && { helmRelease }),
        ...(recipe && { recipe: { ...recipe, context } }),
      }),
    );
    const hollow = new Set(rendered.filter(onlyGenerates).map(({ name }) => name));
    const contexts = new Map(steps.map(({ name, context }) => [name, context]));
    const resources = settled
      .flatMap((part) => part.resources)
      .map((resource) =>
        contexts.get(resource.step) ? { ...resource, context: contexts.get(resource.step) } : resource,
      );
    warnings.sort((a, b) => (a.place?.line ?? 0) - (b.place?.line ?? 0));
    const amended = await amendResources(resources, rendered, [config, own], shared.onSecret);
    const types = new Map(steps.map(({ name, type }) => [name, type]));
    const typed = amended.map((resource) => {
      const type = types.get(resource.step);
      return type ? { ...resource, type } : resource;
    });
    const apps = new Set(config.steps.flatMap((step) => ("app" in step ? step.name : [])));
    const all = routeAppSecrets([...typed, ...rendered.flatMap((step) => step.resources ?? [])], apps);
    return {
      spec: {
        options: foldOptions<StepOptions>(stepOptionsSchema, [own, config]),
        steps: keepSteps([...steps, ...absent], (step) => !absent.includes(step) && !hollow.has(step.name)),
        resources: tracingCredentials(all, this.#options.args),
      },
      warnings: [...warnings, ...settled.flatMap((part) => part.warnings)],
    };
  }

  /** Renders a step's chart again, with `values` in place of those that hold references. */
  async rerender(recipe: Recipe, values: Json, target: Target): Promise<Rerendered[]> {
    const { rerender } = await import("./steps/helm/recipe.ts");
    const capabilities = this.#options.capabilitiesOf?.({ ...target, context: recipe.context ?? target.context });
    return rerender(recipe, values, this.#programContext(capabilities));
  }

  #programContext(capabilities: Capabilities | undefined): ProgramContext {
    const { untrusted = false, allow, signal } = this.#options;
    return {
      capabilities: untrusted ? undefined : capabilities,
      untrusted,
      allow,
      onSecret: (value) => this.#options.onSecret(value),
      once: <T>(key: unknown[], work: () => T) => memo(this.#results, stringifyJson(key), work) as T,
      run: (command, args, options) =>
        this.#limit(() =>
          runProgram(command, args, { ...options, env: { ...withheldVariables(allow), ...options?.env }, signal }),
        ),
    };
  }

  /** Equal for two checkouts only if the target renders the same from both. Undefined when that cannot be told. */
  async inputsDigest(
    project: Project,
    target: Target,
    capabilities: Capabilities | undefined,
  ): Promise<string | undefined> {
    const { config, source, workspaces } = project;
    const { targets, steps, args: _args, preview: _preview, ...settings } = config;
    const own = targets[target.target];
    const shared = this.#contextOf(project, target, capabilities, () => {});
    const digests = steps.map(async (written, index) => {
      const stepSource = within(source, ["steps", index]);
      if (!(await isPresent(written, stepSource, this.#expressions, shared.variables))) return written.name;
      const step = await evaluateStep(written, stepSource, this.#expressions, shared.variables);
      return stepInputsDigest(step, { ...shared, name: step.name, place: { file: source.file }, source: stepSource });
    });
    const parts = await Promise.all(digests).catch((error) => [void userProblems(error)]);
    const workspace = workspaces.get(own?.workspace ?? "")?.config;
    return parts.includes(undefined)
      ? undefined
      : digest(stringifyJson([settings, own, workspace, shared.namespace, parts]));
  }

  #contextOf(
    project: Project,
    target: Target,
    capabilities: Capabilities | undefined,
    warn: (warning: Problem) => void,
  ): TargetContext {
    const programs = this.#programContext(capabilities);
    const { untrusted, onSecret } = programs;
    const { config, checkout, directory, workspaces, source } = project;
    const own: ExpandedTarget = config.targets[target.target] ?? {};
    const { cluster = "", labels = {} } = own.origin ?? {};
    const layers = [config.args ?? {}, own.args ?? {}, this.#options.args ?? {}];
    const workspaceContext = workspaces.get(own.workspace ?? "")?.config.context ?? {};
    reportCredentials([...layers, workspaceContext], onSecret);
    if (hasExpression(layers.slice(0, 2))) {
      const message = "An arg holds ${{ }}, which stays as written: args are data. Put the expression in a step.";
      warn(problem("expression-in-arg", message, { place: { file: source.file } }));
    }
    const namespace = target.namespace ?? capabilities?.defaultNamespace ?? "default";
    const { context = "", environment = "" } = target;
    return {
      project,
      target,
      workspace: workspaces.get(own.workspace ?? ""),
      directory,
      checkout: untrusted ? new Checkout(checkout.root, true) : checkout,
      settingsFiles: [[...workspaces.values()].map(({ path }) => path), project.clustersFile ?? []].flat(),
      namespace,
      ...programs,
      expressions: this.#expressions,
      variables: {
        args: layers.reduce(mergeDeep),
        project: { name: project.name, path: project.path },
        target: {
          name: target.target,
          context,
          namespace,
          environment,
          cluster,
          labels,
          preview: target.preview === true,
        },
        workspace: { name: own.workspace ?? "", context: workspaceContext },
      },
      warn,
    };
  }
}
