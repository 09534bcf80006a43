import { RemoteError } from "./remote.ts";

/** These pass, yet AWS sends them with the status 400. */
const PASSING: Record<string, number> = { ThrottlingException: 429, RequestTimeout: 408 };

/** The SDK's failures in our terms. It makes one attempt, so that retries can be fenced and follow one rule. */
export function remoteErrorOf(error: unknown): RemoteError {
  const { name, message, code, $metadata } = error as Error & {
    code?: string;
    $metadata?: { httpStatusCode?: number; clockSkewCorrected?: boolean };
  };
  if (name === "CredentialsProviderError") return new RemoteError(401, message);
  // The SDK has learnt the service's time from the refusal, and signs the next attempt by that.
  const status = $metadata?.clockSkewCorrected ? 408 : (PASSING[name] ?? $metadata?.httpStatusCode);
  return new RemoteError(status, status ? `${name}: ${message}` : (code ?? message));
}
