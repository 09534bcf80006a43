import type { CanaryQuery, CanaryStrategy } from "@fairlead/model";

const TIMEOUT_MS = 30_000;

/** `unknown`: there was nothing to judge by, which may mend itself but is never a pass. */
export interface Objection {
  verdict: "failed" | "unknown";
  message: string;
}

interface Server {
  url: string;
  authorization?: string;
}

type Sample = [time: number, value: string];
interface Answer {
  status?: string;
  errorType?: string;
  data?: { resultType: "scalar"; result: Sample } | { resultType: "vector"; result: { value?: Sample }[] };
}

/** The values, or why there are none. Nothing else of the answer is passed on, since any server may have sent it. */
async function valuesOf(
  { url, authorization }: Server,
  query: string,
  signal: AbortSignal,
): Promise<number[] | string> {
  let response: Response;
  try {
    response = await fetch(`${url.replace(/\/$/, "")}/api/v1/query`, {
      method: "POST",
      headers: authorization ? { authorization } : {},
      body: new URLSearchParams({ query }),
      redirect: "manual",
      signal: AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]),
    });
  } catch {
    signal.throwIfAborted();
    return `got no answer from ${url}`;
  }
  const answer = (await response.json().catch(() => undefined)) as Answer | undefined;
  if (response.status === 401 || response.status === 403) {
    const remedy = authorization
      ? "Check its login"
      : "Set FAIRLEAD_PROMETHEUS_URL to that address, and a login beside it";
    return `was refused by ${url} (HTTP ${response.status}). ${remedy}`;
  }
  if (answer?.errorType === "bad_data") return "is not valid PromQL";
  if (answer?.status !== "success") return `got no result from ${url} (HTTP ${response.status})`;
  const { data } = answer;
  if (data?.resultType !== "scalar" && data?.resultType !== "vector") return "gives no scalar or instant vector";
  const samples = data.resultType === "scalar" ? [data.result] : data.result.map(({ value }) => value);
  return samples.map((sample) => Number(sample?.[1].replace("Inf", "Infinity")));
}

async function judge(server: Server, check: CanaryQuery, signal: AbortSignal): Promise<Objection | undefined> {
  const { name, query, min = Number.NEGATIVE_INFINITY, max = Number.POSITIVE_INFINITY } = check;
  const say = (verdict: Objection["verdict"], text: string): Objection => ({
    verdict,
    message: `The query "${name}" ${text}.`,
  });
  const values = await valuesOf(server, query, signal);
  if (typeof values === "string") return say("unknown", values);
  const outlier = values.find((value) => value < min || value > max);
  if (outlier !== undefined)
    return say("failed", `gave ${outlier}, ${outlier < min ? `below its min of ${min}` : `above its max of ${max}`}`);
  // A ratio over no requests is NaN.
  return values.length === 0 || values.some(Number.isNaN) ? say("unknown", "has no data") : undefined;
}

/** The gravest objection, or undefined when every series of every query is within its bounds. */
export async function runQueries(
  { prometheus }: CanaryStrategy,
  authorization: string | undefined,
  signal: AbortSignal,
): Promise<Objection | undefined> {
  const objections = await Promise.all(
    prometheus?.queries.map((check) => judge({ url: prometheus.url, authorization }, check, signal)) ?? [],
  );
  return objections.find((objection) => objection?.verdict === "failed") ?? objections.find(Boolean);
}
