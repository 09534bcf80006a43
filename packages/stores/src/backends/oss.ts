import { createHash, createHmac } from "node:crypto";
import { type BackendConfig, fail } from "@fairlead/model";
import { type Answer, encodedPath, fromEnvironment, RemoteError, refusal, send, sortedQuery } from "../remote.ts";
import { ageAt, type Bucket, type BucketEntry, endpointUrl } from "./bucket.ts";

export interface OssRequest {
  method: string;
  /** `/bucket/name`, encoded. */
  path: string;
  query: string;
  /** The content type and the x-oss- headers, in lower case. */
  headers: Record<string, string>;
}

/** OSS's signature version 4. */
export function ossAuthorization(
  { method, path, query, headers }: OssRequest,
  region: string,
  id: string,
  secret: string,
): string {
  const time = headers["x-oss-date"] as string;
  const scope = [time.slice(0, 8), region, "oss", "aliyun_v4_request"];
  const signed = Object.keys(headers)
    .sort()
    .map((name) => `${name}:${headers[name]}\n`);
  const request = [method, path, query, signed.join(""), "", "UNSIGNED-PAYLOAD"].join("\n");
  const text = ["OSS4-HMAC-SHA256", time, scope.join("/"), createHash("sha256").update(request).digest("hex")].join(
    "\n",
  );
  const signature = [...scope, text].reduce<Buffer>(
    (key, part) => createHmac("sha256", key).update(part).digest(),
    Buffer.from(`aliyun_v4${secret}`),
  );
  return `OSS4-HMAC-SHA256 Credential=${[id, ...scope].join("/")},Signature=${signature.toString("hex")}`;
}

/** OSS's answers are flat, and with `encoding-type=url` the fields that are read hold no entities. */
function elements(xml: string, name: string): string[] {
  return [...xml.matchAll(new RegExp(`<${name}>(.*?)</${name}>`, "gs"))].map(([, content]) => content as string);
}

/** OSS encodes as a form does, with `+` for a space. */
function decoded(text: string): string {
  return decodeURIComponent(text.replaceAll("+", " "));
}

export function ossBucket(configs: Extract<BackendConfig, { type: "oss" }>["configs"]): Bucket {
  const { bucket, endpoint, forcePathStyle } = configs;
  const id = configs.accessKeyID ?? fromEnvironment("OSS_ACCESS_KEY_ID");
  const secret = configs.accessKeySecret ?? fromEnvironment("OSS_ACCESS_KEY_SECRET");
  if (!id || !secret)
    fail("backend-credentials", `Set OSS_ACCESS_KEY_ID and OSS_ACCESS_KEY_SECRET to reach oss://${bucket}.`);
  const session = fromEnvironment("OSS_SESSION_TOKEN");
  const { protocol, host } = new URL(endpointUrl(endpoint));
  const region =
    configs.region ??
    /^oss-(?!accelerate)([a-z\d-]+?)(?:-internal)?\.aliyuncs\.com$/.exec(host)?.[1] ??
    fail("backend-failed", `The endpoint ${host} names no region. Set backend.configs.region.`);
  const base = forcePathStyle ? `${protocol}//${host}/${bucket}/` : `${protocol}//${bucket}.${host}/`;

  /** Undefined if it fails with the code `tolerated`. */
  const call = async (
    method: string,
    name: string,
    { query = "", body, tolerated, signal }: { query?: string; body?: Buffer; tolerated?: string; signal: AbortSignal },
  ): Promise<Answer | undefined> => {
    const headers = {
      "x-oss-date": new Date().toISOString().replace(/[-:]|\.\d+/g, ""),
      "x-oss-content-sha256": "UNSIGNED-PAYLOAD",
      ...(session && { "x-oss-security-token": session }),
      ...(body && { "content-type": "application/octet-stream", "x-oss-forbid-overwrite": "true" }),
    };
    const authorization = ossAuthorization(
      { method, path: encodedPath(`/${bucket}/${name}`), query, headers },
      region,
      id,
      secret,
    );
    const url = `${base}${encodedPath(name)}${query && `?${query}`}`;
    const answer = await send(url, {
      method,
      headers: { ...headers, authorization },
      body: body && new Uint8Array(body),
      signal,
    });
    if (answer.status < 300) return answer;
    const [code] = elements(answer.body.toString(), "Code");
    if (code && code === tolerated) return undefined;
    // These pass, yet come with the status 400.
    throw code === "RequestTimeout" || code === "BadRequest" ? new RemoteError(408, code) : refusal(answer, code);
  };
  return {
    label: `oss://${bucket}`,
    read: async (name, signal) => (await call("GET", name, { tolerated: "NoSuchKey", signal }))?.body,
    create: async (name, body, signal) =>
      (await call("PUT", name, { body, tolerated: "FileAlreadyExists", signal })) !== undefined,
    remove: async (name, signal) => void (await call("DELETE", name, { signal })),
    async list(prefix, signal) {
      const all: BucketEntry[] = [];
      let token: string | undefined;
      do {
        const query = sortedQuery({
          "list-type": "2",
          "encoding-type": "url",
          "max-keys": "1000",
          prefix,
          "continuation-token": token,
        });
        const answer = (await call("GET", "", { query, signal })) as Answer;
        const xml = answer.body.toString();
        const [truncated] = elements(xml, "IsTruncated");
        // Or any web page would pass for an empty bucket.
        if (!truncated) throw refusal(answer, "the answer is not a listing");
        for (const entry of elements(xml, "Contents")) {
          const [key = "", size, written = ""] = ["Key", "Size", "LastModified"].map(
            (field) => elements(entry, field)[0],
          );
          const ageMs = ageAt(Date.parse(answer.headers.get("date") ?? ""), Date.parse(written));
          all.push({ name: decoded(key), size: Number(size), ageMs });
        }
        token = truncated === "true" ? decoded(elements(xml, "NextContinuationToken")[0] ?? "") : undefined;
        if (token === "") throw refusal(answer, "the listing is cut short, and names no next page");
      } while (token);
      return all;
    },
  };
}
