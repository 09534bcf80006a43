import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import {
  actions,
  annotated,
  chart,
  codes,
  configMap,
  deployment,
  images,
  job,
  scratchRepository,
  secret,
  toolEnv,
} from "../rig/index.ts";
import { expectHidden } from "../secrets/hidden.ts";
import { release } from "./releases.ts";

const FIELDS = {
  password: "$password",
  url: 'printf "db://app:%s@%s" $password .Values.host',
  file: 'printf "port = 1\\nkey = %s\\ndsn = %s@%s\\n" (randAlphaNum 12 | b64enc) $password .Values.host',
  label:
    'printf "%s.%s" (randAlpha 5 | lower) (.Values.host | trunc 9 | substr 0 8 | abbrev 7 | abbrevboth 0 7) | trunc 63',
  other: "randAlphaNum (int .Values.length)",
  login: 'htpasswd "admin" .Values.login',
  authority: "$ca.Cert",
  certificate: "(genSignedCert .Values.domain nil (list .Values.domain) 30 $ca).Cert",
};
const VALUES = { host: "one", length: 20, login: "first", domain: "a.example" };

function templateOf(fields, prelude = "") {
  const lines = Object.entries(fields).map(([name, value]) => `  ${name}: {{ ${value} | quote }}`);
  return `{{- $password := randAlphaNum 16 }}\n${prelude}\napiVersion: v1\nkind: Secret\nmetadata: { name: made }\nstringData:\n${lines.join("\n")}\n`;
}

function generating(kind, template) {
  const app = release([]);
  app.template(template);
  const read = async () =>
    Object.fromEntries(Object.entries((await app.live(secret("made"))).data).map(([name, text]) => [name, atob(text)]));
  let last = {};
  /** Applies these values, and gives the Secret with the names of what changed in it. */
  const edit = async (values) => {
    await app.use(kind, { values }).apply({ wait: false });
    const [before, now] = [last, await read()];
    last = now;
    return { ...now, changed: Object.keys(now).filter((name) => now[name] !== before[name]) };
  };
  return Object.assign(app, { edit });
}

describe.each([
  [4, "current", "helmRelease"],
  [3, "oldest", "helm"],
])("Helm %i", (_, tools, kind) => {
  beforeAll(() => void vi.stubEnv("PATH", toolEnv(tools).PATH));
  afterAll(() => void vi.unstubAllEnvs());

  test("an edit beside a generated value keeps it, and an edit to what it is made from renews it alone", async () => {
    const app = generating(kind, templateOf(FIELDS, '{{- $ca := genCA "authority" 30 }}'));
    const { password } = await app.edit(VALUES);
    expect(await app.edit({ ...VALUES, host: "two" })).toMatchObject({
      changed: ["file", "label", "url"],
      label: expect.stringMatching(/^[a-z]{5}\.two$/),
      url: `db://app:${password}@two`,
      file: expect.stringContaining(`dsn = ${password}@two`),
    });
    // The new certificate needs the authority that signed it.
    const renewed = await app.edit({ host: "two", length: 16, login: "second", domain: "b.example" });
    expect(renewed.changed).toEqual(["authority", "certificate", "login", "other"]);
    expect((await app.plan({ full: true })).changes).toEqual([]);
  });

  test("a chart that lists a map with `keys` or `values` settles, in a packaged subchart and through tpl too", async () => {
    const listing = `{{- define "both" }}{{ keys .flags (dict "a" 1) | join "," }}{{ end -}}
apiVersion: v1
kind: ConfigMap
metadata: { name: a }
data:
  keys: {{ include "both" .Values }}
  values: "{{ range $at, $flag := .Values.flags | values }}{{ $at }}={{ $flag }} {{ end }}"
  nested: "{{ values (first (values (dict "a" (dict "c" 2 "b" 1000000)))) }} {{ .Values.none | values | toJson }}"
  run: {{ tpl .Values.text . }}
  copied: {{ .Values.text | quote }}
  files: "{{ len (.Files.Glob "*.txt") }}"
`;
    const app = release([]);
    app.write({ ...chart("sub", listing), "sub/empty.txt": "", "app/.helmignore": "*.txt\n" });
    await app.helm("package", "sub", "--destination=app/charts");
    const names = [..."bcdefghijklmnopqrstuvwxyz"];
    const text = '{{ keys .Values.flags | join "" }}';
    const use = (listed) =>
      app.use(kind, { values: { sub: { text, flags: Object.fromEntries(listed.map((name) => [name, name])) } } });
    await use(names).apply();
    expect((await app.live(configMap("a"))).data).toEqual({
      keys: `${names},a`,
      values: names.map((name, at) => `${at}=${name} `).join(""),
      nested: "[1000000 2] []",
      run: names.join(""),
      copied: text,
      files: "1",
    });
    expect((await app.plan()).changes).toEqual([]);
    expect(actions(await use(names.slice(1)).plan())).toEqual(["update ConfigMap/a"]);
    expect(codes(await app.use(kind, { values: { sub: { text } } }).run("render"))).toEqual(["helm-failed"]);
  });
});

