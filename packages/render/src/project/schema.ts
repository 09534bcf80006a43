import {
  backendSchema,
  clientSettingsSchema,
  deferred,
  releaseOptionsSchema,
  secretStoreSchema,
  stepOptionsSchema,
} from "@fairlead/model";
import * as z from "zod";
import { mappingSchema, namespaceSchema } from "../field-schemas.ts";
import { moduleSettingsSchema } from "../modules/settings.ts";
import { STEP_KINDS } from "../steps/kinds.ts";
import { extensionsSchema } from "./extensions.ts";
import { clusterSchema, clusterSelectorSchema, imageSettings, stepSelectors } from "./fleet-schema.ts";

const NAME = "[A-Za-z0-9](?:[\\w.-]{0,61}[A-Za-z0-9])?";
const nameSchema = z
  .string()
  .regex(new RegExp(`^${NAME}$`), "must be up to 63 letters, digits, dots, dashes and underscores");
const targetRefSchema = z.string().regex(new RegExp(`^(?:${NAME}/)?${NAME}$`), "must be `target` or `project/target`");

const sharedSettings = {
  ...stepOptionsSchema.shape,
  ...releaseOptionsSchema.shape,
  client: clientSettingsSchema.optional().describe("How the cluster is called."),
  backend: backendSchema.optional().describe("Where releases are stored. Default: the target's cluster."),
};

export const targetSchema = z.strictObject({
  context: z.string().min(1).optional().describe("A kubeconfig context. Only a project's sole target may omit it."),
  clusters: clusterSelectorSchema.optional(),
  namespace: namespaceSchema.optional().describe("The default for resources that name none. Created if missing."),
  workspace: nameSchema.optional().describe("Reads the nearest `workspaces/NAME.yaml`."),
  environment: z.string().min(1).optional().describe("The GitHub environment that gates applies."),
  args: mappingSchema.optional().describe("Merged over the project's args."),
  dependsOn: z.array(targetRefSchema).optional().describe("Targets that go first: `target` or `project/target`."),
  previousNames: z
    .array(targetRefSchema)
    .optional()
    .describe("Earlier names, whose releases and objects it takes over: `target` or `project/target`."),
  extensions: extensionsSchema.optional().describe("A namespace, or metadata for every resource. Beats the project's."),
  ...imageSettings,
  ...sharedSettings,
});

const previewSchema = deferred(() => targetSchema.omit({ clusters: true, dependsOn: true, previousNames: true }));

export const stepSchema = z.strictObject({
  name: nameSchema.describe("Unique in the project."),
  dependsOn: z.array(nameSchema).optional().describe("Steps that must be ready before this one starts."),
  context: z.string().min(1).optional().describe("The kubeconfig context that it deploys to. Default: the target's."),
  ...stepSelectors,
  ...Object.fromEntries(
    Object.values(STEP_KINDS).flatMap(({ fields }) => Object.entries(z.object(fields).partial().shape)),
  ),
  patches: z
    .union([mappingSchema, z.array(mappingSchema)], "must be a patcher, or a list of them")
    .optional()
    .describe("A [patcher](#patcher) for its resources, or a list of them."),
  ...stepOptionsSchema.shape,
});

export const projectSchema = z.strictObject({
  name: nameSchema.describe("Unique in the repository. Releases are stored under it."),
  args: mappingSchema.optional().describe("Defaults for `args` in expressions."),
  targets: z.record(nameSchema, targetSchema.nullable()).describe("The project's deployments, by name."),
  steps: z.array(stepSchema).describe("The sources of its resources."),
  preview: previewSchema
    .optional()
    .describe("A target for each pull request, with a target's fields. Its namespace gets the suffix `-pr-NUMBER`."),
  previousRepositories: z
    .array(z.string().min(1))
    .optional()
    .describe("Repositories that the project moved from, whose releases it takes over."),
  extensions: extensionsSchema.optional().describe("A namespace, or metadata for every resource."),
  ...imageSettings,
  ...sharedSettings,
});

export const clustersSchema = z.strictObject({
  clusters: z.record(nameSchema, clusterSchema.nullable()).describe("The repository's clusters, by name."),
});

export const workspaceSchema = z.strictObject({
  modules: moduleSettingsSchema.optional().describe("By module name. [Workspaces](workspaces.md) explains it."),
  backend: sharedSettings.backend,
  secretStore: secretStoreSchema.optional().describe("What `ref://` references read."),
  context: mappingSchema.optional().describe("Any settings. Expressions see them as `workspace.context`."),
});

export type ProjectConfig = z.infer<typeof projectSchema>;
export type TargetConfig = z.infer<typeof targetSchema>;
export type ClustersConfig = z.infer<typeof clustersSchema>;
export type StepConfig = z.infer<typeof stepSchema>;
export type WorkspaceConfig = z.infer<typeof workspaceSchema>;
