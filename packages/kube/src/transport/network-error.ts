/** No answer came. `lasting` marks a cause that no retry will mend, such as a bad certificate. */
export class NetworkError extends Error {
  readonly code: string;
  readonly lasting: boolean;

  constructor(code: string, message: string, lasting = false) {
    super(message);
    this.code = code;
    this.lasting = lasting;
  }
}

const TLS_FAILURE = /CERT|SELF_SIGNED|UNABLE_TO_|INVALID_CA|ERR_SSL|ERR_OSSL|ERR_TLS|ERR_BORINGSSL|EPROTO/;

export function toNetworkError(error: unknown): NetworkError {
  if (error instanceof NetworkError) return error;
  const { code = "", message, reason } = error as { code?: string; message: string; reason?: string };
  return new NetworkError(code, reason || message || code, TLS_FAILURE.test(code));
}

export function timedOut(timeoutMs: number): NetworkError {
  return new NetworkError("ETIMEDOUT", `no answer in ${timeoutMs / 1000} s`);
}

export function cutShort(): NetworkError {
  return new NetworkError("ECONNRESET", "the connection closed before the answer ended");
}
