import { Masker, phrased } from "@fairlead/model";
import { expect, test } from "vitest";
import { ReleaseTrace } from "./traces.ts";

function traceOf(id: string, length: number, more = {}) {
  const changes = Array.from({ length }, (_, revision) => ({ revision, ...phrased("updated") }));
  return { id, state: "ready", changes, ...more };
}

async function stored(traces, masker = new Masker()) {
  const release = new ReleaseTrace({ runtime: { trace: () => ({ finish: () => traces }) } }, true);
  const blobs = [];
  const lock = { writeBlob: (_name, blob) => blobs.push(blob) };
  await release.store({ revision: 1 }, { target: { options: {} }, lock, masker });
  return { ...blobs[0], warnings: release.warnings.map(({ code }) => code) };
}

test("a long trace keeps its start, its end and its first failure", async () => {
  const long = traceOf("long", 2000);
  for (const index of [900, 901]) long.changes[index].failure = true;
  const [{ changes, omitted }] = (await stored([long])).traces;
  const revisions = changes.map(({ revision }) => revision);
  expect([revisions.length, omitted]).toEqual([501, 1499]);
  expect([revisions[0], ...revisions.slice(249, 252), revisions.at(-1)]).toEqual([0, 249, 900, 1750, 1999]);
});

test("a release with many roots keeps 2,000 of them and 20,000 changes, the failed root first", async () => {
  const roots = Array.from({ length: 2500 }, (_, index) => traceOf(`root-${index}`, 30));
  const { traces, omitted, warnings } = await stored([...roots, traceOf("broken", 30, { state: "failed" })]);
  expect([traces.length, traces[0].id, omitted, warnings]).toEqual([2000, "broken", 501, ["trace-cut"]]);
  expect(traces.flatMap(({ changes }) => changes)).toHaveLength(20_000);
});

test("a text is masked before it is cut", async () => {
  const masker = new Masker();
  masker.add("marker-across-the-cut");
  const message = `${"x".repeat(390)}marker-across-the-cut${"y".repeat(100)}`;
  const { traces } = await stored([traceOf("a", 0, { message, changes: [phrased("failed", message)] })], masker);
  const cut = `${"x".repeat(390)}(secret)y…`;
  expect(traces).toMatchObject([{ message: cut, changes: [{ description: `Failed: ${cut}` }] }]);
});
