import { fail, findCycle, formatTarget, isObject, type JsonObject, type Target, valueAt } from "@fairlead/model";
import { userProblems } from "../problems.ts";
import type { Dependency } from "../steps/app/schema.ts";
import type { Project } from "./load.ts";
import type { StepConfig } from "./schema.ts";
import { suggest } from "./suggest.ts";

/** An app that another depends on. */
export interface Provider {
  step: string;
  /** As written. */
  app: JsonObject;
  target: Target;
}

/** Those that are well formed. Rendering reports the rest. */
export function dependenciesOf(step: StepConfig): Dependency[] {
  const written = valueAt(step as JsonObject, ["app", "dependencies"]);
  return (Array.isArray(written) ? written : []).filter(
    (one) => isObject(one) && typeof one.name === "string",
  ) as Dependency[];
}

/** A bare name means the project's own app, or else the only one so named in the repository. */
export function findProvider(dependency: Dependency, project: Project, from: Target): Provider {
  const { name, previewTarget } = dependency;
  const targetName = (from.preview && previewTarget) || (dependency.target ?? from.target);
  const apps = (project.repository ?? [project]).flatMap((owner) =>
    (owner.config.steps as JsonObject[]).flatMap(({ name: step, app }) =>
      isObject(app) ? [{ owner, app, step: String(step), fullName: `${owner.name}/${step}` }] : [],
    ),
  );
  const exact = apps.filter(({ fullName }) => fullName === name || fullName === `${project.name}/${name}`);
  const matches = exact.length > 0 ? exact : apps.filter(({ step }) => step === name);
  const [found, other] = matches;
  if (!found) {
    const known = apps.map(({ step, fullName }) => (name.includes("/") ? fullName : step));
    fail(
      "dependency-missing",
      `The dependency "${name}" is no app of a readable project in the repository. ${suggest(name, known)}`,
    );
  }
  if (other) {
    const choices = matches.map(({ fullName }) => fullName).join(", ");
    fail("dependency-ambiguous", `Several projects have an app "${name}". Write one of: ${choices}.`);
  }
  const target = [...(found.owner.name === from.project ? [from] : []), ...found.owner.targets].find(
    (known) => known.target === targetName || (known.group === targetName && known.context === from.context),
  );
  if (!target) {
    const hint = suggest(
      targetName,
      found.owner.targets.map((known) => known.target),
    );
    fail(
      "dependency-missing",
      `The project of "${name}" has no target "${targetName}". Set the dependency's ${from.preview ? "previewTarget" : "target"}. ${hint}`,
    );
  }
  return { step: found.step, app: found.app, target };
}

function providersOf(step: StepConfig, project: Project, target: Target): Provider[] {
  return dependenciesOf(step).flatMap((dependency) => {
    try {
      return dependency.ordered === false ? [] : [findProvider(dependency, project, target)];
    } catch (error) {
      // Rendering reports it, so that it fails only the targets that it is wrong for.
      userProblems(error);
      return [];
    }
  });
}

/** Makes targets wait for the targets of their apps' dependencies, and steps for those within their own target. */
export function orderByDependencies(project: Project, repository: Project[]): void {
  project.repository = repository;
  for (const target of project.targets) {
    for (const step of project.config.steps) {
      for (const provider of providersOf(step, project, target)) {
        const name = formatTarget(provider.target);
        if (name === formatTarget(target)) step.dependsOn = [...new Set(step.dependsOn).add(provider.step)];
        else if (!target.dependsOn.some((ref) => formatTarget(ref) === name)) {
          target.dependsOn = [
            ...target.dependsOn,
            { project: provider.target.project, target: provider.target.target },
          ];
        }
      }
    }
  }
  const waits = new Map(project.config.steps.map(({ name, dependsOn = [] }) => [name, dependsOn]));
  const cycle = findCycle([...waits.keys()], (name) => waits.get(name) ?? []);
  if (cycle) {
    const message = `Apps depend on each other: ${cycle.join(" -> ")}. Set ordered: false on one dependency.`;
    fail("cycle", message, { place: { file: project.source.file } });
  }
}
