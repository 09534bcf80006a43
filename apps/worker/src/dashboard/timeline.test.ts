import { phrased, type Trace } from "@fairlead/model";
import { expect, test } from "vitest";
import { timelineCard } from "./timeline.ts";

test("the dashboard puts a trace's first failure on top, and keeps an Event's text as text", async () => {
  const objectReference = { apiVersion: "v1", kind: "Pod", name: "web-1" };
  const trace: Trace = {
    id: "apps/v1:Deployment:shop:web",
    state: "failed",
    initialObjectTree: null,
    objectTree: null,
    summary: { objectSummaries: [] },
    changes: [
      { objectReference, changeType: "Creation", revision: 1, ...phrased("created") },
      { objectReference, changeType: "Event", revision: 2, failure: true, ...phrased("warning", "BackOff", "<b>") },
    ],
  };
  expect(String(await timelineCard([trace]))).toMatch(
    /First failure: Pod\/web-1: Warning BackOff: &lt;b&gt;.*Created/s,
  );
});
