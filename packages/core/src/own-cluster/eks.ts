import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { defaultProvider } from "@aws-sdk/credential-provider-node";
import { Clusters } from "@fairlead/kube";
import {
  type Allowance,
  fail,
  type Masker,
  requirePrivilege,
  requireVariable,
  withTemporaryFolder,
} from "@fairlead/model";
import { Sha256 } from "@smithy/core/checksum";
import { SignatureV4 } from "@smithy/signature-v4";

/** A token lasts 15 minutes, or until the credentials that signed it expire. The SDK renews those 5 minutes early. */
const RENEW_MS = 2 * 60_000;
const CREDENTIAL_VARIABLES = /^AWS_(?:ACCESS_KEY_ID|PROFILE|WEB_IDENTITY_TOKEN_FILE|CONTAINER_CREDENTIALS_\w+)$/;

/** The outputs of the `cluster` module that lead to its API. */
export type Eks = Record<"clusterName" | "region" | "endpoint" | "certificateAuthority" | "stsHost", string>;

/** A signed request for the caller's identity, which EKS passes on to STS. Making it sends nothing. */
async function tokenFor({ clusterName, stsHost }: Eks, signer: SignatureV4): Promise<string> {
  const request = {
    ...{ method: "GET", protocol: "https:", hostname: stsHost, path: "/" },
    headers: { host: stsHost, "x-k8s-aws-id": clusterName },
    query: { Action: "GetCallerIdentity", Version: "2011-06-15" },
  };
  const { query } = await signer.presign(request, { expiresIn: 60 });
  const url = `https://${stsHost}/?${new URLSearchParams(query as Record<string, string>)}`;
  return `k8s-aws-v1.${Buffer.from(url).toString("base64url")}`;
}

/**
 * Lends a kubeconfig whose one context reaches the cluster as this run's AWS identity. The token is in a private file
 * that is kept fresh, since Helm too must be able to outlast it.
 */
export function withEks(
  eks: Eks,
  { allow, masker }: { allow?: Allowance; masker: Masker },
  use: (clusters: Clusters) => Promise<void>,
): Promise<void> {
  // What is withheld from Terraform is not this repository's to use.
  requirePrivilege(allow, "terraform");
  for (const name of Object.keys(process.env)) if (CREDENTIAL_VARIABLES.test(name)) requireVariable(allow, name);
  const { clusterName: name, region, endpoint, certificateAuthority } = eks;
  const credentials = defaultProvider({ clientConfig: { region } });
  const signer = new SignatureV4({ service: "sts", region, credentials, sha256: Sha256 });
  return withTemporaryFolder(async (folder) => {
    const tokenFile = join(folder, "token");
    const renew = async (): Promise<void> => {
      const token = await tokenFor(eks, signer);
      masker.add(token);
      writeFileSync(`${tokenFile}.new`, token, { mode: 0o600 });
      renameSync(`${tokenFile}.new`, tokenFile);
    };
    await renew().catch((error: Error) =>
      fail("cluster-credentials", `The cluster ${name} is reached with this run's AWS credentials: ${error.message}`),
    );
    // After a renewal that failed, the old token serves until the next.
    const timer = setInterval(() => renew().catch(() => {}), RENEW_MS);
    const clusters = new Clusters(
      JSON.stringify({
        "current-context": name,
        clusters: [{ name, cluster: { server: endpoint, "certificate-authority-data": certificateAuthority } }],
        users: [{ name, user: { tokenFile } }],
        contexts: [{ name, context: { cluster: name, user: name } }],
      }),
    );
    await use(clusters).finally(() => {
      clearInterval(timer);
      clusters.close();
    });
  });
}
