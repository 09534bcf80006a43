import { expect, test } from "vitest";
import { parseArgs } from "./args.ts";

test("values are YAML, dots nest, and later pairs win", () => {
  const pairs = [
    "db.size=1",
    "db.size=2",
    "db.ha=true",
    "list=[a, 1]",
    "url=http://x?a=b",
    "tag='1.10'",
    "empty=",
    "no=null",
  ];
  expect(parseArgs(pairs)).toEqual({
    db: { size: 2, ha: true },
    list: ["a", 1],
    url: "http://x?a=b",
    tag: "1.10",
    empty: "",
    no: null,
  });
});

test.each(["marker", "=marker", "a..b=marker", "a=[marker"])("refuses %j without repeating it", (pair) => {
  expect(() => parseArgs([pair])).toThrow(/^(?!.*marker).+/);
});

test("a key cannot reach the prototype", () => {
  expect(Object.keys(parseArgs(["__proto__.polluted=1"]))).toEqual(["__proto__"]);
  expect({}.polluted).toBeUndefined();
});

test.each(["!marker", "*.marker.example", "*/5 * * * *", "@marker", ">1.2"])("tells how to quote %j", (text) => {
  expect(() => parseArgs([`a=${text}`])).toThrow(/^(?!.*marker).*arg a.*quote it: a='VALUE'/);
  expect(parseArgs([`a='${text}'`])).toEqual({ a: text });
});
