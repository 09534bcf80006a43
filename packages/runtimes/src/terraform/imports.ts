import { type Problem, problem } from "@fairlead/model";
import type { ShownPlan } from "./changes.ts";
import { diagnosticsIn, problemOf } from "./messages.ts";
import type { Module } from "./module.ts";
import type { State } from "./state.ts";
import type { Creations } from "./stored.ts";
import { IMPORTS } from "./workdir.ts";

/** These stand for nothing but their state or a local file, so making them again leaves nothing behind. */
const STATE_ONLY = /^(?:random|null|time|tls|local)_|^terraform_data$/;

/** Each on a line of its own, by which an error names it. Returns the addresses by line. */
function writeImports({ workdir }: Module, imports: Map<string, string>): (string | undefined)[] {
  const lines = [...imports].map(([to, id]) => JSON.stringify({ to, id: id.replace(/([$%])\{/g, "$1$1{") }));
  workdir.write("imports", `{"import": [\n${lines.join(",\n")}]}`);
  return [undefined, undefined, ...imports.keys()];
}

export interface Recovered {
  shown: ShownPlan;
  warnings: Problem[];
}

/** Plans with these imports, also adopting what a killed apply created but had not yet put into its state. */
export async function planRecovering(
  module: Module,
  {
    state,
    created,
    imports,
    flags,
  }: { state: State; created: Creations; imports: [string, string][]; flags: string[] },
  signal: AbortSignal,
): Promise<Recovered> {
  const held = new Map(state.instances.map((instance) => [instance.address, instance]));
  const warnings: Problem[] = [];
  const adopted = new Map<string, string>();
  const lost = (address: string, how: string): void => {
    const message = `Step ${module.origin.step}: a killed apply ${how}. If that exists, adopt it with importedResources or remove it.`;
    warnings.push(
      problem(
        "terraform-interrupted",
        message.replace("%s", () => address),
      ),
    );
  };
  for (const [address, { type, id, failed }] of Object.entries(created)) {
    const known = held.get(address);
    if (failed || STATE_ONLY.test(type) || (known && (id === undefined || known.id === id))) continue;
    if (id === undefined) lost(address, "was creating %s, and got no answer");
    else if (known || flags.includes("-destroy")) lost(address, `created %s as ${id}, which its state lacks`);
    else adopted.set(address, id);
  }

  for (;;) {
    const byLine = writeImports(module, new Map([...imports, ...adopted]));
    const { outcome, failed, shown = {} } = await module.plan(flags, signal);
    if (!failed) {
      const own = diagnosticsIn(outcome, "warning").map((warning) => problemOf(warning, module.origin));
      return { shown, warnings: [...warnings, ...own] };
    }
    const errors = diagnosticsIn(outcome, "error");
    const blamed = [...adopted].filter(([address]) =>
      errors.some(
        (error) =>
          (error.range?.filename === IMPORTS && byLine[error.range.start.line] === address) ||
          JSON.stringify(error).includes(JSON.stringify(address).slice(1, -1)),
      ),
    );
    // A provider's own refusal of an import names no address.
    const refused =
      blamed.length === 0 && errors.some(({ summary }) => /import/i.test(summary)) ? [...adopted] : blamed;
    if (refused.length === 0) throw module.failure(outcome);
    for (const [address, id] of refused) {
      adopted.delete(address);
      lost(address, `created %s as ${id}, which cannot be imported by that id`);
    }
  }
}
