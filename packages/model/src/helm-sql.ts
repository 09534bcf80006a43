import type { HelmLocation, StoredRevision } from "./helm-release.ts";
import { fail } from "./problem.ts";

/** Helm reads the same variable. */
export const HELM_SQL_VARIABLE = "HELM_DRIVER_SQL_CONNECTION_STRING";
const TIMEOUT_MS = 30_000;
/** Helm makes its tables when it first runs. */
const NO_SUCH_TABLE = "42P01";

interface Row {
  key: string;
  version: number;
  status: string;
  createdat: number;
  body: string | null;
  labels: Record<string, string> | null;
}

function databaseUrl(): URL {
  const text = process.env[HELM_SQL_VARIABLE] ?? "";
  if (!/^postgres(?:ql)?:\/\//.test(text) || !URL.canParse(text)) {
    fail("helm-sql", `Helm's sql driver needs a database. Set ${HELM_SQL_VARIABLE} to its postgres:// URL.`);
  }
  const url = new URL(text);
  // So that both clients take the URL alike. Helm's asks for TLS by default.
  if (!url.searchParams.has("sslmode")) url.searchParams.set("sslmode", process.env.PGSSLMODE ?? "require");
  url.searchParams.set("uselibpqcompat", "true");
  return url;
}

/** What must be masked, since Helm may quote it. */
export function helmSqlPassword(): string {
  const { password, searchParams } = databaseUrl();
  // Deno 2.8 fails every later dynamic import once start-up has imported this module.
  return searchParams.get("password") ?? process.getBuiltinModule("node:querystring").unescape(password);
}

async function query<Result extends object>(text: string, values: unknown[]): Promise<Result[]> {
  const url = databaseUrl();
  const { Client } = (await import("pg")).default;
  const client = new Client({
    connectionString: url.href,
    connectionTimeoutMillis: TIMEOUT_MS,
    query_timeout: TIMEOUT_MS,
  });
  // The query reports it, and an unheard error would end the process.
  client.on("error", () => {});
  try {
    await client.connect();
    return (await client.query<Result>(text, values)).rows;
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    if (code === NO_SUCH_TABLE) return [];
    return fail("helm-sql", `Helm's database at ${url.host} failed: ${message || code}. Check ${HELM_SQL_VARIABLE}.`);
  } finally {
    await client.end();
  }
}

/** Each row in the shape of the ConfigMap that Helm's configmap driver would make of it. */
export async function listSqlRevisions(
  { name, namespace }: HelmLocation,
  /** The key of the one whose record is wanted too, or `all`. */
  withBody = "",
): Promise<StoredRevision[]> {
  const rows = await query<Row>(
    `SELECT key, version, status, createdAt, CASE WHEN $3 IN ('all', key) THEN body END AS body,
       (SELECT json_object_agg(label.key, label.value) FROM custom_labels_v1 label
         WHERE releaseKey = revision.key AND releaseNamespace = namespace) AS labels
     FROM releases_v1 revision WHERE owner = 'helm' AND name = $1 AND namespace = $2`,
    [name, namespace, withBody],
  );
  return rows.map(({ key, version, status, createdat, body, labels }) => ({
    apiVersion: "v1",
    kind: "SQL",
    metadata: { name: key, uid: `${key}@${createdat}`, labels: { ...labels, version: String(version), status } },
    data: { release: body },
  }));
}

export async function updateSqlRevision(
  { namespace }: HelmLocation,
  key: string,
  status: string,
  body: string,
): Promise<void> {
  await query(
    "UPDATE releases_v1 SET status = $3, body = $4, modifiedAt = extract(epoch FROM now()) WHERE key = $1 AND namespace = $2",
    [key, namespace, status, body],
  );
}

export async function deleteSqlRevision({ namespace }: HelmLocation, key: string): Promise<void> {
  await query(
    `WITH labels AS (DELETE FROM custom_labels_v1 WHERE releaseKey = $1 AND releaseNamespace = $2)
     DELETE FROM releases_v1 WHERE key = $1 AND namespace = $2`,
    [key, namespace],
  );
}
