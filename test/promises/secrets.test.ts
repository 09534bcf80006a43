import { describe, expect, test } from "vitest";
import {
  actions,
  annotated,
  chart,
  configMap,
  deployment,
  images,
  project,
  scratchRepository,
  secret,
} from "../rig/index.ts";

const base64 = (text: string) => Buffer.from(text).toString("base64");

/** Every marker holds this word. It is sought in clear and at each alignment of base64. */
const MARK = "zqMARKERzq";
const SPELLINGS = [MARK, ...["", "a", "aa"].map((lead) => base64(lead + MARK).slice(4, 12))];
function expectNoMarker(output: unknown) {
  const text = typeof output === "string" ? output : JSON.stringify(output);
  for (const spelling of SPELLINGS) expect(text).not.toContain(spelling);
}

describe.concurrent("secret values", () => {
  test("planted everywhere are in no output of any command", async () => {
    const planted = (round: number, image = "a:1") => {
      const [password, token] = [`${MARK}-pw"<${round}`, `${MARK}token${round}`];
      const pem = `-----BEGIN KEY-----\n${MARK}-line-of-a-key-${round}\n-----END KEY-----\n`;
      return {
        "k8s/all.yaml": [
          secret("login", { password, pem }, { data: { token: base64(token) } }),
          annotated(
            configMap("copies", {
              url: `postgres://app:${encodeURIComponent(password)}@db`,
              json: JSON.stringify({ password }),
              basic: base64(`app:${token}`),
              indented: pem.replaceAll("\n", "\n    "),
              [token]: "as a key",
            }),
            { note: token },
          ),
          deployment("web", { image, env: [{ name: "TOKEN", value: token }], args: [`--password=${password}`] }),
          annotated(secret("hook", { key: `${MARK}-hook-${round}` }), { "fairlead.dev/hook": "pre-apply,pre-delete" }),
        ],
      };
    };
    const repository = scratchRepository();
    const app = project([], { scratch: repository });
    const check = async (code: number, ...args: string[]) => {
      const exit = await app.cli([...args, "--yes"]);
      expectNoMarker(exit.stdout + exit.stderr);
      expect(exit.code, exit.stderr).toBe(code);
      return exit.stdout + exit.stderr;
    };
    repository.commit(planted(1));
    expectNoMarker([await app.must("render"), await app.plan(), await app.apply({ wait: false })]);

    app.write(planted(2, `${images.crashLoop}:${MARK}token2`));
    expect(await check(0, "plan")).toContain("password: (new secret)");
    expectNoMarker(await app.plan({ offlineBase: "HEAD" }));
    expect(await check(1, "apply", "--json")).toContain(`starting ${images.crashLoop}:(secret)`);
    await app.patch(secret("login", {}), { stringData: { token: `${MARK}-by-hand` } });
    for (const command of ["validate", "drift", "releases", "rollback", "destroy"] as const) {
      expectNoMarker(await app.run(command, { wait: false }));
    }
    expectNoMarker(app.events);
  });

  test("rotate as a visible change of their key, and a renamed key goes", async () => {
    const app = project([secret("login", { oldToken: "1", same: "1", turned: "1" })]);
    await app.apply();
    const { changes } = await app.set(secret("login", { newToken: "1", same: "1", turned: "2" })).apply();
    expect(changes[0]?.fields).toEqual([
      { path: "data.newToken", after: "(secret)" },
      { path: "data.turned", before: "(old secret)", after: "(new secret)" },
      { path: "data.oldToken", before: "(secret)" },
    ]);
    expect((await app.live(secret("login", {}))).data).toEqual({ newToken: "MQ==", same: "MQ==", turned: "Mg==" });
  });

  test("do not show through kubectl's last-applied annotation, live or in git", async () => {
    const app = project();
    await app.kubectl(["create", "namespace", app.name]);
    await app.kubectl(["apply", "-f", "-"], secret("login", { a: `${MARK}-1` }));
    const { annotations } = (await app.live(secret("login", {}))).metadata;
    await app.patch(secret("login", {}), { stringData: { a: "changed since" } });
    app.set(annotated(secret("login", { a: `${MARK}-2` }), annotations));
    expectNoMarker([await app.must("render"), await app.apply()]);
  });

  test("are not in the errors that they cause", async () => {
    const app = project([secret("login", { good: MARK, bad: 7345901 })]);
    const { errors } = await app.run("plan");
    expect(errors[0]?.message).toMatch(/bad(?!.*7345901)/);
    app.set(
      secret("login", { a: `${MARK} x` }),
      secret("pull", { ".dockerconfigjson": `{${MARK}` }, { type: "kubernetes.io/dockerconfigjson" }),
      configMap("labelled", {}, { metadata: { name: "labelled", labels: { a: `${MARK} x` } } }),
    );
    const refused = await app.run("apply");
    expect(refused.errors).toHaveLength(2);
    const helm = { chart: "./chart", values: { password: `${MARK}-helm` } };
    app
      .configure({ steps: [{ name: "all", helm }] })
      .write(chart("chart", '{{ fail (printf "bad %s" .Values.password) }}'));
    const failed = await app.run("plan");
    expect(failed.errors[0]?.message).toContain("bad");
    expectNoMarker([errors, refused, failed]);
  });

  test("stay masked in old copies after their Secret was deleted by hand", async () => {
    const app = project([secret("login", { a: `${MARK}-1` }), configMap("copy", { a: `${MARK}-1` })]);
    await app.apply();
    await app.cluster.api("DELETE", app.pathOf(secret("login", {})));
    expectNoMarker(await app.set(configMap("copy", { a: "none" })).plan());
    expectNoMarker(await app.set(secret("login", { a: "other" }), configMap("copy", { a: "none" })).plan());
  });

  test("that came from an arg stay masked once it changes, and in commands that render nothing", async () => {
    const steps = [{ name: "all", helm: { chart: "./chart", values: { url: "db://app:${{ args.password }}@db" } } }];
    const app = project([], {
      config: { steps },
      files: chart("chart", [configMap("copy", { url: "{{ .Values.url }}" })]),
    });
    await app.apply({ args: { password: `${MARK}-1` } });
    const rotated = await app.apply({ args: { password: `${MARK}-2` } });
    expect(rotated.changes).toMatchObject([{ fields: [{ after: "db://app:(new secret)@db" }] }]);
    expectNoMarker(rotated);
    await app.patch(configMap("copy"), { data: { url: "x" } });
    for (const command of ["drift", "rollback", "destroy"] as const) expectNoMarker(await app.must(command));
  });
});

