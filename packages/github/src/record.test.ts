import { brotliCompressSync } from "node:zlib";
import { leavesOf, withValue } from "@fairlead/model";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { approver } from "./approval.ts";
import { decodeRecord, encodeRecord, recordOf } from "./record.ts";
import { reviewAgainst } from "./review.ts";

const change = (name, action, diff = "+a") => ({ id: `v1:ConfigMap:shop:${name}`, action, diff });
const many = (length, action) => Array.from({ length }, (_, index) => change(`m${index}`, action));
const plan = (changes, target = "prod") => ({ project: "shop", target, changes });
const shown = (...targets) => decodeRecord(encodeRecord(recordOf({ targets }, undefined, undefined)));
const review = (record, merged) => reviewAgainst([{ number: 1, records: [record] }], merged);

test("a removal counts as shown only for its own target, and a replacement is no deletion", () => {
  const record = shown(plan([change("a", "delete"), change("b", "replace")]));
  expect(review(record, plan([change("a", "delete"), change("b", "replace")])).errors).toEqual([]);
  expect(review(record, plan([change("a", "delete")], "staging")).errors).toHaveLength(1);
  expect(review(record, plan([change("a", "replace"), change("b", "delete")])).errors).toHaveLength(2);
});

test("a change that was shown and is no longer needed is reported", () => {
  const { warnings } = review(shown(plan([change("a", "update")])), plan([]));
  expect(warnings[0].message).toContain("1 change that the cluster no longer needs");
});

test("an approval outlives a failed plan, and not its label", () => {
  const first = recordOf({ targets: [plan([change("a", "delete")])] }, undefined, undefined);
  const failed = recordOf({ targets: [] }, first, 7);
  const mended = recordOf({ targets: [plan([change("a", "delete"), change("b", "delete")])] }, failed, 7);
  const approves = (label, name) => approver([{ records: [mended], label }])(plan([]), change(name).id);
  expect([approves(7, "a"), approves(7, "b"), approves(undefined, "a"), approves(8, "b")]).toEqual([
    true,
    false,
    false,
    true,
  ]);
});

test("the record of a huge plan keeps its removals, and still tells whether the rest differs", () => {
  const changes = [...many(5000, "create"), ...many(3000, "delete")];
  const record = shown(plan(changes));
  expect(review(record, plan(changes))).toEqual({ errors: [], warnings: [] });
  expect(review(record, plan(changes.slice(1))).warnings).toHaveLength(1);
  expect(encodeRecord(recordOf({ targets: [plan(many(10_000, "delete"))] }))).toBeUndefined();
});

test("480 targets with the same 50 deletions fit", () => {
  const fleet = Array.from({ length: 480 }, (_, index) => plan(many(50, "delete"), `t${index}`));
  expect(review(shown(...fleet), fleet[479]).errors).toEqual([]);
});

test("a damaged record is no record", () => {
  expect([decodeRecord(""), decodeRecord("AAAA"), decodeRecord(undefined)]).toEqual([undefined, undefined, undefined]);
});

test("no edit of a record breaks a merge, or passes a deletion that it did not show", async () => {
  const record = recordOf({ targets: [plan([change("a", "delete"), change("b", "update")])] }, undefined, 7);
  const paths = leavesOf(record, () => true).flatMap(({ path }) => path.map((_, at) => path.slice(0, at + 1)));
  const packed = (edited) => brotliCompressSync(JSON.stringify(edited)).toString("base64");
  const intact = encodeRecord(record);
  const data = fc.oneof(
    fc
      .tuple(fc.constantFrom(...paths), fc.option(fc.jsonValue({ maxDepth: 1 }), { nil: undefined }))
      .map(([path, value]) => packed(withValue(record, path, value))),
    fc
      .tuple(fc.nat(intact.length), fc.nat(3), fc.base64String({ maxLength: 4 }))
      .map(([at, cut, text]) => intact.slice(0, at) + text + intact.slice(at + cut)),
  );
  const check = (text) => {
    const records = [decodeRecord(text) ?? []].flat();
    const merged = plan([change("b", "update"), change("c", "delete")]);
    expect(reviewAgainst([{ number: 1, records }], merged).errors).toHaveLength(1);
    expect(approver([{ records, label: 7 }])(merged, change("c").id)).toBe(false);
  };
  await fc.assert(fc.property(data, check), { seed: 1, numRuns: 500 });
});
