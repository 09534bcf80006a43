/**
 * Lets `work` go on for `graceMs` after `signal` aborts, and then rejects with the signal's reason. The signal that
 * `work` is handed aborts at that moment.
 */
export function withGrace<T>(
  signal: AbortSignal,
  graceMs: number,
  work: (late: AbortSignal) => Promise<T>,
): Promise<T> {
  const late = new AbortController();
  return new Promise((resolve, reject) => {
    let timer: ReturnType<typeof setTimeout> | undefined;
    const countDown = (): void => {
      timer = setTimeout(() => {
        late.abort(signal.reason);
        reject(signal.reason);
      }, graceMs);
    };
    // A signal of its own, since hundreds of targets may wait on one.
    const watched = AbortSignal.any([signal]);
    if (watched.aborted) countDown();
    watched.addEventListener("abort", countDown);
    work(late.signal)
      .then(resolve, reject)
      .finally(() => {
        clearTimeout(timer);
        watched.removeEventListener("abort", countDown);
      });
  });
}
