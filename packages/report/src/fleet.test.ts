import { expect, test } from "vitest";
import { formatHtml, formatMarkdown } from "./index.ts";

const CLUSTERS = ["lab", ...Array.from({ length: 11 }, (_, index) => `prod-${index + 1}`)];

function imageChange(service, cluster) {
  const before = `registry.example/${service}:${cluster === "prod-7" && service === "cart" ? "1.3.0" : "1.4.1"}`;
  const after = `registry.example/${service}:1.4.2`;
  return {
    id: `apps/v1:Deployment:${service}:${service}`,
    action: "update",
    restarts: true,
    fields: [{ path: "spec.template.spec.containers[name=main].image", before, after }],
    // The line before the edit differs from cluster to cluster.
    diff: `@@ -20,3 +20,3 @@\n   args: [--cluster=${cluster}]\n-  image: ${before}\n+  image: ${after}\n   name: main`,
  };
}

/** 40 services on 12 clusters, of which the first `changed` get a new image. */
function fleet(changed) {
  const services = ["cart", "search", ...Array.from({ length: 38 }, (_, index) => `service-${index}`)];
  const targets = services.flatMap((project, index) =>
    CLUSTERS.map((target) => ({
      ...{ project, target, errors: [], warnings: [] },
      ...(index < changed
        ? { status: "succeeded", changes: [imageChange(project, target)] }
        : { status: "skipped", reason: "Nothing that it reads has changed.", unaffected: true, changes: [] }),
      summary: index < changed ? [{ kind: "Deployment", added: 0, updated: 1, deleted: 0 }] : [],
    })),
  );
  return { command: "plan", commit: "0123456789", errors: [], targets };
}

const comment = (result) => formatMarkdown(result, { maxBytes: 60_000, rest: "the job summary" });

test("a change to two of 40 services reads in one screen, with its odd one out marked", async () => {
  await expect(comment(fleet(2))).toMatchFileSnapshot("fixtures/fleet.md");
});

test("a change to all of 480 targets has a diff for each service, and loses nothing", () => {
  const text = comment(fleet(40));
  expect([text.match(/same on 12/g).length, text.match(/odd one out/g).length]).toEqual([39, 1]);
  expect(text).not.toContain("Not shown");
  expect(text.length).toBeLessThan(25_000);
});

test("the page names every target, loads nothing, and keeps users' text as text", async () => {
  const result = fleet(40);
  const hostile = '</code></pre><script src="x"></script>\n\n<img src=x>';
  result.targets.push({
    ...result.targets[0],
    target: hostile,
    errors: [{ message: hostile }],
    changes: [{ id: `v1:A:${hostile}`, action: "create", fields: [], diff: `+${hostile}` }],
  });
  const page = await formatHtml(result);
  expect(new Set(page.match(/(?<=<summary><code>)[\w-]+\/[\w-]+(?=<)/g)).size).toBe(480);
  expect(page).toContain("<ins>+&lt;/code&gt;");
  expect(page).not.toMatch(/<(script|img|link|a|iframe)\b|url\(/);
});
