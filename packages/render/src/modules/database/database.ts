import { fail } from "@fairlead/model";
import * as z from "zod";
import { defineModule, type LoadedModule } from "../built-in.ts";
import type { EnvVar, Patcher } from "../module.ts";
import { resourcesSchema, variableName } from "../schemas.ts";
import { inCluster } from "./in-cluster.ts";
import { rds, rdsSchema } from "./rds.ts";

/** What sets one database apart from another. */
export interface Engine {
  /** The scheme of its URLs, and the name of its image. */
  name: string;
  port: number;
  defaultVersion: string;
  /** Keys of the Secret that only the server gets. */
  serverSecrets: string[];
  container(account: Account, secret: (key: string) => object): { env: EnvVar[]; args?: string[]; ready: string[] };
}

export interface Account {
  database: string;
  username: string;
}

const identifierSchema = z
  .string()
  .regex(/^[a-z_][a-z0-9_]{0,31}$/, "must be up to 32 lower-case letters, digits and underscores");

const settingsSchema = z
  .strictObject({
    version: z.string().regex(/^\w[\w.-]*$/, "must be an image tag"),
    size: z.int().min(1),
    database: identifierSchema,
    username: identifierSchema.refine((name) => name !== "root", "must not be root"),
    resources: resourcesSchema,
  })
  .partial();

const configSchema = z.strictObject({
  ...settingsSchema.shape,
  ...rdsSchema.shape,
  type: z.enum(["local", "cloud"]).optional(),
  image: z.string().min(1).optional(),
  storageClass: z.string().min(1).optional(),
});

export type Settings = z.infer<typeof configSchema> & Account & { version: string; size: number };

/** The same variables wherever the database runs, so that the app need not know. */
function connection(key: string, engine: Engine, host: string, secret: string, account: Account): Patcher {
  const name = (part: string): string => variableName(key, part);
  const [user, password, server] = ["USERNAME", "PASSWORD", "HOST"].map((part) => `$(${name(part)})`);
  return {
    environments: [
      { name: name("HOST"), value: host },
      { name: name("PORT"), value: String(engine.port) },
      { name: name("DATABASE"), value: account.database },
      { name: name("USERNAME"), value: account.username },
      { name: name("PASSWORD"), valueFrom: { secretKeyRef: { name: secret, key: "password" } } },
      { name: name("URL"), value: `${engine.name}://${user}:${password}@${server}:${engine.port}/${account.database}` },
    ],
  };
}

export function databaseModule(engine: Engine): LoadedModule {
  return defineModule({
    input: settingsSchema,
    config: configSchema,
    generate(request) {
      const { name, key, namespace, input, config, workload, generateSecret, output } = request;
      const defaults = { version: engine.defaultVersion, size: 10, database: "app", username: "app" };
      const settings: Settings = { ...defaults, ...config, ...input };
      if (config.type === "cloud") {
        // Not the local one's Secret, which must go on holding the password of its volume.
        const secret = `${name}-rds`;
        return {
          ...rds(request, engine, settings, secret),
          patcher: workload && connection(key, engine, output("host"), secret, settings),
        };
      }
      const stray = Object.keys(rdsSchema.shape).find((field) => field in config);
      if (stray && !config.type) fail("invalid-project", `The workspace sets ${stray}, which needs \`type: cloud\`.`);
      return {
        resources: inCluster(name, engine, settings, generateSecret),
        patcher: workload && connection(key, engine, `${name}.${namespace}.svc.cluster.local`, name, settings),
      };
    },
  });
}
