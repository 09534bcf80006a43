import { createHash, createHmac } from "node:crypto";
import { join } from "node:path";
import { scratchProject, startControlPlane } from "../rig/index.ts";
import { standIn } from "../stores/stand-in.ts";

const PARAMETERS =
  /^(?:Action|Version|X-Amz-(?:Algorithm|Credential|Date|Expires|Security-Token|Signature|SignedHeaders))$/;
const sha256 = (text) => createHash("sha256").update(text).digest("hex");

/** The checks of aws-iam-authenticator, and STS's of the signature, which covers the cluster's name. */
function isValid(token: string, clusterName: string, region: string) {
  if (!token.startsWith("k8s-aws-v1.")) return false;
  const url = new URL(Buffer.from(token.slice("k8s-aws-v1.".length), "base64url").toString());
  const { "X-Amz-Signature": signature, ...query } = Object.fromEntries(url.searchParams);
  if (url.origin !== `https://sts.${region}.amazonaws.com` || query.Action !== "GetCallerIdentity") return false;
  if (!Object.keys(query).every((name) => PARAMETERS.test(name))) return false;
  const sorted = Object.keys(query)
    .sort()
    .map((name) => `${name}=${encodeURIComponent(query[name])}`);
  const headers = `host:${url.host}\nx-k8s-aws-id:${clusterName}\n`;
  const request = ["GET", "/", sorted.join("&"), headers, "host;x-k8s-aws-id", sha256("")].join("\n");
  const scope = [query["X-Amz-Date"].slice(0, 8), region, "sts", "aws4_request"];
  const text = ["AWS4-HMAC-SHA256", query["X-Amz-Date"], scope.join("/"), sha256(request)].join("\n");
  const signed = [...scope, text].reduce((key, part) => createHmac("sha256", key).update(part).digest(), "AWS4testing");
  return signed.toString("hex") === signature;
}

/** A real control plane that, like that of EKS, has a webhook judge AWS tokens. `admitted` lists those that passed. */
export async function startEksEndpoint(clusterName: string, region: string) {
  const admitted: string[] = [];
  const server = await standIn(({ body }) => {
    const review = JSON.parse(body.toString());
    const authenticated = isValid(review.spec.token, clusterName, region);
    if (authenticated) admitted.push(review.spec.token);
    const status = { authenticated, user: { username: "creator", groups: ["system:masters"] } };
    return [200, { ...review, status }, { "content-type": "application/json" }];
  });
  const { directory } = scratchProject({
    "webhook.yaml": {
      "current-context": "aws",
      clusters: [{ name: "aws", cluster: { server } }],
      contexts: [{ name: "aws", context: { cluster: "aws" } }],
    },
  });
  const apiServerArgs = [`--authentication-token-webhook-config-file=${join(directory, "webhook.yaml")}`];
  return { ...(await startControlPlane({ apiServerArgs })), admitted };
}
