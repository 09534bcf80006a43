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

test.each(["1.10", "2.0", "0123456", "1234e56", "1_2", "[1, { b: 3.20 }]"])(
  "refuses %j, which YAML would change",
  (text) => {
    expect(() => parseArgs([`a=${text}`])).toThrow(/arg a would not stay as it is written.*quote it: a='VALUE'/);
  },
);

test("takes a number that stays as it is written, or that has a tag", () => {
  const args = parseArgs(["a=1.5", "b=-3", "c=yes", "d=!!int 0440", "e=9007199254740993", "f=1.10.0"]);
  expect(args).toEqual({ a: 1.5, b: -3, c: true, d: 288, e: 9007199254740993n, f: "1.10.0" });
});
