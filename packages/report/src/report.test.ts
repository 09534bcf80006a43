import * as fc from "fast-check";
import MarkdownIt from "markdown-it";
import { describe, expect, test } from "vitest";
import { formatEvent, formatMarkdown, formatProblems, formatTerminal } from "./index.ts";

const change = (id, action, more = {}) => ({ id, action, step: "base", fields: [], diff: "", ...more });
const target = (name, more = {}) => ({
  ...{
    project: "shop",
    target: name,
    path: ".",
    status: "succeeded",
    changes: [],
    summary: [],
    errors: [],
    warnings: [],
  },
  ...more,
});
const result = (command, targets, errors = []) => ({ command, commit: "0123456789abcdef", errors, targets });
const comment = (of, maxBytes = 65_000) => formatMarkdown(of, { maxBytes, rest: "the job summary" });
const range = (length, make) => Array.from({ length }, (_, index) => make(index));
const lines = (count) => `@@ -0,0 +1,${count} @@\n${range(count, (index) => `+key${index}: value`).join("\n")}`;

const image = change("apps/v1:Deployment:shop:web", "update", {
  diff: "@@ -9,2 +9,2 @@\n name: web\n-image: web:1\n+image: web:2",
});
const summary = [{ kind: "Deployment", added: 0, updated: 1, deleted: 0 }];
const plan = result("plan", [
  target("staging", { changes: [image], summary }),
  target("prod-eu", { changes: [image], summary, hold: { revision: 8, restores: 6, since: "2026-05-01T10:00:00Z" } }),
  target("prod-us", {
    changes: [
      image,
      change("v1:ConfigMap:shop:flags", "update", {
        drift: true,
        fields: [{ path: "data.mode", before: "debug", after: "quiet", drift: { manager: "kubectl-edit" } }],
        diff: "@@ -2 +2 @@\n-mode: debug\n+mode: quiet",
      }),
      change("v1:Service:new:api", "create", { unchecked: "its namespace is not there yet", diff: lines(1) }),
      change("v1:PersistentVolumeClaim:shop:data", "orphan", { needsApproval: true, reason: "it holds data" }),
      change("v1:Service:shop:old", "delete", { diff: "@@ -1 +0,0 @@\n-kind: Service" }),
      change("batch/v1:Job:shop:seed", "replace", { blocked: "Pass `--allow-delete` to approve it.", diff: lines(1) }),
    ],
    summary: [...summary, { kind: "Service", added: 1, updated: 0, deleted: 1 }],
  }),
  target("prod-ap", {
    status: "failed",
    errors: [{ code: "x", message: "k8s/web.yaml:3: the cluster is unreachable." }],
  }),
]);
const failedApply = result("apply", [
  target("staging", { revision: 4, changes: [image], summary }),
  target("prod-eu", {
    status: "failed",
    revision: 9,
    changes: [image],
    notApplied: [change("v1:Service:shop:old", "delete")],
    errors: [{ code: "x", message: "web is not ready:\nBack-off pulling image" }],
  }),
  target("prod-us", { status: "skipped", reason: "It depends on shop/prod-eu, which failed." }),
]);
const releases = result("releases", [
  target("staging", {
    releases: [
      {
        revision: 1,
        operation: "apply",
        phase: "failed",
        interrupted: true,
        commit: "abcdef012",
        createTime: "2026-05-01T10:00:00Z",
      },
      { revision: 3, operation: "rollback", restores: 2, phase: "succeeded", createTime: "2026-05-02T10:00:00Z" },
    ],
  }),
]);
const validate = result("validate", [
  target("staging", {
    status: "failed",
    health: [{ id: image.id, state: "progressing", message: "1 of 2 Pods ready" }],
  }),
]);

test.each(Object.entries({ plan, "failed-apply": failedApply, releases, validate }))(
  "%s reads well",
  async (name, of) => {
    await expect(comment(of)).toMatchFileSnapshot(`fixtures/${name}.md`);
    await expect(formatTerminal(of, { color: false }) + formatProblems(of, { color: false })).toMatchFileSnapshot(
      `fixtures/${name}.txt`,
    );
  },
);

test("render prints only YAML, and nothing if a target failed", () => {
  const rendered = target("a", {
    resources: [{ attributes: { kind: "A", on: "yes" } }, { attributes: { kind: "B" } }],
  });
  expect(formatTerminal(result("render", [rendered]), { color: true })).toBe(
    '---\nkind: A\n"on": "yes"\n---\nkind: B\n',
  );
  expect(formatTerminal(result("render", [rendered, target("b", { status: "failed" })]), { color: true })).toBe("");
});

test("a terminal's diff is coloured on request", () => {
  expect(formatTerminal(plan, { color: true })).toContain("\u001b[31m-image: web:1\u001b[39m");
});

test.each([
  ["failed", [target("a"), target("b", { status: "failed" })], []],
  ["skipped", [target("a", { status: "skipped" }), target("b", { status: "skipped" })], []],
  ["unfinished", [target("a", { unfinished: 3 })], []],
  ["broken", [], [{ code: "x", message: "No." }]],
])("the headline of a %s plan does not say that nothing changes", (_, targets, errors) => {
  expect(comment(result("plan", targets, errors)).split("\n")[0]).not.toContain("no changes");
});

