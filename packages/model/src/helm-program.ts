import { goMemorySettings } from "./go-memory.ts";
import { fail } from "./problem.ts";
import { ProgramError, type ProgramOptions } from "./process.ts";

const INSTALL_HINT = "Install Helm 3.17 or newer: https://helm.sh/docs/intro/install/ tells how.";
const NO_FILE = process.platform === "win32" ? "NUL" : "/dev/null";

/** With these, Helm reaches no cluster unless `options.env` names a kubeconfig. */
export function helmProgramOptions(options: ProgramOptions = {}): ProgramOptions {
  // These would send Helm to another cluster or storage than the target's, or make it print values.
  const inherited = Object.keys(process.env).filter((name) => /^HELM_(?:KUBE|(?:NAMESPACE|DEBUG|DRIVER)$)/.test(name));
  const env = { ...Object.fromEntries(inherited.map((name) => [name, undefined])), KUBECONFIG: NO_FILE };
  return { ...options, env: { ...env, ...goMemorySettings(), ...options.env }, installHint: INSTALL_HINT };
}

/**
 * Under its memory driver, Helm's command line swaps the client that checks and writes objects for an idle one, while
 * `lookup` and Capabilities still ask the cluster.
 */
export const WITHOUT_OBJECT_CHECKS = { HELM_DRIVER: "memory", HELM_MEMORY_DRIVER_DATA: NO_FILE };

export async function readHelmMajor(runHelm: (args: string[]) => Promise<string>): Promise<number> {
  const version = await runHelm(["version", "--template={{.Version}}"]);
  const [major = 0, minor = 0] = version.match(/\d+/g)?.map(Number) ?? [];
  if (major < 3 || (major === 3 && minor < 17)) fail("helm-too-old", `Helm ${version} is too old. ${INSTALL_HINT}`);
  return major;
}

export function helmLacks(major: number, option: string, remedy: string): never {
  return fail("helm-lacks", `The installed Helm ${major} lacks ${option}. ${remedy}`);
}

/** Helm's own words for a failure, less its warnings and its advice on flags. Other errors are thrown on. */
export function helmReason(error: unknown): string {
  if (!(error instanceof ProgramError)) throw error;
  const start = Math.max(0, error.stderr.search(/^Error: /m));
  const reason = error.stderr.slice(start).replace(/^Error: |\s*Use --debug flag.*/g, "");
  return reason.trim() || error.message;
}
