import { posix, resolve } from "node:path";
import { getInput, getMultilineInput } from "@actions/core";
import { parseArgs, parseImages } from "@fairlead/core";
import type { Job } from "@fairlead/github";
import { COMMANDS, type Command, fail, parseDuration } from "@fairlead/model";

function optional<Value>(name: string, parse: (text: string) => Value): Value | undefined {
  const text = getInput(name);
  return text ? parse(text) : undefined;
}

function flag(name: string): boolean | undefined {
  return optional(name, (text) =>
    /^(true|false)$/i.test(text) ? /^true$/i.test(text) : fail("bad-input", `The input ${name} must be true or false.`),
  );
}

function parseCommand(text: string): Command {
  return (
    COMMANDS.find((name) => name === text) ??
    fail("bad-input", `The input command must be one of ${COMMANDS.join(", ")}.`)
  );
}

function parseRevision(text: string): number {
  return /^[1-9]\d*$/.test(text) ? Number(text) : fail("bad-input", "The input revision must be a release's number.");
}

export function readKubeconfig(): string | undefined {
  // Trimming would unindent only its first line.
  return optional("kubeconfig", () => getInput("kubeconfig", { trimWhitespace: false }));
}

export function workspace(): string {
  return process.env.GITHUB_WORKSPACE ?? process.cwd();
}

/** The step's inputs. `run` names the workflow and the job that the step is in. */
export function readJob(run: { identity: string[]; url: string }): Job {
  const path = getInput("path");
  const command = optional("command", parseCommand);
  const revision = optional("revision", parseRevision);
  if (revision && command !== "rollback") fail("bad-input", "The input revision needs `command: rollback`.");
  const lines = (name: string): string[] => getMultilineInput(name).filter(Boolean);
  return {
    command,
    environment: getInput("environment") || undefined,
    identity: [...run.identity, posix.join(path, "./")],
    url: run.url,
    request: {
      directory: resolve(workspace(), path),
      target: getInput("target") || undefined,
      kubeconfig: readKubeconfig(),
      args: parseArgs(lines("args")),
      images: parseImages(lines("images")),
      revision,
      wait: flag("wait"),
      timeoutMs: optional("timeout", parseDuration),
      lockTtlMs: optional("lock-ttl", parseDuration),
      allowDelete: flag("allow-delete"),
      full: flag("full"),
    },
  };
}
