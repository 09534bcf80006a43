import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setFlagsFromString } from "node:v8";
import { fail, isOtherProcess } from "@fairlead/model";
import { type ConstructorOptions, fromPglite } from "pg-boss";
import type { Logger } from "pino";

export interface Database {
  /** With no values, the text may hold several statements, which run as one transaction. */
  query<Row>(text: string, values?: unknown[]): Promise<Row[]>;
  /** How the queue reaches it. */
  queueOptions: ConstructorOptions;
  close(): Promise<void>;
}

async function openServer(connectionString: string, log: Logger): Promise<Database> {
  const { default: pg } = await import("pg");
  const pool = new pg.Pool({ connectionString, connectionTimeoutMillis: 5000 });
  pool.on("error", ({ message }) => log.warn({ error: message }, "a database connection was lost"));
  return {
    query: async (text, values) => (await pool.query(text, values)).rows,
    queueOptions: { connectionString },
    close: () => pool.end(),
  };
}

async function openEmbedded(dataDirectory: string): Promise<Database> {
  const [folder, owner] = [join(dataDirectory, "database"), join(dataDirectory, "worker.pid")];
  const complete = join(folder, "fairlead-initialised");
  mkdirSync(dataDirectory, { recursive: true, mode: 0o700 });
  if (existsSync(owner) && isOtherProcess(Number(readFileSync(owner, "utf8")))) {
    fail("data-in-use", `The process in ${owner} uses this database. Set DATABASE_URL to run several workers.`);
  }
  writeFileSync(owner, String(process.pid));
  // The first start was killed half-way, before anything was stored.
  if (!existsSync(complete)) rmSync(folder, { recursive: true, force: true });
  // The folder above may be a volume that others can read.
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  // Optimising PostgreSQL's WebAssembly takes V8 most of a gigabyte, and these queries are too light to gain by it.
  if (!process.versions.bun) setFlagsFromString("--no-wasm-tier-up --no-wasm-dynamic-tiering");
  const { PGlite } = await import("@electric-sql/pglite");
  const pglite = await PGlite.create(folder);
  writeFileSync(complete, "");
  const db = fromPglite(pglite);
  return {
    query: async (text, values) => (await db.executeSql(text, values)).rows,
    queueOptions: { db, backend: "pglite" },
    async close() {
      await pglite.close();
      rmSync(owner, { force: true });
    },
  };
}

export function openDatabase(url: string | undefined, dataDirectory: string, log: Logger): Promise<Database> {
  return url ? openServer(url, log) : openEmbedded(dataDirectory);
}

/** JSON text that `jsonb` accepts, which a NUL or half a surrogate pair is not. */
export function toJsonb(value: unknown): string {
  return JSON.stringify(value).replace(/\\(?:(u0000|ud[89a-f]\w\w)|.)/g, (all, refused) => (refused ? "\ufffd" : all));
}
