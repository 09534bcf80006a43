import * as engine from "@fairlead/engine";
import { fail, isObject, type JsonObject, problemsOf, type ResourceHealth } from "@fairlead/model";
import { loadTracing } from "@fairlead/runtimes";
import type { Session } from "./session.ts";

const OBJECT_FIELDS = ["apiVersion", "kind", "metadata", "spec"];

/** Users write the spec bare, or under `spec` as a manifest has it. */
function specIn(document: JsonObject): JsonObject {
  const wrapped = isObject(document.spec) && Object.keys(document).every((key) => OBJECT_FIELDS.includes(key));
  return wrapped ? (document.spec as JsonObject) : document;
}

/** The `trace` command for one target. */
export async function trace(job: engine.Job, session: Session): Promise<engine.Finding> {
  const { settings, request } = session;
  const { masker, signal } = settings;
  const { target } = job;
  const { object, namespace = target.namespace, desiredSpec, next, ...asked } = request.trace ?? {};
  const locale = engine.localeFor(target, asked.locale);
  if (object === undefined) {
    if (desiredSpec || next || request.trace?.namespace || asked.stateEvaluationExpression)
      fail("usage", "That option is for a live object. Name one, as in `fairlead trace deployment/web`.");
    return engine.storedTrace(job, settings, locale);
  }
  if (settings.revision !== undefined) fail("usage", "--revision is for a stored trace. Leave out the object's name.");
  if (desiredSpec && (next || asked.stateEvaluationExpression))
    fail("usage", "--desired-spec is a dry-run, so there is no cycle to wait for. Leave out the other option.");

  const cluster = session.clusterOf(target);
  const { findObject, followObject, dryRunSpec } = await loadTracing();
  const [live, released] = await Promise.all([
    findObject(cluster, object, namespace, signal),
    engine.learnRelease(job, masker),
  ]);
  if (desiredSpec) {
    const { trace, change } = await dryRunSpec(cluster, live, specIn(desiredSpec), signal);
    released?.secrets.mark(change);
    const { message, plan } = trace.dryRunResult;
    const dryRunResult = {
      ...trace.dryRunResult,
      specDiff: engine.presentChange(change, masker).diff,
      ...(message && { message: masker.text(message) }),
      plan: engine.localised(plan, locale),
    };
    return {
      traces: [{ ...engine.safeTrace(trace, masker), dryRunResult }],
      errors: message ? [{ id: live.id, code: "dry-run-failed", message }] : [],
    };
  }

  let reported: string | undefined;
  const onHealth = (health: ResourceHealth): void => {
    if (health.message !== reported) engine.emitterFor(job, settings)({ type: "health", health });
    reported = health.message;
  };
  const expression =
    asked.stateEvaluationExpression ?? target.options.trace?.stateEvaluationExpression?.celExpression.expression;
  const found = await followObject(cluster, live, { spec: released?.spec, expression, next, masker, signal, onHealth });
  const stopped = signal.aborted ? problemsOf(signal.reason).filter(({ code }) => code === "timeout") : [];
  const blind = found.state === "progressing" && !signal.aborted;
  const cause = found.state === "failed" ? `failed: ${found.message}` : blind && `cannot be followed: ${found.lacks}`;
  return {
    traces: [engine.localised(engine.safeTrace(found, masker), locale)],
    errors: cause ? [{ id: live.id, code: blind ? "refused" : "unhealthy", message: `${live.id} ${cause}.` }] : stopped,
  };
}
