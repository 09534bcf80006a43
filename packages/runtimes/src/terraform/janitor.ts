import { type ChildProcess, spawn } from "node:child_process";
import { createDecipheriv, randomBytes, randomUUID } from "node:crypto";
import {
  accessSync,
  closeSync,
  constants,
  existsSync,
  openSync,
  readFileSync,
  readlinkSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { fail } from "@fairlead/model";

/** While it exists, it holds the process id of a janitor that is to seal what an apply leaves. */
export const JANITOR_PID = "janitor";
export const PROGRAM_PID = "pid";

const FIRST_FREE_DESCRIPTOR = 3;
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

/** Its input ends when this process does, however that ends. The last line of that is a key, or empty. */
const JANITOR = `trap '' HUP INT TERM
while read -r line; do key=$line; done
while read -r pid <"$0/${PROGRAM_PID}" && kill -0 "$pid"; do sleep 0.1; done
[ -z "$key" ] || printf %s "$key" | "$@"
rm -rf "$0" || { sleep 1; rm -rf "$0"; }`;

/** What an apply has made so far: its state, a state that the module's backend refused, and its output. */
export type Remains = Record<"state" | "refused" | "output", string>;

function sealer(paths: Remains, target: string): string {
  return `import { createCipheriv, randomBytes } from "node:crypto";
import { Buffer } from "node:buffer";
import { readFileSync, renameSync, writeFileSync } from "node:fs";
const [paths, target] = ${JSON.stringify([paths, target])};
const texts = Object.entries(paths).map(([name, path]) => [name, readFileSync(path, "utf8")]);
const nonce = randomBytes(${NONCE_BYTES});
const cipher = createCipheriv("aes-256-gcm", Buffer.from(readFileSync(0, "utf8"), "hex"), nonce);
const body = [cipher.update(JSON.stringify(Object.fromEntries(texts))), cipher.final()];
writeFileSync("sealing", Buffer.concat([nonce, cipher.getAuthTag(), ...body]), { mode: 0o600, flush: true });
renameSync("sealing", target);
`;
}

export function sealedFileOf(folder: string): string {
  return `${folder}.sealed`;
}

/** Undefined if the janitor of that folder left nothing, or if the file is damaged. */
export function unseal(folder: string, key: string): Remains | undefined {
  try {
    const sealed = readFileSync(sealedFileOf(folder));
    const cipher = createDecipheriv("aes-256-gcm", Buffer.from(key, "hex"), sealed.subarray(0, NONCE_BYTES));
    cipher.setAuthTag(sealed.subarray(NONCE_BYTES, NONCE_BYTES + TAG_BYTES));
    return JSON.parse(
      Buffer.concat([cipher.update(sealed.subarray(NONCE_BYTES + TAG_BYTES)), cipher.final()]).toString(),
    );
  } catch {
    return undefined;
  }
}

/** In a process namespace that shares its parent's /proc, our ids would name other processes there. */
export function hasOwnProc(): boolean {
  return existsSync("/proc/self/fd") && readlinkSync("/proc/self") === String(process.pid);
}

function memoryFolder(): string | undefined {
  try {
    accessSync("/dev/shm", constants.W_OK);
    return "/dev/shm";
  } catch {
    return undefined;
  }
}

/** The system discards such a file when its last holder ends. */
function openNameless(folder: string): number {
  const path = join(folder, `fairlead-${randomUUID()}`);
  const descriptor = openSync(path, "wx+", 0o600);
  rmSync(path);
  return descriptor;
}

/**
 * A process that outlives this one to remove a working directory. It also holds that directory's secret files, which
 * have no name: the directory has only links to them, so no kill can leave them behind. That needs Linux's /proc.
 */
export class Janitor {
  readonly #folder: string;
  readonly #process: ChildProcess;

  constructor(folder: string, secretFiles: string[]) {
    const hasProc = hasOwnProc();
    const home = memoryFolder() ?? folder;
    const flags = process.versions.deno ? ["run", "--allow-all", "--no-config"] : [];
    this.#folder = folder;
    const descriptors = hasProc ? secretFiles.map(() => openNameless(home)) : [];
    this.#process = spawn("sh", ["-c", JANITOR, folder, process.execPath, ...flags, "seal.mjs"], {
      cwd: folder,
      env: { PATH: process.env.PATH },
      detached: true,
      stdio: ["pipe", "ignore", "ignore", ...descriptors],
    });
    this.#process.on("error", () => {}).stdin?.on("error", () => {});
    for (const descriptor of descriptors) closeSync(descriptor);
    if (!this.#process.pid) fail("program-missing", "A terraform step needs `sh`.");
    for (const [index, path] of secretFiles.entries()) {
      if (hasProc) symlinkSync(`/proc/${this.#process.pid}/fd/${FIRST_FREE_DESCRIPTOR + index}`, path);
      else writeFileSync(path, "", { mode: 0o600 });
    }
  }

  /** From now on, the janitor encrypts these files before it removes them. Returns the key. */
  protect(paths: Remains): string {
    const key = randomBytes(32).toString("hex");
    writeFileSync(join(this.#folder, "seal.mjs"), sealer(paths, sealedFileOf(this.#folder)));
    writeFileSync(join(this.#folder, JANITOR_PID), String(this.#process.pid));
    this.#process.stdin?.write(`${key}\n`);
    return key;
  }

  /** All that the files hold is stored elsewhere. */
  unprotect(): void {
    this.#process.stdin?.write("\n");
    rmSync(join(this.#folder, JANITOR_PID), { force: true });
  }

  /** An `init` that was started ahead may still be at work, and would make the folder again. The janitor waits for it. */
  dismiss(): void {
    const isInUse = [JANITOR_PID, PROGRAM_PID].some((name) => existsSync(join(this.#folder, name)));
    try {
      if (!isInUse) rmSync(this.#folder, { recursive: true, force: true });
    } catch {
      // The program had only just started. The janitor removes the rest.
    }
    this.#process.stdin?.end();
    this.#process.unref();
  }
}
