import { FairleadError, problem } from "@fairlead/model";

export interface StatusCause {
  reason?: string;
  field?: string;
  message: string;
}

/** The API's `Status` object. */
export interface Status {
  kind?: string;
  code?: number;
  reason?: string;
  message?: string;
  details?: { kind?: string; name?: string; causes?: Partial<StatusCause>[] };
}

/** A refusal that came from the server, or from a proxy before it. */
export class ApiError extends FairleadError {
  readonly status: number;
  /** Empty when the answer named none, as a proxy's does not. */
  readonly reason: string;
  /** May quote the request's values, so mask it before showing it. */
  readonly serverMessage: string;
  readonly causes: StatusCause[];
  readonly details: { kind?: string; name?: string };
  /** An earlier attempt may have taken effect, so a conflict may be with the caller's own write. */
  afterLostAnswer = false;

  constructor(cluster: string, status: number, { reason = "", message = "no reason given", details }: Status) {
    const unauthorized = status === 401;
    super(
      unauthorized
        ? problem("cluster-unauthorized", `${cluster} did not accept the kubeconfig's credentials (401). Renew them.`)
        : problem("cluster-refused", `${cluster} answered ${`${status} ${reason}`.trim()}: ${message}`),
    );
    this.status = status;
    this.reason = reason;
    this.serverMessage = message;
    this.causes = (details?.causes ?? []).map((cause) => ({ ...cause, message: cause.message ?? "" }));
    this.details = { kind: details?.kind, name: details?.name };
  }
}

export function hasStatus(error: unknown, status: number): error is ApiError {
  return error instanceof ApiError && error.status === status;
}

/** Falls back to `otherwise` where the identity may not read. For look-ups that only refine an answer. */
export function unlessForbidden<T>(otherwise: T): (error: unknown) => T {
  return (error) => {
    if (hasStatus(error, 403)) return otherwise;
    throw error;
  };
}

/** True only when the API server itself says so: a proxy's bare 404 proves nothing. */
export function isNotFound(error: unknown): error is ApiError {
  return hasStatus(error, 404) && error.reason === "NotFound";
}

export function isConflict(error: unknown): error is ApiError {
  return hasStatus(error, 409);
}

/** A list's continue token or a watch's resource version has left the server's history. */
export function isExpired(error: unknown): error is ApiError {
  return hasStatus(error, 410);
}

export function parseStatus(body: string, contentType: string | undefined): Status {
  try {
    const status: Status = JSON.parse(body);
    if (status.kind === "Status") return status;
  } catch {
    // A proxy's own page.
  }
  const text = contentType?.startsWith("text/plain") && body.trim().slice(0, 300);
  return { message: text || "the answer did not come from the Kubernetes API. Check any proxy on the way." };
}
