import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { runAction, spawnAction } from "../rig/action.ts";
import { call } from "../rig/api.ts";
import { startGitHub } from "../rig/github/index.ts";
import { startIssuer } from "../rig/github/issuer.ts";
import { configMap, scratchProject, startControlPlane } from "../rig/index.ts";

test("the job's OIDC token signs in to a cluster, and is renewed during a rollout that outlasts it", async () => {
  const issuer = await startIssuer(5);
  onTestFinished(issuer.stop);
  const jwt = {
    issuer: { url: issuer.url, audiences: ["clusters"], certificateAuthority: issuer.ca },
    claimValidationRules: [{ claim: "repository", requiredValue: "acme/shop" }],
    claimMappings: { username: { claim: "sub", prefix: "github:" } },
  };
  const { directory } = scratchProject({
    "auth.yaml": { apiVersion: "apiserver.config.k8s.io/v1", kind: "AuthenticationConfiguration", jwt: [jwt] },
  });
  const cluster = await startControlPlane({
    apiServerArgs: [`--authentication-config=${join(directory, "auth.yaml")}`],
  });
  onTestFinished(cluster.stop);
  await cluster.kubectl("create clusterrolebinding ci --clusterrole=cluster-admin --user=github:acme/shop".split(" "));
  const github = await startGitHub({
    "fairlead.yaml": {
      name: "shop",
      targets: { staging: { namespace: "shop" } },
      steps: [
        { name: "slow", manifests: "slow.yaml", healthPolicy: [{ kind: "ConfigMap", ready: "has(object.data.done)" }] },
        { name: "then", manifests: "then.yaml", dependsOn: ["slow"] },
      ],
    },
    "slow.yaml": configMap("slow"),
    "then.yaml": configMap("then"),
  });
  onTestFinished(github.stop);
  const kubeconfig = JSON.stringify({
    clusters: [{ name: "eu", cluster: { server: cluster.server, "certificate-authority-data": btoa(cluster.ca) } }],
    contexts: [{ name: "eu", context: { cluster: "eu" } }],
    "current-context": "eu",
  });
  const inputs = { kubeconfig, "oidc-audience": "clusters" };
  const maps = "/api/v1/namespaces/shop/configmaps";

  const running = spawnAction(github, github.push(), { inputs, env: issuer.envFor() });
  await expect.poll(() => cluster.get(`${maps}/slow`)).toBeDefined();
  const first = { ...cluster, token: issuer.issued[0] };
  const stranger = await runAction(github, github.dispatch(), { inputs, env: issuer.envFor("other/shop") });
  expect([stranger.code, stranger.errors]).toEqual([1, [expect.stringMatching(/401|credentials/)]]);
  const forgetful = await runAction(github, github.dispatch(), { inputs });
  expect(forgetful.errors).toEqual([expect.stringContaining("id-token: write")]);
  await expect.poll(async () => (await call(first, "GET", maps)).status, { interval: 500 }).toBe(401);
  await cluster.api("PATCH", `${maps}/slow`, { data: { done: "yes" } });

  const ran = await running.done;
  expect([ran.code, ran.errors, await cluster.get(`${maps}/then`)]).toEqual([0, [], expect.any(Object)]);
  for (const token of issuer.issued) expect(ran.stdout + ran.stderr + ran.summary).not.toContain(token);
});
