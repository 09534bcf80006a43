import {
  equalJson,
  mentionsReference,
  type PlanInput,
  type Resource,
  stringifyJson,
  type TerraformConfiguration,
} from "@fairlead/model";
import { configurationOf } from "./configuration.ts";
import { Module } from "./module.ts";
import type { TerraformHost } from "./runtime.ts";
import { readStored, type Stored } from "./stored.ts";

/** What a step's plan starts from. Neither needs the other, or the ledger. */
export interface Beginning {
  module: Module;
  stored: Promise<Stored>;
}

type Ahead = { configuration: TerraformConfiguration; module?: Module; stored?: Promise<Stored> };

const started = new WeakMap<TerraformHost, Map<string, Ahead>>();

/** Starts what it can of these steps. Whoever needs the outcome reports a failure. */
export function startAhead(resources: Resource[], host: TerraformHost, readsState: boolean, signal: AbortSignal): void {
  const closed = new AbortController();
  host.onClose(() => closed.abort());
  const steps = new Map<string, Ahead>();
  started.set(host, steps);
  for (const resource of resources) {
    const { step } = resource;
    const configuration = configurationOf(resource);
    const stored = readsState ? readStored(step, host.backend()) : undefined;
    stored?.catch(() => {});

    const isResolved = !mentionsReference(stringifyJson(configuration));
    const module = isResolved ? new Module(step, configuration, host) : undefined;
    module?.initialise(AbortSignal.any([signal, closed.signal])).catch(() => {});
    steps.set(step, { configuration, module, stored });
  }
}

/** What was started ahead is used once at most. */
export function begin(
  step: string,
  configuration: TerraformConfiguration,
  host: TerraformHost,
  backend: PlanInput["backend"],
): Beginning {
  const ahead = started.get(host)?.get(step);
  started.get(host)?.delete(step);
  const module = equalJson(ahead?.configuration, configuration) ? ahead?.module : undefined;
  return {
    module: module ?? new Module(step, configuration, host),
    stored: ahead?.stored ?? readStored(step, backend),
  };
}
