import type * as z from "zod";
import type { Module } from "./module.ts";

/** A module as it is run: its schemas are zod's. */
export type LoadedModule = Module<unknown, unknown, z.ZodType>;

export function defineModule<Input extends z.ZodType, Config extends z.ZodType>(
  module: { input: Input; config: Config } & Pick<Module<z.infer<Input>, z.infer<Config>>, "generate">,
): LoadedModule {
  return module as LoadedModule;
}

export const BUILT_IN_MODULES: Record<string, () => Promise<LoadedModule>> = {
  postgres: async () => (await import("./database/postgres.ts")).postgres,
  mysql: async () => (await import("./database/mysql.ts")).mysql,
  network: async () => (await import("./network/index.ts")).network,
  monitoring: async () => (await import("./monitoring/index.ts")).monitoring,
  cluster: async () => (await import("./cluster/index.ts")).cluster,
  nodepool: async () => (await import("./aws/nodepool.ts")).nodepool,
  linkedServiceAccount: async () => (await import("./aws/linked-service-account.ts")).linkedServiceAccount,
  certificate: async () => (await import("./aws/certificate.ts")).certificate,
};
