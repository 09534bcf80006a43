import { fail, isObject, stringifyJson } from "@fairlead/model";
import { type Context, Hono } from "hono";
import { act } from "../actions.ts";
import type { DeploymentState, TargetRow } from "../status.ts";
import { type Surveyed, survey, surveyFleet } from "../survey.ts";
import type { Worker } from "../worker.ts";
import { bearerOf, type TokenGate } from "./token.ts";

function conditionsOf({ ready, healthy }: Pick<DeploymentState, "ready" | "healthy">): object[] {
  return Object.entries({ Ready: ready, Healthy: healthy }).flatMap(([type, found]) =>
    found ? { type, ...found } : [],
  );
}

function describeTarget({ deployment, project, target, state }: TargetRow): object {
  const { ready, healthy, approved, seenAt, ...shown } = state;
  const conditions = conditionsOf(state);
  return { name: target, project, kluctlDeploymentName: `${deployment}-${target}`, conditions, ...shown };
}

/** A clone address may hold a password, and args may be credentials, so the entry is not shown whole. */
function describe({ deployment, state, targets }: Surveyed): object {
  const { name, sourceRef, path, target, targetPattern, dependsOn } = deployment;
  const { observedGeneration, lastAttemptedRevision, lastHandledReconcileAt } = state;
  const present = targets.filter((row) => !row.state.vanished);
  const { lastDeployResult, lastPruneResult, lastValidateResult } = (present.length === 1 && present[0]?.state) || {};
  return {
    name,
    sourceRef: { ...sourceRef, url: undefined },
    ...{ path, target, targetPattern, dependsOn },
    suspend: deployment.suspend || state.suspended === true,
    status: {
      conditions: conditionsOf(state),
      ...{ observedGeneration, lastAttemptedRevision, lastHandledReconcileAt },
      ...{ lastDeployResult, lastPruneResult, lastValidateResult },
      targetCount: present.length,
      targets: targets.map(describeTarget),
    },
  };
}

function answer(c: Context, value: unknown): Response {
  return c.body(stringifyJson(value), 200, { "content-type": "application/json" });
}

/** No cookie counts here, so another site cannot have a browser call it. */
export function api(worker: Worker, gate: TokenGate): Hono {
  return new Hono()
    .use(async (c, next) => {
      if (gate.admits(bearerOf(c))) return next();
      return c.json({ error: "Send FAIRLEAD_API_TOKEN as a bearer token." }, 401, { "www-authenticate": "Bearer" });
    })
    .get("/deployments", async (c) => answer(c, (await surveyFleet(worker, { brief: false })).map(describe)))
    .get("/deployments/:name", async (c) => {
      const deployment = worker.config.deployments.find(({ name }) => name === c.req.param("name"));
      return answer(
        c,
        describe(await survey(worker, deployment ?? fail("not-found", "No such deployment."), { brief: false })),
      );
    })
    .post("/deployments/:name/:action", async (c) => {
      const fields = (await c.req.text()) ? await c.req.json().catch(() => undefined) : {};
      if (!isObject(fields)) fail("usage", "The body must be a JSON object, or empty.");
      await act(worker, c.req.param("name"), c.req.param("action"), fields);
      return c.json({}, 202);
    });
}
