import { chmodSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { actions, codes, configMap, scratchProject, toolEnv, uniqueName } from "../rig/index.ts";
import { release } from "./releases.ts";

const LACKS = "helm-lacks";
/** Each option, and what becomes of it in an upgrade by Helm 3 and by Helm 4. */
const OPTIONS = [
  [{ atomic: true }, "--atomic", "--rollback-on-failure"],
  [{ cleanupOnFail: true }, "--cleanup-on-fail"],
  [{ description: "by-git" }, "--description=by-git"],
  [{ disableCRDHooks: true }, LACKS],
  [{ disableOpenapiValidation: true }, "--disable-openapi-validation"],
  [{ disableWebhooks: true }, "--no-hooks"],
  [{ fetch_opts: { home: "app" } }, LACKS],
  [{ forceUpdate: true }, "--force", "--force-replace"],
  [{ helmReleaseSettings: { driver: "memory" } }, LACKS],
  [{ maxHistory: 0 }, "--history-max=0"],
  [{ recreatePods: true }, "--recreate-pods", LACKS],
  [{ renderSubchartNotes: true }, "--render-subchart-notes"],
  [{ timeout: 77 }, "--timeout=77s"],
  [{ waitForJobs: true }, "--wait-for-jobs"],
];

describe.each([
  [4, "current"],
  [3, "oldest"],
])("Helm %i", (major, tools) => {
  const { directory } = scratchProject({
    helm: `#!/bin/sh\necho "$@" >>"$0.log"\nPATH="\${PATH#*:}" exec helm "$@"\n`,
  });
  beforeAll(() => {
    chmodSync(join(directory, "helm"), 0o755);
    vi.stubEnv("PATH", directory + delimiter + toolEnv(tools).PATH);
  });
  afterAll(() => void vi.unstubAllEnvs());
  const upgradeFlags = ({ name }) =>
    readFileSync(join(directory, "helm.log"), "utf8")
      .split("\n")
      .findLast((line) => line.startsWith(`upgrade --namespace=${name} `))
      .split(" ");

  test.concurrent("each option reaches Helm as a flag that it takes, or is said to be lacking", async () => {
    const rows = OPTIONS.map(([option, three, four = three]) => ({ option, flag: major === 3 ? three : four }));
    const passed = rows.filter(({ flag }) => flag !== LACKS);
    const app = release([configMap("a")], Object.assign({ skipAwait: true }, ...passed.map(({ option }) => option)));
    await app.apply();
    await app.patch(configMap("a"), { data: { added: "by hand" } });
    // Under forceUpdate, the whole object is sent.
    expect((await app.apply()).changes).toMatchObject([{ fields: [{ path: "data.added" }] }]);
    expect((await app.live(configMap("a"))).data).toEqual({ key: "value" });
    expect(upgradeFlags(app)).toEqual(expect.arrayContaining(passed.map(({ flag }) => flag)));
    expect((await app.plan()).changes).toEqual([]);
    for (const { option } of rows.filter(({ flag }) => flag === LACKS)) {
      expect(codes(await app.use("helmRelease", option).run("plan"))).toEqual([LACKS]);
    }
  });

  test.concurrent("replace reuses a name, and reuseValues keeps values until resetValues", async () => {
    const app = release([configMap("a", { both: "{{ .Values.one }}/{{ .Values.two }}" })]);
    const use = (options) => app.use("helmRelease", { skipAwait: true, ...options });
    await app.helm("install", "web", "./app", "--create-namespace");
    await app.helm("uninstall", "web", "--keep-history");
    expect(codes(await app.run("plan"))).toEqual(["helm-name-taken"]);
    await use({ replace: true, values: { one: "1" } }).apply();
    await use({ reuseValues: true, values: { two: "2" } }).apply();
    expect((await app.live(configMap("a"))).data.both).toBe("1/2");
    expect((await app.plan()).changes).toEqual([]);
    const reset = await use({ reuseValues: true, resetValues: true, values: { two: "2" } }).plan();
    expect(reset.changes).toMatchObject([{ fields: [{ before: "1/2", after: "/2" }] }]);
  });
});

test.concurrent("createNamespace makes the release's namespace, which outlives it and is closed to previews", async () => {
  const namespace = uniqueName();
  const app = release([configMap("a")], { namespace, skipAwait: true });
  expect((await app.run("plan")).status).toBe("failed");
  const step = { name: "web", helmRelease: { chart: "./app", namespace, skipAwait: true, createNamespace: true } };
  app.configure({ steps: [step], preview: {} });
  expect(actions(await app.apply())).toEqual(
    expect.arrayContaining(["create ConfigMap/a", `create Namespace/${namespace}`]),
  );
  await app.must("destroy");
  expect((await app.cluster.get(`/api/v1/namespaces/${namespace}`)).status.phase).toBe("Active");

  app.template([configMap("a", {}, { metadata: { namespace: `${app.name}-pr-1` } })]);
  const { errors } = await app.run("apply", { preview: { number: 1 } });
  expect(errors[0]).toMatchObject({ code: "outside-preview", message: expect.stringContaining("Helm release") });
});

test.concurrent.each([
  { skipAwait: true, waitForJobs: true },
  { keyring: "app/values.yaml" },
  { chart: "oci://127.0.0.1:1/app", dependencyUpdate: true },
])("%o would do nothing, and is refused", async (options) => {
  expect(codes(await release([configMap("a")], options).run("plan"))).toEqual(["invalid-project"]);
});

test.concurrent("an archive that is none is named as the cause", async () => {
  const app = release([], { chart: "./page.tgz" });
  app.write({ "page.tgz": "<html>Sign in</html>" });
  expect(codes(await app.run("plan"))).toEqual(["chart-invalid"]);
});
