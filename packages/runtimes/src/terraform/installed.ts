import { existsSync, mkdirSync, readdirSync, readFileSync, readlinkSync, symlinkSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { digest, type TerraformConfiguration } from "@fairlead/model";
import { readIfPresent, type Workdir } from "./workdir.ts";

const LOCK_FILE = ".terraform.lock.hcl";
/** Host, namespace, type, version and platform. */
const PACKAGE_DEPTH = 5;
const HASHES = /^\s*hashes\s*=\s*\[[^\]]*\]/gm;

function packagesIn(folder: string, depth: number): string[] {
  if (depth === 0) return [""];
  return readdirSync(folder, { withFileTypes: true })
    .filter((entry) => !entry.isFile())
    .flatMap(({ name }) => packagesIn(join(folder, name), depth - 1).map((rest) => join(name, rest)));
}

/**
 * With a plug-in cache or a mirror, all that `init` installs of a provider is a link, yet it reads each one whole to
 * do so. Those links are noted for each lock file. The program checks what they lead to against that file when it plans.
 */
export class InstalledProviders {
  readonly #folder: string;
  readonly #lockFile: string;
  readonly #lock: string | undefined;
  readonly #note: string;

  constructor({ files }: TerraformConfiguration, { program, module, data, env }: Workdir) {
    const lock = files[LOCK_FILE];
    this.#folder = join(data, "providers");
    this.#lockFile = join(module, LOCK_FILE);
    this.#lock = typeof lock === "string" ? lock : undefined;
    const key = digest(JSON.stringify([program, lock, env.TF_CLI_CONFIG_FILE, env.TF_PLUGIN_CACHE_DIR]));
    this.#note = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "fairlead", "providers", key);
  }

  /** `source` is a full address, as a state has it. */
  has(source: string): boolean {
    return source.startsWith("terraform.io/builtin/") || existsSync(join(this.#folder, source));
  }

  /** `init` drops from the lock file the providers that it sees no need for. */
  restoreLockFile(): void {
    if (this.#lock) writeFileSync(this.#lockFile, this.#lock);
  }

  /** For a command that follows one which has just checked the providers. A check reads each of them whole. */
  async withoutChecking<T>(run: () => Promise<T>): Promise<T> {
    const lock = readIfPresent(this.#lockFile);
    if (lock === undefined) return run();
    writeFileSync(this.#lockFile, lock.replace(HASHES, ""));
    try {
      return await run();
    } finally {
      writeFileSync(this.#lockFile, lock);
    }
  }

  /** Whether the links of an earlier run could be made again. */
  relink(): boolean {
    try {
      const links = Object.entries<string>(JSON.parse(readFileSync(this.#note, "utf8")));
      if (!links.every(([, target]) => existsSync(target))) return false;
      for (const [name, target] of links) {
        mkdirSync(dirname(join(this.#folder, name)), { recursive: true });
        symlinkSync(target, join(this.#folder, name));
      }
      return true;
    } catch {
      return false;
    }
  }

  /** Only where the lock file settles everything, so that the note cannot change which version runs. */
  note(): void {
    if (!this.#lock || readIfPresent(this.#lockFile) !== this.#lock) return;
    try {
      const targetOf = (link: string): string => resolve(dirname(link), readlinkSync(link));
      const links = packagesIn(this.#folder, PACKAGE_DEPTH).map((name) => [name, targetOf(join(this.#folder, name))]);
      mkdirSync(dirname(this.#note), { recursive: true });
      writeFileSync(this.#note, JSON.stringify(Object.fromEntries(links)));
    } catch {
      // A provider was unpacked in place, or the home folder is read-only.
    }
  }
}
