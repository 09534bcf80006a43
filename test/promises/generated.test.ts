import { describe, test } from "vitest";
import { release } from "../helm/releases.ts";
import { actions, chart, configMap, deployment, project } from "../rig/index.ts";

const login = `{{- $found := dig "data" "password" "" (lookup "v1" "Secret" .Release.Namespace "login") }}
apiVersion: v1
kind: Secret
metadata: { name: login }
data: { password: {{ .Values.password | b64enc | default $found | default (randAlphaNum 16 | b64enc) }} }
`;
const annotations = { checksum: "{{ include (print .Template.BasePath `/login.yaml`) . | sha256sum }}" };
const web = deployment("web", {}, { spec: { template: { metadata: { annotations } } } });

describe.concurrent("a checksum of a password that the chart makes once and then looks up", () => {
  test.for(["helm", "helmRelease"])(
    "restarts no Pod of a %s step until the password changes",
    async (kind, { expect }) => {
      const steps = [
        { name: "all", manifests: "k8s" },
        { name: "shop", [kind]: { chart: "./shop" } },
      ];
      const files = { ...chart("shop", [web], { password: "" }), "shop/templates/login.yaml": login };
      const shop = project([configMap("a")], { config: { steps }, files });
      await shop.apply();
      expect(actions(await shop.plan())).toEqual([]);

      // A release of another step stores the spec anew, and must not forget what was generated.
      expect(actions(await shop.set(configMap("a", { key: "new" })).apply())).toEqual(["update ConfigMap/a"]);
      expect(actions(await shop.plan({ full: true }))).toEqual([]);

      shop.write({ "shop/values.yaml": { password: "chosen-by-hand" } });
      expect(actions(await shop.apply())).toEqual(["update Deployment/web", "update Secret/login"]);
      expect(actions(await shop.plan({ full: true }))).toEqual([]);
    },
  );
});

test.concurrent.for(["helm", "helmRelease"])(
  "a %s step takes an edit that shows only in the checksum of a looked-up password",
  async (kind, { expect }) => {
    const sum = "{{ print (include (print .Template.BasePath `/login.yaml`) .) .Values.restart | sha256sum }}";
    const app = release([deployment("web", {}, { spec: { template: { metadata: { annotations: { sum } } } } })]);
    app.write({ "app/templates/login.yaml": login });
    const use = (restart) => app.use(kind, { values: { password: "", restart } });
    await use(1).apply({ wait: false });
    expect(actions(await use(2).plan())).toEqual(["update Deployment/web"]);
  },
);

test.concurrent("a looked-up password makes no new revision of a Helm release", async ({ expect }) => {
  const app = release(login);
  app.write({ "app/values.yaml": { password: "" } });
  await app.apply();
  expect(actions(await app.plan())).toEqual([]);
});

test.concurrent("an edit to what a random value is made from is not hidden by a looked-up password beside it", async ({
  expect,
}) => {
  const app = release(
    login.replace("\ndata: { ", "\ndata: { token: {{ randAlphaNum (int .Values.length) | b64enc }}, "),
  );
  app.write({ "app/values.yaml": { password: "", length: 10 } });
  await app.use("helm").apply();
  app.write({ "app/values.yaml": { password: "", length: 20 } });
  expect(actions(await app.plan())).toEqual(["update Secret/login"]);
});
