import { randomUUID } from "node:crypto";
import { error, info, warning } from "@actions/core";
import type { Outcome } from "@fairlead/github";
import { formatTarget, groupBy, type Problem } from "@fairlead/model";
import { printable } from "@fairlead/report";

/** The runner obeys commands in whatever a step prints, so users' text is printed only in here. */
export async function withoutCommands<Value>(print: () => Promise<Value>): Promise<Value> {
  const word = randomUUID();
  info(`::stop-commands::${word}`);
  try {
    return await print();
  } finally {
    info(`::${word}::`);
  }
}

/** GitHub shows ten of a kind, so a problem that targets share is annotated once. */
export function annotate(outcome: Outcome): void {
  const { result } = outcome;
  for (const [severity, issue] of [
    ["errors", error],
    ["warnings", warning],
  ] as const) {
    const problems: (Problem & { target?: string })[] = [
      ...outcome[severity],
      ...(severity === "errors" ? result.errors : []),
      ...result.targets.flatMap((target) =>
        target[severity].map((each) => ({ ...each, target: formatTarget(target) })),
      ),
    ];
    for (const [message, group] of groupBy(problems, (each) => each.message)) {
      const { file, line, column } = group[0]?.place ?? {};
      const targets = group.flatMap(({ target }) => target ?? []);
      const title = targets.length > 1 ? `Fairlead: ${targets.length} targets` : ["Fairlead", ...targets].join(": ");
      issue(printable(message), { title, file, startLine: line, startColumn: column });
    }
  }
}
