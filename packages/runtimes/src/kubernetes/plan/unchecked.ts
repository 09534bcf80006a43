import { ApiError } from "@fairlead/kube";
import { FairleadError, fail, problem } from "@fairlead/model";
import type { Item } from "../item.ts";
import { isForbiddenByRbac, isMalformed } from "../refusal.ts";
import { schemaFaults } from "./crd-schema.ts";
import { schemaIn } from "./supplies.ts";
import type { Survey } from "./survey.ts";

/** What this plan changes that the server's judgement of an object depends on. */
export interface Pending {
  /** Its namespace is yet to be created. */
  namespace: boolean;
  /** Its CRD is yet to be created or changed. */
  definition: boolean;
  /** A step that it waits for has yet to finish, and may register its kind. */
  earlierStep(): string | undefined;
  stepChanged: boolean;
}

/** Judges a custom resource by the CRD in the spec. */
export function checkAgainstDefinition({ id, object, resource }: Item, survey: Survey): void {
  const definition = survey.supplies.definitionOf(object);
  if (!definition) return;
  const schema = schemaIn(definition, object);
  if (!schema)
    fail("unknown-kind", `${definition.id} does not serve ${object.apiVersion}. Use a served version.`, resource);
  const faults = schemaFaults(object, schema).map((fault) =>
    problem("invalid", `${id} does not fit ${definition.id}: ${fault}. Correct the manifest.`, resource),
  );
  if (faults.length > 0) throw new FairleadError(faults);
}

/** Why the server cannot be asked about a kind that it does not serve. An error unless the plan will bring it. */
export function whyNotServed({ object, resource }: Item, pending: Pending, survey: Survey): string {
  if (pending.definition) return "its CRD is created or changed by this plan";
  if (survey.supplies.servesGroupOf(object)) return "its API is registered by this plan";
  const step = pending.earlierStep();
  if (step) return `its kind is not served yet, and must come from the step ${step}`;
  const remedy = "Check the spelling and the version, or add its CRD to the project.";
  return fail("unknown-kind", `The cluster does not serve ${object.kind} in ${object.apiVersion}. ${remedy}`, resource);
}

/** Why a refused dry-run says nothing about the real write. Rethrows a refusal that does. */
export function whyUnchecked(error: unknown, { object }: Item, pending: Pending, survey: Survey): string {
  if (!(error instanceof ApiError)) throw error;
  if (isForbiddenByRbac(error) && survey.input.purpose !== "apply") return "this identity may not patch it";
  if (/does not support dry run/.test(error.serverMessage)) return "an admission webhook refuses dry-runs";
  if (pending.definition && isMalformed(error)) return "its CRD is changed by this plan";
  const missed = survey.supplies.missedBy(error.serverMessage, object);
  if (missed) return `it needs ${missed}, which this plan supplies`;
  throw error;
}
