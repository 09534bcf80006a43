import { delimiter, join, resolve } from "node:path";

/** The repository's root. */
export const root = resolve(import.meta.dirname, "../..");

/** Where environment.yml and environment.oldest.yml are installed. */
export const prefixes = {
  current: resolve(process.env.FAIRLEAD_TOOLS || join(root, ".tools/current")),
  oldest: resolve(process.env.FAIRLEAD_OLDEST_TOOLS || join(root, ".tools/oldest")),
};

/** The path of a program from environment.yml. */
export function tool(name: string): string {
  return join(prefixes.current, "bin", name);
}

/** The path of the oldest supported Node (20.19), its npm, or Helm 3. */
export function oldestTool(name: "node" | "npm" | "helm"): string {
  return join(prefixes.oldest, "bin", name);
}

/** Puts the pinned tools first on the PATH, and keeps programs from calling home or asking a cloud who they are. */
export function toolEnv(versions: keyof typeof prefixes = "current"): Record<string, string> {
  const folders = [join(prefixes[versions], "bin"), join(prefixes.current, "bin"), process.env.PATH];
  return {
    PATH: [...new Set(folders)].join(delimiter),
    AWS_EC2_METADATA_DISABLED: "true",
    METADATA_SERVER_DETECTION: "none",
    DENO_NO_UPDATE_CHECK: "1",
    DO_NOT_TRACK: "1",
    npm_config_update_notifier: "false",
  };
}