describe.concurrent("a chart's generated password", () => {
  const config = { steps: [{ name: "all", helm: { chart: "./chart" } }] };
  const template = (value: string, v: string) =>
    `{ apiVersion: v1, kind: Secret, metadata: { name: login }, data: { v: ${base64(v)}, password: {{ ${value} }} } }`;
  const random = "randAlphaNum 16 | b64enc";

  test("is kept in a file whose other lines are edited", async () => {
    const files = (port: number) => {
      const text = `port = ${port}\\npassword = %s\\n`;
      const made = `printf "${text}" (randAlphaNum 16)`;
      const fields = `data: { a: {{ ${made} | b64enc }} }, stringData: { b: {{ ${made} | quote }} }`;
      return chart("chart", `---\n{ apiVersion: v1, kind: Secret, metadata: { name: login }, ${fields} }`);
    };
    const app = project([], { config, files: files(80) });
    const texts = async () => Object.values<string>((await app.live(secret("login", {}))).data).map(atob);
    await app.apply();
    const before = await texts();
    app.write(files(81));
    expect(actions(await app.apply())).toEqual(["update Secret/login"]);
    expect(await texts()).toEqual(before.map((text) => text.replace("port = 80", "port = 81")));
    expect((await app.plan({ full: true })).changes).toEqual([]);
  });

  test.for([
    [
      "is reused through lookup",
      `dig "data" "password" (${random}) (lookup "v1" "Secret" .Release.Namespace "login")`,
      [],
    ],
    ["is flagged and kept without lookup", random, ["unstable-render"]],
  ] as const)("%s", async ([, value, warnings]) => {
    const app = project([], { config, files: chart("chart", `---\n${template(value, "1")}`) });
    await app.apply();
    const { password } = (await app.live(secret("login", {}))).data;
    const again = await app.plan();
    expect([again.changes, again.warnings.map(({ code }) => code)]).toEqual([[], warnings]);
    app.write(chart("chart", `---\n${template(value, "2")}`));
    expect(actions(await app.apply())).toEqual(["update Secret/login"]);
    expect((await app.live(secret("login", {}))).data).toEqual({ password, v: base64("2") });
  });
});
