// Settings that save the suite CPU and change no result. Benchmarks and demos share the rig, and run without them.
import { availableParallelism } from "node:os";

const underTest = Boolean(process.env.VITEST);

/** For a run of the CLI or the Action, which is over before collecting garbage or Maglev's code pays off. */
export const shortRunFlags = underTest
  ? ["--min-semi-space-size=32", "--initial-old-space-size=256", "--no-maglev"]
  : [];

/** For a control plane's servers. Go's spare threads spin while they look for work, on cores that tests need. */
export const serverSettings = underTest ? { GOMAXPROCS: String(Math.ceil(availableParallelism() / 2)) } : {};

/** The API server neither queues nor sheds requests. Tests of throttling get their 429s from the proxy. */
export const apiServerFlags = underTest
  ? { "enable-priority-and-fairness": false, "max-requests-inflight": 0, "max-mutating-requests-inflight": 0 }
  : {};

/** For a Go program that ends soon. Not for every test, since Fairlead's own choice for Helm would never be used. */
export const lessCollecting = underTest ? { GOGC: "800", GOMEMLIMIT: "1536MiB" } : {};
