import { posix } from "node:path";
import { dumpYaml, groupBy, type JsonObject } from "@fairlead/model";
import { ENVIRONMENT, type Source } from "./sources.ts";

export interface Contexts {
  names: string[];
  current?: string;
}

const TARGET_NAME = "${{ target.name }}";
const PARENT_OF_ENVIRONMENTS = /^(?:overlays|envs|environments|clusters)$/;

export function slugOf(text: string, fallback: string): string {
  return (
    text
      .toLowerCase()
      .slice(0, 40)
      .match(/[a-z0-9]+/g)
      ?.join("-") ?? fallback
  );
}

/** A path with the part that names an environment, if one does, as an expression. */
function generalised(path: string): { pattern: string; environment?: string } {
  const parts = path.split("/");
  const at = parts.findLastIndex(
    (part, index) =>
      ENVIRONMENT.test(part) || (PARENT_OF_ENVIRONMENTS.test(parts[index - 1] ?? "") && slugOf(part, "") === part),
  );
  return at < 0 ? { pattern: path } : { pattern: parts.with(at, TARGET_NAME).join("/"), environment: parts[at] };
}

function valuesByEnvironment({ valuesFiles = [] }: Source): [string, string][] {
  return valuesFiles.flatMap((file): [string, string][] => {
    const environment = posix.basename(file).replace(/^values.|\.ya?ml$/g, "");
    return ENVIRONMENT.test(environment) ? [[environment, file]] : [];
  });
}

function helmOf(source: Source, chart: string): JsonObject {
  const choices = valuesByEnvironment(source).map(
    ([environment, file]) => `target.name == '${environment}' ? [${JSON.stringify(file)}] : `,
  );
  return choices.length > 0 ? { chart, valuesFiles: `\${{ ${choices.join("")}[] }}` } : { chart };
}

function stepsOf(sources: Source[], environments: string[]): JsonObject[] {
  const names = new Set<string>();
  return [...groupBy(sources, ({ path }) => generalised(path).pattern)].map(([pattern, group]) => {
    const source = group[0] as Source;
    const words = pattern
      .replace(/\.(?:ya?ml|json)$/i, "")
      .split("/")
      .filter((part) => part !== TARGET_NAME && !PARENT_OF_ENVIRONMENTS.test(part));
    const short = slugOf(words.at(-1) ?? "", source.kind);
    let name = names.has(short) ? slugOf(words.slice(-2).join("-"), short) : short;
    for (let count = 2; names.has(name); count++) name = `${short}-${count}`;
    names.add(name);
    const own = group.flatMap(({ path }) => generalised(path).environment ?? []);
    const partial = own.length > 0 && own.length < environments.length;
    return {
      name,
      [source.kind]: source.kind === "helm" ? helmOf(source, pattern) : pattern,
      ...(partial && { when: `target.name in [${own.map((environment) => `'${environment}'`).join(", ")}]` }),
    };
  });
}

function targetsOf(project: string, environments: string[], { names, current }: Contexts): JsonObject {
  if (environments.length <= 1) return { [environments[0] ?? "main"]: {} };
  const staging = environments.filter((environment) => /^(?:stag|preprod)/.test(environment));
  const targets = environments.map((environment) => {
    const named =
      names.find((name) => name === environment) ??
      names.find((name) => `-${slugOf(name, "")}-`.includes(`-${environment}-`));
    const place =
      named || !current
        ? { context: named ?? environment }
        : { context: current, namespace: slugOf(`${environment}-${project}`, environment) };
    return [
      environment,
      { ...place, ...(environment.startsWith("prod") && staging.length > 0 && { dependsOn: [...staging] }) },
    ];
  });
  return Object.fromEntries(targets);
}

/** A target for each environment that the sources tell of, and a step for each source. */
export function projectFile(name: string, sources: Source[], contexts: Contexts): string {
  const named = sources.flatMap((source) =>
    [
      generalised(source.path).environment ?? [],
      valuesByEnvironment(source).map(([environment]) => environment),
    ].flat(),
  );
  const environments = [...new Set(named)].sort();
  return [
    dumpYaml({ name }),
    "# Check where each target deploys. Without `context` and `namespace`, the kubeconfig's current ones are used.",
    dumpYaml({ targets: targetsOf(name, environments, contexts) }),
    dumpYaml({ steps: stepsOf(sources, environments) }),
  ].join("\n");
}