describe("a report that does not fit", () => {
  test("drops a huge diff, keeps small ones, and leads with the deletion", () => {
    const huge = change("apiextensions.k8s.io/v1:CustomResourceDefinition:a.b", "update", { diff: lines(20_000) });
    const claim = change("v1:PersistentVolumeClaim:shop:zz", "delete", { diff: "-a" });
    const text = comment(result("plan", [target("a", { changes: [huge, image, claim] })]));
    expect(text).toContain(`- update \`${huge.id}\``);
    expect(text).toContain("+image: web:2");
    expect(text.indexOf(claim.id)).toBeLessThan(text.indexOf(image.id));
  });

  test("names each of 3,000 changes", () => {
    const changes = range(3000, (index) =>
      change(`v1:ConfigMap:shop:service-${index}`, index % 3 ? "create" : "delete", { diff: lines(30) }),
    );
    const text = comment(result("plan", [target("a", { changes })]));
    expect(new Set(text.match(/service-\d+/g)).size).toBe(3000);
    expect(text).not.toContain("Not shown");
  });

  test("counts the names that it has no room for, and keeps the deletion", () => {
    const changes = range(20_000, (index) => change(`v1:ConfigMap:shop:service-${index}`, "create", { diff: "+a" }));
    const text = comment(
      result("plan", [target("a", { changes: [...changes, change("v1:Secret:shop:last", "delete")] })]),
    );
    const cut = Number(/Not shown: ([\d,]+) changes/.exec(text)[1].replace(",", ""));
    expect(new Set(text.match(/service-\d+/g)).size + cut).toBe(20_000);
    expect(text).toMatch(/risks\n\n.*last/);
  });
});

test("a diff that 480 targets share appears once, in whatever namespaces", () => {
  const own = (index) => ({ ...image, id: `apps/v1:Deployment:tenant-${index}:web` });
  for (const make of [() => image, own]) {
    const text = comment(
      result(
        "plan",
        range(480, (index) => target(`t${index}`, { changes: [make(index)], summary })),
      ),
    );
    expect(text.match(/\+image: web:2/g)).toHaveLength(1);
    expect(text).toContain(make(479).id.split(":")[2]);
    expect(text).toContain("on all 480 targets · same on 480");
  }
});

describe("hostile text", () => {
  const pieces = [
    "`",
    "```",
    "~~~",
    "`".repeat(300),
    "\n",
    "\r",
    "\n\n",
    " ",
    "|",
    "\\",
    "</details>",
    "</summary>",
    "</code>",
  ]
    .concat(
      "<img src=x>",
      "<!--",
      "-->",
      "@octocat",
      "#1",
      "GH-1",
      "[a](b)",
      "www.example.com",
      "# ",
      "> ",
      "**",
      "$",
      "&lt;",
    )
    .concat("\u001b[2J", "\u009b", "\u202e", "\0", "😀", "é".repeat(900), "word");
  const text = fc.array(fc.constantFrom(...pieces), { minLength: 1, maxLength: 8 }).map((some) => some.join(""));
  const maybe = fc.option(text, { nil: undefined });
  const changes = fc.array(
    fc.record({
      id: fc.tuple(text, text).map(([kind, name]) => `v1:${kind}:ns:${name}`),
      action: fc.constantFrom("create", "update", "replace", "delete", "orphan", "hook"),
      ...{ diff: text, blocked: maybe, reason: maybe, unchecked: maybe, adoptedFrom: maybe },
      grants: fc.array(text, { maxLength: 1 }),
      restarts: fc.boolean(),
      succeeds: fc.option(fc.record({ id: text, diff: text }), { nil: undefined }),
      fields: fc.array(
        fc.record({
          path: fc.oneof(text, fc.constant("spec.containers[name=a].image")),
          ...{ before: text, after: text, drift: fc.record({ manager: text }) },
        }),
        { maxLength: 1 },
      ),
    }),
    { maxLength: 8 },
  );
  const problems = fc.array(fc.record({ message: text }), { maxLength: 3 });
  const one = fc.record({
    ...{ target: text, changes, errors: problems, warnings: problems, reason: maybe },
    summary: fc.array(fc.record({ kind: text, added: fc.nat(9), updated: fc.nat(9), deleted: fc.nat(9) }), {
      maxLength: 2,
    }),
    health: fc.array(fc.record({ id: text, state: fc.constant("failed"), message: text }), { maxLength: 2 }),
  });
  const results = fc.array(one, { maxLength: 4 }).map((targets) =>
    result(
      "plan",
      targets.map((each) => target("", each)),
    ),
  );
  const markdown = new MarkdownIt({ html: true, linkify: true });

  test("stays inside code, and the report inside its limit", async () => {
    const holds = (of, maxBytes) => {
      const report = formatMarkdown(of, { maxBytes, rest: "the job summary", footer: "The end" });
      expect(Buffer.byteLength(report)).toBeLessThanOrEqual(maxBytes);
      const outside = markdown.render(report).replace(/<code[^>]*>[^<]*<\/code>/g, "");
      expect(outside).not.toMatch(/<(img|a|!--|h1|em|blockquote|\/?code)|&lt;|[@#`$|\\]|GH-1/);
      expect(outside.split("<details>").length).toBe(outside.split("</details>").length);
      expect(outside).toMatch(/The end<\/p>\n$/);
    };
    await fc.assert(fc.property(results, fc.constantFrom(3000, 8000, 20_000, 65_000), holds), {
      seed: 1,
      numRuns: 300,
    });
  });

  test("puts no control character on a terminal", async () => {
    const holds = (of, message) => {
      const event = formatEvent({ type: "lock-wait", project: "a", target: message, holder: message });
      expect(event).not.toContain("\n");
      expect(formatTerminal(of, { color: false }) + formatProblems(of, { color: false }) + event).not.toMatch(
        /[^\P{Cc}\n]|\u202e/u,
      );
    };
    await fc.assert(fc.property(results, text, holds), { seed: 1, numRuns: 100 });
  });
});
