import { basename, posix } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { FairleadError, type Problem, problem } from "@fairlead/model";
import { IMPORTS, type Outcome, VARIABLES } from "./workdir.ts";

export interface Diagnostic {
  severity: "error" | "warning";
  summary: string;
  detail?: string;
  address?: string;
  range?: { filename: string; start: { line: number } };
}

/** A line of the program's machine-readable output. */
export interface Message {
  type: string;
  tofu?: string;
  diagnostic?: Diagnostic;
  outputs?: Record<string, { action?: string }>;
  hook?: { resource: { addr: string; resource_type: string }; action: string; id_value?: string };
}

/** The last line may be half written, and a program that crashes prints plain text. */
export function messagesIn(output: string): Message[] {
  return output.split("\n").flatMap((line) => {
    try {
      return line.startsWith("{") ? (JSON.parse(line) as Message) : [];
    } catch {
      return [];
    }
  });
}

export function diagnosticsIn({ stdout }: Outcome, severity: Diagnostic["severity"]): Diagnostic[] {
  return messagesIn(stdout).flatMap(({ diagnostic }) => (diagnostic?.severity === severity ? diagnostic : []));
}

/** Whether a plan's messages reach their summary, and name no change to a resource or an output. */
export function tellsOfNoChanges({ stdout }: Outcome): boolean {
  const messages = messagesIn(stdout);
  const isChange = ({ type, outputs = {} }: Message): boolean =>
    type === "planned_change" || Object.values(outputs).some(({ action }) => action !== "noop");
  return messages.some(({ type }) => type === "change_summary") && !messages.some(isChange);
}

export interface Origin {
  step: string;
  /** The root module's folder in the repository. */
  path: string;
}

/** Without the source snippet and the values that the program adds. */
export function problemOf({ severity, summary, detail, address, range }: Diagnostic, { step, path }: Origin): Problem {
  const inRepository = range && ![VARIABLES, IMPORTS].includes(basename(range.filename));
  const place = inRepository ? { file: posix.join(path, range.filename), line: range.start.line } : undefined;
  const message = `Step ${step}${address ? `, ${address}` : ""}: ${summary}${detail ? `. ${detail}` : ""}`;
  return problem(`terraform-${severity}`, message, { place });
}

export function failureOf(program: string, outcome: Outcome, origin: Origin): FairleadError {
  const problems = diagnosticsIn(outcome, "error").map((diagnostic) => problemOf(diagnostic, origin));
  // Terraform opens with a general remark.
  problems.sort((one, other) => Number(!one.place) - Number(!other.place));
  if (problems.length > 0) return new FairleadError(problems);
  const said = stripVTControlCharacters(outcome.stderr)
    .replace(/^\W*\d+:.*\n/gm, "")
    .trim();
  const how = outcome.code > 128 ? "was killed" : `failed (exit code ${outcome.code})`;
  return new FairleadError(
    problem("terraform-error", `Step ${origin.step}: ${basename(program)} ${how}. ${said}`.trim()),
  );
}