describe.concurrent("a generated value", () => {
  test("takes an edit whose first apply failed before it was written", async () => {
    const template = templateOf({ url: FIELDS.url, login: FIELDS.login });
    const hook = (image) => `---\n${JSON.stringify(annotated(job("check", image), { "helm.sh/hook": "pre-upgrade" }))}`;
    const app = generating("helm", template);
    const { url } = await app.edit(VALUES);
    const values = { ...VALUES, host: "two", login: "second" };
    app.template(template + hook(images.failing));
    expect((await app.use("helm", { values }).run("apply")).status).toBe("failed");
    app.template(template);
    expect(await app.edit(values)).toMatchObject({ changed: ["login", "url"], url: url.replace("@one", "@two") });
  });

  test("is renewed with its hash, and at any edit where the chart takes no stand-in", async () => {
    const hashed = generating("helm", templateOf({ password: "$password", login: "htpasswd .Values.login $password" }));
    const picky = generating(
      "helm",
      templateOf({ url: FIELDS.url }, '{{ if ne (len $password) 16 }}{{ fail "no" }}{{ end }}'),
    );
    await Promise.all([hashed.edit(VALUES), picky.edit(VALUES)]);
    expect((await hashed.edit({ ...VALUES, login: "second" })).changed).toEqual(["login", "password"]);
    expect((await picky.plan()).changes).toEqual([]);
    expect((await picky.edit({ ...VALUES, host: "two" })).url).toMatch(/^db:..app:\w{16}@two$/);
  });

  test("follows a rotation in the secret store", async () => {
    const app = generating("helm", templateOf({ login: FIELDS.login, password: "$password" }));
    const steps = [{ name: "web", helm: { chart: "./app", values: { login: "ref://login" } } }];
    const applyWith = async (value) => {
      app.write({
        "workspaces/prod.yaml": { secretStore: { provider: { fake: { data: [{ key: "login", value }] } } } },
      });
      expectHidden(await app.configure({ targets: { main: { workspace: "prod" } }, steps }).apply(), value);
      return (await app.live(secret("made"))).data;
    };
    const [first, second] = [await applyWith("first-marker"), await applyWith("second-marker")];
    expect([second.login === first.login, second.password]).toEqual([false, first.password]);
    expect((await app.plan({ full: true })).changes).toEqual([]);
  });

  test("shows its edit in an offline plan", async () => {
    const scratch = scratchRepository();
    const app = release([configMap("a", { url: "{{ randAlphaNum 8 }}@{{ .Values.host }}" })], {}, { scratch });
    app.use("helm", { values: { host: "one" } });
    const offlineBase = scratch.commit();
    expect((await app.plan({ offlineBase })).changes).toEqual([]);
    const { changes } = await app.use("helm", { values: { host: "two" } }).plan({ offlineBase });
    expect(changes).toMatchObject([{ fields: [{ after: expect.stringMatching(/^\(generated \w{3}\)@two$/) }] }]);
  });

  test.for(["helm", "helmRelease"])("hides no change by hand to the text around it, in a %s step", async (kind) => {
    const app = generating(kind, templateOf({ url: FIELDS.url, file: FIELDS.file }));
    const { url, file } = await app.edit(VALUES);
    const byHand = (stringData) => app.patch(secret("made"), { stringData });
    await byHand({ url: url.replace("@one", "@elsewhere"), file: file.replace("@one", "@elsewhere") });
    expect(actions(await app.must("drift"))).toEqual(["update Secret/made"]);
    expect(await app.edit(VALUES)).toMatchObject({ url, file });

    await byHand({ url: "db://app:rotated@one" });
    expect(actions(await app.plan())).toEqual([]);
    await byHand({ url: "db://app:rotated@elsewhere" });
    expect(codes(await app.run("plan"))).toEqual(["generated-drift"]);
    const ignoreFields = [{ kind: "Secret", paths: ["data.url"] }];
    app.configure({ ignoreFields, steps: [{ name: "web", [kind]: { chart: "./app", values: VALUES } }] });
    expect(actions(await app.plan())).toEqual([]);
  });

  test("stays when a patch moves it within its list, and still follows a rotation", async () => {
    const env = [
      { name: "TOKEN", value: "{{ randAlphaNum 16 }}" },
      { name: "LOGIN", value: "{{ bcrypt .Values.login }}" },
    ];
    const web = deployment("web", { env });
    const app = release([web]);
    const patches = { environments: [{ name: "REGION", value: "eu" }] };
    const steps = [{ name: "web", helm: { chart: "./app", values: { login: "ref://login" } }, patches }];
    const store = (value) =>
      app.write({
        "workspaces/prod.yaml": { secretStore: { provider: { fake: { data: [{ key: "login", value }] } } } },
      });
    store("first-marker");
    await app.configure({ targets: { main: { workspace: "prod" } }, steps }).apply({ wait: false });
    expect(actions(await app.plan({ full: true }))).toEqual([]);
    store("second-marker");
    expect((await app.plan()).changes).toMatchObject([{ fields: [{ path: expect.stringContaining("name=LOGIN") }] }]);
  });

  test("hides no change by hand to the text around a time or a randInt", async () => {
    const fields = {
      cron: 'printf "%d 3 * * *" (randInt 0 60)',
      file: 'printf "port = 1\\nnote = made %s for %s\\n" (now | date "2006-01-02 15:04:05.000") .Values.host',
      // Two renders always agree on this one, as they sometimes do on any small range.
      narrow: 'printf "%d-%s" (randInt 7 8) .Values.host',
    };
    const app = generating("helm", templateOf(fields));
    const { file } = await app.edit(VALUES);
    // No fresh value has three digits, as it need not have the live one's number of them.
    const stringData = { cron: "100 4 * * *", file: file.replace("one", "other"), narrow: "8-one" };
    await app.patch(secret("made"), { stringData });
    expect(await app.edit(VALUES)).toMatchObject({ cron: "100 3 * * *", file, narrow: "8-one" });
  });

  test("is not a template's text that the chart only copies, nor the rest of a file with a time in it", async () => {
    const template = `apiVersion: v1
kind: ConfigMap
metadata: { name: a }
data:
  alert: {{ .Values.alert | quote }}
  file: {{ printf "# Generated at %s\\nalert = %s\\n" (now | unixEpoch) .Values.alert | quote }}
`;
    const app = release(template).use("helm", { values: { alert: "since {{ now }}" } });
    await app.apply();
    const { data } = await app.live(configMap("a"));
    const file = data.file.replace(/\d{10}/, "1");
    await app.patch(configMap("a"), { data: { alert: "muted", file: file.replace("since", "muted") } });
    await app.apply();
    expect((await app.live(configMap("a"))).data).toEqual({ ...data, file });
  });

  test("from the clock comes to rest, in a packaged subchart too", async () => {
    const app = release([]);
    app.write(chart("sub", [configMap("a", { at: "{{ now | unixEpoch }} {{ .Values.note }}" })]));
    await app.helm("package", "sub", "--destination=app/charts");
    await app.use("helm", { values: { sub: { note: "one" } } }).apply();
    const { at } = (await app.live(configMap("a"))).data;
    await app.patch(configMap("a"), { data: { at: "1 one" } }, "fairlead");
    expect([at, (await app.plan()).changes]).toEqual([expect.stringMatching(/^\d{10} one$/), []]);
    expect(actions(await app.use("helm", { values: { sub: { note: "two" } } }).apply())).toEqual([
      "update ConfigMap/a",
    ]);
    expect((await app.live(configMap("a"))).data.at).toBe("1 two");
  });
});
