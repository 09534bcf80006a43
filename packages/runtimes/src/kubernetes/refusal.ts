import { ApiError, hasStatus } from "@fairlead/kube";
import { type Problem, problem, problemsOf, type Resource } from "@fairlead/model";

const IMMUTABLE =
  /immutable|may not (be )?change|cannot (be )?change|can not be changed|updates to .* are forbidden|self == oldSelf/i;
const SCHEMA_MISMATCH =
  /failed to create typed patch object|strict decoding error|cannot be handled as|cannot unmarshal/;
const BY_POLICY = /admission webhook|ValidatingAdmissionPolicy/;
const MAX_QUOTED_LENGTH = 200;

/** The object itself is wrong, wherever it is sent and whoever sends it. */
export function isMalformed(error: unknown): error is ApiError {
  if (!(error instanceof ApiError) || BY_POLICY.test(error.serverMessage)) return false;
  return error.status === 422 || SCHEMA_MISMATCH.test(error.serverMessage);
}

export function immutableFields({ causes }: ApiError): string[] {
  return [...new Set(causes.filter(({ message }) => IMMUTABLE.test(message)).map(({ field }) => field ?? ""))];
}

export function isForbiddenByRbac(error: unknown): error is ApiError {
  return hasStatus(error, 403) && /cannot \w+ resource/.test(error.serverMessage);
}

/** The server quotes the offending value, which can be a whole Pod template or a Secret's bytes. */
function describe(error: ApiError, resource: Pick<Resource, "id">): string {
  if (error.status !== 422 || error.causes.some(({ field }) => !field) || error.causes.length === 0) {
    return error.serverMessage;
  }
  const secret = resource.id.startsWith("v1:Secret:");
  const shorten = (message: string): string =>
    message.replace(/^(Invalid value): ([[{&].*[\]}]|\w+\.\w+\{.*\}|".*"): (?=[^"]*$)/s, (whole, label, value) =>
      secret || value.length > MAX_QUOTED_LENGTH ? `${label}: ` : whole,
    );
  return error.causes.map(({ field, message }) => `${field}: ${shorten(message)}`).join("; ");
}

/** A failure as the user sees it: on the resource, at its place in their files. */
export function problemsAbout(error: unknown, resource: Pick<Resource, "id" | "place">): Problem[] {
  const { id, place } = resource;
  if (!(error instanceof ApiError)) return problemsOf(error).map((cause) => ({ id, ...cause }));
  const remedy = isMalformed(error) ? " Correct the manifest." : "";
  const message = `The server refused ${id}: ${describe(error, resource).replace(/\.$/, "")}.${remedy}`;
  return [problem(isMalformed(error) ? "invalid" : "refused", message, { id, place })];
}
