import type {
  Allowance,
  Capabilities,
  HelmRelease,
  JsonObject,
  Place,
  Problem,
  ProgramOptions,
  Recipe,
  Resource,
  ResourceType,
  StepOptions,
  Target,
} from "@fairlead/model";
import type * as z from "zod";
import type { Checkout } from "../checkout.ts";
import type { Manifest } from "../documents.ts";
import type { Expressions } from "../expressions.ts";
import type { Patcher } from "../modules/module.ts";
import type { Project, Workspace } from "../project/load.ts";
import type { OnSecret } from "../secrets.ts";
import type { Source } from "../source.ts";

export interface StepContext {
  name: string;
  place: Place;
  /** The step in fairlead.yaml. */
  source: Source;
  project: Project;
  target: Target;
  workspace: Workspace | undefined;
  /** The project's folder, absolute. */
  directory: string;
  checkout: Checkout;
  /** The project's workspace files, absolute. */
  settingsFiles: string[];
  /** The target's default. */
  namespace: string;
  /** Absent when offline or untrusted. */
  capabilities: Capabilities | undefined;
  untrusted: boolean;
  allow?: Allowance;
  expressions: Expressions;
  variables: JsonObject;
  onSecret: OnSecret;
  warn(warning: Problem): void;
  /** Does `work` once a run for equal keys. The key holds every input of the work. */
  once<T>(key: unknown[], work: () => T): T;
  /** `runProgram`, under the run's limit on child processes and its abort signal. */
  run(command: string, args: string[], options?: ProgramOptions): Promise<string>;
}

/** What it takes to run a program for a step, with no project at hand. */
export type ProgramContext = Pick<StepContext, "capabilities" | "untrusted" | "allow" | "onSecret" | "once" | "run">;

export interface Patch {
  patcher: Patcher;
  /** Who asks for it, in words. */
  origin: string;
  /** The id of the workload that it is for. Absent: all those of the step. */
  workload?: string;
}

/** A step that a module adds. */
export interface GeneratedStep {
  name: string;
  /** Besides those that the module's own step waits for. */
  dependsOn: string[];
  output: StepOutput;
}

export interface StepOutput {
  generated?: GeneratedStep[];
  /** Those that are not Kubernetes objects. */
  resources?: Resource[];
  manifests: Manifest[];
  /** Applied to the step's resources, before its own `patches`. */
  patches?: Patch[];
  /** Options that hold unless the step, the target or the project says otherwise. */
  defaults?: StepOptions;
  /** The default for these manifests, in place of the target's. */
  namespace?: string;
  recipe?: Recipe;
  chartInputs?: string;
  /** Default: Kubernetes. */
  type?: ResourceType;
  helmRelease?: HelmRelease;
}

export interface StepKind<Fields extends z.ZodRawShape = z.ZodRawShape> {
  /** What it adds to a step in fairlead.yaml. A step is of this kind when it has the field of the kind's name. */
  fields: Fields;
  /** `step` has its expressions filled in and is valid. Problems with no place are given the step's. */
  render(step: z.infer<z.ZodObject<Fields>>, context: StepContext): Promise<StepOutput>;
}

export function defineStepKind<Fields extends z.ZodRawShape>(kind: StepKind<Fields>): StepKind {
  return kind as unknown as StepKind;
}
