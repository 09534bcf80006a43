import { ossAuthorization } from "../../packages/stores/src/backends/oss.ts";
import { type Answer, standIn } from "./stand-in.ts";

const PAGE_SIZE = 5;
const encoded = (text: string) => encodeURIComponent(text).replaceAll("%20", "+");

/**
 * OSS as its API reference describes it: PutObject with x-oss-forbid-overwrite, GetObject, DeleteObject and
 * ListObjectsV2. The bucket `versioned` ignores that header, as buckets with versioning do.
 */
export async function startOss() {
  const settings = {
    bucket: "releases",
    region: "cn-hangzhou",
    accessKeyID: "oss-id",
    accessKeySecret: "oss-secret",
    forcePathStyle: true,
  };
  const objects = new Map<string, { data: Buffer; written: Date }>();
  const error = (status: number, code: string): Answer => [status, `<Error>\n  <Code>${code}</Code>\n</Error>`];

  const list = (bucket: string, query: URLSearchParams): Answer => {
    const [prefix, after] = [`${bucket}/${query.get("prefix")}`, query.get("continuation-token") ?? ""];
    const names = [...objects.keys()].filter((name) => name.startsWith(prefix) && name > after).sort();
    const contents = names.slice(0, PAGE_SIZE).map((name) => {
      const { data, written } = objects.get(name) as { data: Buffer; written: Date };
      const key = encoded(name.slice(bucket.length + 1));
      return `<Contents><Key>${key}</Key><LastModified>${written.toISOString()}</LastModified><Size>${data.length}</Size></Contents>`;
    });
    const more = names.length > PAGE_SIZE;
    const next = more ? `<NextContinuationToken>${encoded(names[PAGE_SIZE - 1] ?? "")}</NextContinuationToken>` : "";
    return [
      200,
      `<ListBucketResult><IsTruncated>${more}</IsTruncated>${next}${contents.join("\n")}</ListBucketResult>`,
    ];
  };

  const endpoint = await standIn(({ method, url, headers, body }) => {
    const signed = Object.entries(headers).filter(([name]) => name.startsWith("x-oss-") || name === "content-type");
    const request = {
      method,
      path: url.pathname,
      query: url.search.slice(1),
      headers: Object.fromEntries(signed) as Record<string, string>,
    };
    if (
      headers.authorization !==
      ossAuthorization(request, settings.region, settings.accessKeyID, settings.accessKeySecret)
    ) {
      return error(403, "SignatureDoesNotMatch");
    }
    const name = decodeURIComponent(url.pathname.slice(1));
    const [bucket = ""] = name.split("/");
    if (bucket !== "releases" && bucket !== "versioned") return error(404, "NoSuchBucket");
    if (url.searchParams.get("list-type") === "2") return list(bucket, url.searchParams);
    if (method === "GET") return objects.has(name) ? [200, objects.get(name)?.data] : error(404, "NoSuchKey");
    if (method === "DELETE") {
      objects.delete(name);
      return [204];
    }
    const forbidden = headers["x-oss-forbid-overwrite"] === "true" && bucket !== "versioned";
    if (forbidden && objects.has(name)) return error(409, "FileAlreadyExists");
    objects.set(name, { data: body, written: new Date() });
    return [200];
  });
  return { ...settings, endpoint };
}
