import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { fail, goMemorySettings, type TerraformConfiguration, withheldVariables } from "@fairlead/model";
import type { TerraformHost } from "./runtime.ts";

/** While this file exists, the folder may hold the only copy of a state. */
const UNSAVED = "unsaved";

/** Its input ends when this process does, however that ends. */
const JANITOR = `read _; [ -e "$0/${UNSAVED}" ] || rm -rf "$0"`;

/**
 * Runs the program with its output in files, which outlive this process. When its own input ends, it asks the program
 * to stop, which then finishes the calls under way and saves its state.
 */
const SUPERVISOR = `exec 3<&0
"$@" >"$0/out" 2>"$0/err" </dev/null 3<&- &
child=$!
echo $child >"$0/pid"
(read _ <&3; kill -TERM $child) &
watcher=$!
wait $child
code=$?
kill $watcher
rm -f "$0/pid"
exit $code`;

export interface Outcome {
  code: number;
  stdout: string;
  stderr: string;
}

export function readIfPresent(path: string): string | undefined {
  return existsSync(path) ? readFileSync(path, "utf8") : undefined;
}

function findProgram(): string {
  const { FAIRLEAD_TERRAFORM: chosen, PATH = "" } = process.env;
  const candidates = (chosen ? [chosen] : ["tofu", "terraform"]).flatMap((name) =>
    name.includes("/") ? resolve(name) : PATH.split(delimiter).map((folder) => resolve(folder, name)),
  );
  const missing = `${chosen ? `The program ${chosen} was not` : "Neither tofu nor terraform was"} found.`;
  return candidates.find(existsSync) ?? fail("program-missing", `${missing} Install it, or add its folder to PATH.`);
}

/** The program runs in another folder, where these would mean something else. */
function absoluteSettings(): Record<string, string> {
  const names = ["TF_CLI_CONFIG_FILE", "TF_PLUGIN_CACHE_DIR"].filter((name) => process.env[name]);
  return Object.fromEntries(names.map((name) => [name, resolve(process.env[name] as string)]));
}

/** A private copy of one step's configuration, and the program that runs in it. */
export class Workdir {
  readonly program: string = findProgram();
  readonly folder: string = mkdtempSync(join(tmpdir(), "fairlead-terraform-"));
  /** The root module's copy. */
  readonly module: string;
  readonly env: Record<string, string | undefined>;

  constructor({ path, files }: TerraformConfiguration, host: TerraformHost) {
    const janitor = spawn("sh", ["-c", JANITOR, this.folder], { detached: true, stdio: ["pipe", "ignore", "ignore"] });
    janitor.on("error", () => {});
    host.onClose(() => {
      if (!existsSync(this.file(UNSAVED))) rmSync(this.folder, { recursive: true, force: true });
      janitor.stdin.destroy();
    });
    const names = path.split("/").filter((name) => name !== "." && name !== "..");
    const ups = Object.keys(files).reduce((most, name) => Math.max(most, name.split("../").length - 1), 0);
    this.module = join(this.folder, "files", "up/".repeat(Math.max(0, ups - names.length)), ...names);
    for (const [name, file] of Object.entries(files)) {
      const target = join(this.module, name);
      mkdirSync(dirname(target), { recursive: true });
      if (typeof file === "string") writeFileSync(target, file);
      else writeFileSync(target, Buffer.from(file.base64, "base64"), { mode: file.executable ? 0o755 : 0o644 });
    }
    const quiet = { TF_IN_AUTOMATION: "1", TF_INPUT: "0", CHECKPOINT_DISABLE: "1" };
    this.env = {
      ...process.env,
      ...withheldVariables(host.allow),
      ...absoluteSettings(),
      ...quiet,
      TF_DATA_DIR: this.file("data"),
    };
  }

  /** Where the program keeps the state when the module names no backend. */
  get stateFile(): string {
    return join(this.module, "terraform.tfstate");
  }

  file(name: string): string {
    return join(this.folder, name);
  }

  /** An unsaved folder outlives the run, for the next one to find. */
  markUnsaved(unsaved: boolean): void {
    if (unsaved) writeFileSync(this.file(UNSAVED), "");
    else rmSync(this.file(UNSAVED), { force: true });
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
    const [code] = await once(child, "exit").catch(() => fail("program-missing", "A terraform step needs `sh`."));
    signal.removeEventListener("abort", stop);
    stop();
    const [stdout = "", stderr = ""] = ["out", "err"].map((name) => readIfPresent(this.file(name)));
    return { code: code ?? 1, stdout, stderr };
  }
}
