import { expect, test } from "vitest";
import { credentialsOf } from "./credentials.ts";

test("every kind of credential in a kubeconfig is found, and nothing else", () => {
  const kubeconfig = `
clusters: [{ name: token-cluster, cluster: { server: "https://cluster.example", certificate-authority-data: public } }]
users:
  - { name: a, user: { token: first, client-key-data: second, client-certificate-data: public, tokenFile: /a/path } }
  - { name: b, user: { username: admin, password: third, auth-provider: { config: { refresh-token: fourth } } } }
  - name: c
    user:
      exec:
        args: [get-token, --oidc-client-secret=fifth]
        env: [{ name: AWS_SECRET_ACCESS_KEY, value: sixth }, { name: AWS_REGION, value: eu-west-1 }]
`;
  expect(credentialsOf(kubeconfig)).toEqual(["first", "second", "third", "fourth", "fifth", "sixth"]);
  expect(credentialsOf("{")).toEqual([]);
});
