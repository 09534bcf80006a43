import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { fail, goMemorySettings, stringifyJson, type TerraformConfiguration } from "@fairlead/model";
import { VARIABLE_FILE } from "./configuration.ts";
import { Janitor, PROGRAM_PID } from "./janitor.ts";
import { type Environment, findProgram, programEnvironment } from "./program.ts";
import type { TerraformHost } from "./runtime.ts";
import { linkSurroundings } from "./surroundings.ts";

/** Every command reads it, and after the module's own, so ephemeral variables reach the apply too. */
export const VARIABLES = "~fairlead.auto.tfvars.json";
export const IMPORTS = "fairlead-imports.tf.json";
/** A step's `config`, in which references are resolved. */
const GENERATED = "fairlead.tf.json";

/**
 * Runs the program with its output in files, which outlive this process. When its own input ends, it asks the program
 * to stop, which then finishes the calls under way and saves its state.
 */
const SUPERVISOR = `exec 3<&0
"$@" >"$0/out" 2>"$0/err" </dev/null 3<&- &
child=$!
echo $child >"$0/${PROGRAM_PID}"
(read _ <&3; kill -TERM $child) &
watcher=$!
wait $child
code=$?
kill $watcher
rm -f "$0/${PROGRAM_PID}"
exit $code`;

export interface Outcome {
  code: number;
  stdout: string;
  stderr: string;
}

export function readIfPresent(path: string): string | undefined {
  return existsSync(path) ? readFileSync(path, "utf8") : undefined;
}

/** The files that the program reads and writes, and that may hold a secret. */
type SecretFile = "state" | "refused" | "backend" | "plan" | "variables" | "imports" | "output" | "errors";

/** A private copy of one step's configuration, and the program that runs in it. */
export class Workdir {
  readonly program: string = findProgram();
  readonly folder: string = mkdtempSync(join(tmpdir(), "fairlead-terraform-"));
  /** The root module's copy. */
  readonly module: string;
  readonly data: string = join(this.folder, "data");
  readonly paths: Record<SecretFile, string>;
  readonly env: Environment;
  readonly janitor: Janitor;

  constructor({ path, files, folders, vars }: TerraformConfiguration, host: TerraformHost) {
    const names = path.split("/").filter((name) => name !== "." && name !== "..");
    const ups = Object.keys(files).reduce((most, name) => Math.max(most, name.split("../").length - 1), 0);
    const top = join(this.folder, "files");
    this.module = join(top, "up/".repeat(Math.max(0, ups - names.length)), ...names);
    const inModule = (name: string): string => join(this.module, name);
    this.paths = {
      state: inModule("terraform.tfstate"),
      refused: inModule("errored.tfstate"),
      backend: join(this.data, "terraform.tfstate"),
      plan: join(this.folder, "plan"),
      variables: inModule(VARIABLES),
      imports: inModule(IMPORTS),
      output: join(this.folder, "out"),
      errors: join(this.folder, "err"),
    };
    const copies = Object.keys(files).map(inModule);
    for (const folder of new Set([this.data, this.module, ...copies.map(dirname)]))
      mkdirSync(folder, { recursive: true });
    const secretCopies = Object.keys(files).filter((name) => name === GENERATED || VARIABLE_FILE.test(name));
    this.janitor = new Janitor(this.folder, [
      ...new Set([...Object.values(this.paths), ...secretCopies.map(inModule)]),
    ]);
    host.onClose(() => this.janitor.dismiss());
    for (const [name, file] of Object.entries(files)) {
      if (typeof file === "string") writeFileSync(inModule(name), file);
      else writeFileSync(inModule(name), Buffer.from(file.base64, "base64"), { mode: file.executable ? 0o755 : 0o644 });
    }
    if (folders) linkSurroundings({ top, module: this.module, original: resolve(host.root, path), folders });
    this.write("variables", stringifyJson(vars));
    this.write("imports", "{}");
    // Terraform takes an empty file for a damaged one.
    this.write("backend", '{"version": 3}');
    this.env = { ...programEnvironment(host.allow), TF_DATA_DIR: this.data };
  }

  read(file: SecretFile): string {
    return this.bytesOf(file).toString();
  }

  /** A missing state must never pass for an empty one. */
  bytesOf(file: SecretFile): Buffer {
    const path = this.paths[file];
    if (!existsSync(path))
      fail("terraform-error", `${this.folder} was removed, or its holder killed, while in use. Run again.`);
    return readFileSync(path);
  }

  write(file: SecretFile, content: string | Buffer): void {
    writeFileSync(this.paths[file], content);
  }

  /** An abort asks the program to stop, and waits until it has. */
  async run(args: string[], signal: AbortSignal): Promise<Outcome> {
    signal.throwIfAborted();
    // In a group of its own, so that a kill of ours leaves it time to save the state.
    const child = spawn("sh", ["-c", SUPERVISOR, this.folder, this.program, ...args], {
      cwd: this.module,
      // An apply runs provisioners, which are the user's own programs.
      env: { ...this.env, ...(args[0] !== "apply" && goMemorySettings()) },
      detached: true,
      stdio: ["pipe", "ignore", "ignore"],
    });
    const stop = (): void => void child.stdin.destroy();
    signal.addEventListener("abort", stop);
    const [code] = await once(child, "exit");
    signal.removeEventListener("abort", stop);
    stop();
    const outcome = { code: code ?? 1, stdout: this.read("output"), stderr: this.read("errors") };
    // It takes memory, and an apply that follows must not take it for its own.
    if (args[0] !== "apply") this.write("output", "");
    return outcome;
  }
}
