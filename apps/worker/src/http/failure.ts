import { FairleadError } from "@fairlead/model";
import { HTTPException } from "hono/http-exception";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import type { Logger } from "pino";

const STATUS: Record<string, ContentfulStatusCode> = { "not-found": 404, stale: 409, usage: 400 };

/** What a client is told of an error. The cause of an unexpected one goes to the log alone. */
export function failureOf(error: Error, log: Logger): { status: ContentfulStatusCode; message: string } {
  if (error instanceof HTTPException) return { status: error.status, message: "The request was refused." };
  const status = error instanceof FairleadError && STATUS[error.problems[0]?.code ?? ""];
  if (status) return { status, message: error.message };
  log.error({ error: error.stack }, "a request failed");
  return { status: 500, message: "The worker failed. Its log says why." };
}
