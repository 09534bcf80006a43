import { fail } from "@fairlead/model";
import { type Context, Hono } from "hono";
import { csrf } from "hono/csrf";
import { secureHeaders } from "hono/secure-headers";
import { act } from "../actions.ts";
import { failureOf } from "../http/failure.ts";
import type { TokenGate } from "../http/token.ts";
import type { TargetRow } from "../status.ts";
import { surveyFleet } from "../survey.ts";
import type { Worker } from "../worker.ts";
import { SCRIPT, STYLE } from "./assets.ts";
import { fleetPage } from "./fleet-page.ts";
import { failurePage } from "./layout.ts";
import { localPath, login } from "./login.ts";
import { releasePage, runPage } from "./release-page.ts";
import { targetPage } from "./target-page.ts";

const RUN = ":run{[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}}";
const TARGET = ":deployment/:project/:target";

const HEADERS = secureHeaders({
  // With none at all, a form would send no Origin either.
  referrerPolicy: "same-origin",
  strictTransportSecurity: false,
  contentSecurityPolicy: {
    defaultSrc: ["'none'"],
    scriptSrc: ["'self'"],
    styleSrc: ["'self'"],
    connectSrc: ["'self'"],
    formAction: ["'self'"],
    frameAncestors: ["'none'"],
    baseUri: ["'none'"],
  },
});

function found<Value>(value: Value | undefined): Value {
  return value ?? fail("not-found", "There is no such page. It may have expired.");
}

function placeOf(c: Context): Omit<TargetRow, "state"> {
  const { deployment = "", project = "", target = "" } = c.req.param();
  return { deployment, project, target };
}

export function dashboard(worker: Worker, gate: TokenGate): Hono {
  const { fleet, history } = worker;
  return new Hono()
    .use(HEADERS, csrf(), (c, next) => {
      c.header("cache-control", "no-store");
      return next();
    })
    .get("/style.css", (c) => c.body(STYLE, 200, { "content-type": "text/css" }))
    .get("/script.js", (c) => c.body(SCRIPT, 200, { "content-type": "text/javascript" }))
    .route("/", login(worker, gate))
    .get("/", async (c) => c.html(fleetPage(await surveyFleet(worker, { brief: true }), await history.recent())))
    .get(`/targets/${TARGET}`, async (c) => {
      const place = placeOf(c);
      const row = found(await fleet.target(place.deployment, place));
      const { awaiting } = row.state;
      const waiting = awaiting && (await history.entry(awaiting.run, row.deployment, row));
      return c.html(targetPage(row, await history.releases(row.deployment, row), waiting));
    })
    .get(`/runs/${RUN}`, async (c) => {
      const run = found(await history.run(c.req.param("run") ?? ""));
      return c.html(runPage(run, await history.ofRun(run.id)));
    })
    .get(`/runs/${RUN}/${TARGET}`, async (c) => {
      const place = placeOf(c);
      const entry = found(await history.entry(c.req.param("run") ?? "", place.deployment, place));
      return c.html(releasePage(entry, await fleet.target(place.deployment, place)));
    })
    .post("/actions/:deployment/:action", async (c) => {
      const fields = await c.req.parseBody();
      await act(worker, c.req.param("deployment"), c.req.param("action"), fields);
      return c.redirect(localPath(fields.next), 303);
    })
    .onError((error, c) => {
      const { status, message } = failureOf(error, worker.log);
      return c.html(failurePage(message), status);
    });
}
