import {
  equalJson,
  fail,
  identityOf,
  isObject,
  type Json,
  type JsonObject,
  locate,
  type Place,
  type Problem,
  parseId,
  problem,
  type Resource,
  stablePath,
  valueAt,
} from "@fairlead/model";
import type { Manifest } from "../documents.ts";
import type { Patcher } from "../modules/module.ts";
import { throwIfAny, userProblems } from "../problems.ts";
import { suggest } from "../project/suggest.ts";
import { containersOf } from "../resources/containers.ts";
import { normalize } from "../resources/normalize.ts";
import { type OnSecret, reportCredentials, reportSecretValues } from "../secrets.ts";
import type { Patch } from "../steps/step-kind.ts";
import { type DocumentPatch, patchDocument, payloadOf } from "./document.ts";
import { envOf, hasPodTemplate, isWorkload, patchWorkload } from "./workload.ts";

export interface PatchedStep {
  name: string;
  place: Place;
  patches?: Patch[];
}

const IDENTITY = [["apiVersion"], ["kind"], ["metadata", "namespace"], ["metadata", "name"]];

/** A value that a patch sets is no longer random, and must not give way to the live one. One that it moves still is. */
function patchedTo(resource: Resource, attributes: JsonObject): Resource {
  const { attributes: before, unstable = [], shapes, generatedLines, ...rest } = resource;
  const moves = unstable.flatMap((from) => {
    const to = locate(attributes, stablePath(before, from));
    return to && equalJson(valueAt(attributes, to), valueAt(before, from)) ? { from, to } : [];
  });
  if (moves.length === 0) return { ...rest, attributes };
  const moved = <Note>(notes: Record<string, Note>): Record<string, Note> =>
    Object.fromEntries(
      moves.flatMap(({ from, to }) => (from.join() in notes ? [[to.join(), notes[from.join()] as Note]] : [])),
    );
  return {
    ...rest,
    attributes,
    unstable: moves.map(({ to }) => to),
    ...(shapes && { shapes: moved(shapes) }),
    ...(generatedLines && { generatedLines: moved(generatedLines) }),
  };
}

function withAttributes(resource: Resource, patched: Json, onSecret: OnSecret): Resource {
  const before = resource.attributes;
  reportSecretValues(patched, onSecret);
  if (!isObject(patched) || IDENTITY.some((path) => valueAt(patched, path) !== valueAt(before, path))) {
    fail("patch-failed", "a patch cannot change the apiVersion, kind, namespace or name.");
  }
  const { attributes, defects } = normalize(patched as Manifest["object"], parseId(resource.id).namespace);
  if (defects[0]) fail(defects[0].code, `the result ${defects[0].message}`);
  return patchedTo(resource, attributes);
}

function isEmpty(value: object | undefined): boolean {
  return Object.keys(value ?? {}).length === 0;
}

function patchWorkloads(resources: Resource[], { patcher, workload }: Patch): Resource[] {
  const { jsonPatcher: _byId, ...fields } = patcher;
  if (Object.values(fields).every(isEmpty)) return resources;
  const chosen = resources.filter(({ id, attributes }) => (workload ? id === workload : isWorkload(attributes)));
  const objects = chosen.map(({ attributes }) => attributes);
  if (objects.length === 0) fail("patch-unmatched", "the step has no workload. Use jsonPatcher for other resources.");
  if (!(isEmpty(fields.podLabels) && isEmpty(fields.podAnnotations)) && !objects.some(hasPodTemplate)) {
    fail("patch-unmatched", "the step has no Pod template. Use jsonPatcher.");
  }
  const names = objects.flatMap(containersOf).flatMap(([container]) => envOf(container).map(({ name }) => name));
  const absent = fields.environments?.find(({ name, remove }) => remove && !names.includes(name));
  if (absent) fail("patch-unmatched", `no container has the variable ${absent.name}, which it removes.`);
  return resources.map((resource) =>
    chosen.includes(resource) ? patchedTo(resource, patchWorkload(resource.attributes, patcher)) : resource,
  );
}

function patchById(resources: Resource[], id: string, patch: DocumentPatch, onSecret: OnSecret): Resource[] {
  const index = resources.findIndex((resource) => identityOf(resource.id) === identityOf(id));
  const resource = resources[index];
  if (!resource) {
    const ids = resources.map((known) => known.id);
    return fail("patch-unmatched", `the step has no such resource. ${suggest(id, ids)}`);
  }
  reportCredentials(payloadOf(patch), onSecret);
  return resources.with(index, withAttributes(resource, patchDocument(resource.attributes, patch), onSecret));
}

/** Each step's patches in turn, on that step's resources. The given resources are left alone. */
export function applyPatches(all: Resource[], steps: PatchedStep[], onSecret: OnSecret): Resource[] {
  const patched = new Map<Resource, Resource | undefined>();
  const errors: Problem[] = [];
  for (const { name, place, patches = [] } of steps) {
    const own = all.filter(({ step, type }) => step === name && type === "Kubernetes");
    let resources = own;
    const attempt = (subject: string, work: () => Resource[]): void => {
      try {
        resources = work();
      } catch (error) {
        const lead = `Step ${name}: ${subject} does not apply`;
        errors.push(...userProblems(error).map(({ code, message }) => problem(code, `${lead}: ${message}`, { place })));
      }
    };
    for (const patch of patches) {
      const { environments = [], jsonPatcher = {} }: Patcher = patch.patcher;
      reportCredentials(environments as JsonObject[] & typeof environments, onSecret);
      attempt(`the patcher of ${patch.origin}`, () => patchWorkloads(resources, patch));
      for (const [id, document] of Object.entries(jsonPatcher)) {
        attempt(`the patch for ${id}, of ${patch.origin},`, () => patchById(resources, id, document, onSecret));
      }
    }
    for (const [index, resource] of own.entries()) patched.set(resource, resources[index]);
  }
  throwIfAny(errors);
  return all.map((resource) => patched.get(resource) ?? resource);
}
