import { createHmac, randomUUID } from "node:crypto";
import { fail, type ProviderConfig, type SecretStore } from "@fairlead/model";
import { fromEnvironment, jsonOf, percentEncoded, RemoteError, refusal, send, sortedQuery } from "../remote.ts";
import { type Access, credential, reading, requiredVariable, stageOrId } from "./access.ts";

export function rpcSignature(method: string, query: string, secret: string): string {
  return createHmac("sha1", `${secret}&`)
    .update(`${method}&%2F&${percentEncoded(query)}`)
    .digest("base64");
}

export function alicloudStore(
  { region, endpoint = `https://kms.${region}.aliyuncs.com` }: ProviderConfig<"alicloud">,
  access: Access,
): SecretStore {
  const label = `Alicloud Secrets Manager in ${region}`;
  const id = requiredVariable(label, "ALICLOUD_ACCESS_KEY", "ALIBABA_CLOUD_ACCESS_KEY_ID", "credentials_access_key_id");
  const secret = credential(
    label,
    access,
    "ALICLOUD_SECRET_KEY",
    "ALIBABA_CLOUD_ACCESS_KEY_SECRET",
    "credentials_access_secret",
  );
  const session = fromEnvironment("ALICLOUD_SECURITY_TOKEN", "ALIBABA_CLOUD_SECURITY_TOKEN");
  return {
    label,
    read: (name, version) =>
      reading(label, access, async (signal) => {
        const query = sortedQuery({
          Action: "GetSecretValue",
          Version: "2016-01-20",
          Format: "JSON",
          SecretName: name,
          ...stageOrId(version),
          AccessKeyId: id,
          SecurityToken: session,
          SignatureMethod: "HMAC-SHA1",
          SignatureVersion: "1.0",
          SignatureNonce: randomUUID(),
          Timestamp: new Date().toISOString().replace(/\.\d+/, ""),
        });
        const body = `${query}&Signature=${percentEncoded(rpcSignature("POST", query, secret))}`;
        const headers = { "content-type": "application/x-www-form-urlencoded" };
        const answer = await send(endpoint, { method: "POST", headers, body, signal });
        const { SecretData: data, Code: code, VersionId: given } = jsonOf(answer);
        const { VersionId: asked = given } = stageOrId(version);
        // For a secret that it rotates, the service ignores the id and answers with the current value.
        if (typeof data === "string" && asked !== given) {
          fail("bad-reference", `${label} gives ${name} only by stage. Use ACSCurrent or ACSPrevious.`);
        }
        if (typeof data === "string") return data;
        if (code === "Forbidden.ResourceNotFound") return undefined;
        // Its message may quote the signed request, which holds the session's token.
        throw /Throttling/.test(String(code)) ? new RemoteError(429, String(code)) : refusal(answer, code);
      }),
  };
}
