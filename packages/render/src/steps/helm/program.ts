import { devNull } from "node:os";
import { fail, ProgramError, type ProgramOptions } from "@fairlead/model";
import type { ProgramContext } from "../step-kind.ts";

const INSTALL_HINT = "Install Helm 3.17 or newer: https://helm.sh/docs/intro/install/ tells how.";

/** Helm reaches no cluster unless `options.env` names a kubeconfig. */
export function runHelm(context: ProgramContext, args: string[], options: ProgramOptions = {}): Promise<string> {
  // These would send Helm to a cluster other than the target's, or make it print values.
  const inherited = Object.keys(process.env).filter((name) => /^HELM_(?:KUBE|NAMESPACE$|DEBUG$)/.test(name));
  const env = {
    ...Object.fromEntries(inherited.map((name) => [name, undefined])),
    KUBECONFIG: devNull,
    ...options.env,
  };
  return context.run("helm", args, { ...options, env, installHint: INSTALL_HINT });
}

export function helmMajorVersion(context: ProgramContext): Promise<number> {
  return context.once(["helm version"], async () => {
    const version = await runHelm(context, ["version", "--template={{.Version}}"]);
    const [major = 0, minor = 0] = version.match(/\d+/g)?.map(Number) ?? [];
    if (major < 3 || (major === 3 && minor < 17)) fail("helm-too-old", `Helm ${version} is too old. ${INSTALL_HINT}`);
    return major;
  });
}

/** Helm's own words for a failure, less its warnings and its advice on flags. Other errors are thrown on. */
export function helmReason(error: unknown): string {
  if (!(error instanceof ProgramError)) throw error;
  const start = Math.max(0, error.stderr.search(/^Error: /m));
  const reason = error.stderr.slice(start).replace(/^Error: |\s*Use --debug flag.*/g, "");
  return reason.trim() || error.message;
}
