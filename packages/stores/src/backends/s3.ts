import { createHash } from "node:crypto";
import {
  DeleteObjectCommand,
  GetObjectCommand,
  ListObjectsV2Command,
  PutObjectCommand,
  S3Client,
} from "@aws-sdk/client-s3";
import { type BackendConfig, fail } from "@fairlead/model";
import { remoteErrorOf } from "../aws-error.ts";
import { fromEnvironment, RemoteError } from "../remote.ts";
import { ageAt, type Bucket, type BucketEntry, endpointUrl } from "./bucket.ts";

function unless<T>(expected: string, result: T): (error: Error) => T {
  return (error) => {
    if (error.name === expected) return result;
    throw remoteErrorOf(error);
  };
}

/** A bucket with Object Lock refuses a write that has no checksum, and every server knows this one. */
function md5Of(body: Buffer): string {
  return createHash("md5").update(body).digest("base64");
}

export function s3Bucket(configs: Extract<BackendConfig, { type: "s3" }>["configs"]): Bucket {
  const { bucket: Bucket, endpoint, forcePathStyle, accessKeyID, accessKeySecret } = configs;
  const id = accessKeyID ?? (accessKeySecret && fromEnvironment("AWS_ACCESS_KEY_ID"));
  const secret = accessKeySecret ?? (accessKeyID && fromEnvironment("AWS_SECRET_ACCESS_KEY"));
  if (!id !== !secret)
    fail("backend-credentials", "The s3 backend needs both accessKeyID and accessKeySecret, or neither.");
  const client = new S3Client({
    region: configs.region ?? fromEnvironment("AWS_REGION", "AWS_DEFAULT_REGION") ?? "us-east-1",
    endpoint: endpoint && endpointUrl(endpoint),
    forcePathStyle,
    credentials: id && secret ? { accessKeyId: id, secretAccessKey: secret } : undefined,
    followRegionRedirects: true,
    maxAttempts: 1,
    // Other S3 servers refuse AWS's newer checksums, and age already detects damage.
    requestChecksumCalculation: "WHEN_REQUIRED",
    responseChecksumValidation: "WHEN_REQUIRED",
  });
  /** The SDK drops the Date header, which is the clock that ages are judged by. */
  const listPage = async (
    command: ListObjectsV2Command,
    abortSignal: AbortSignal,
  ): Promise<{ entries: BucketEntry[]; next?: string }> => {
    let now = Number.NaN;
    command.middlewareStack.add(
      (next) => async (request) => {
        const result = await next(request);
        now = Date.parse((result.response as { headers: Record<string, string> }).headers.date ?? "");
        return result;
      },
      { step: "deserialize" },
    );
    const page = await client.send(command, { abortSignal }).catch((error) => Promise.reject(remoteErrorOf(error)));
    // Or any web page would pass for an empty bucket.
    if (page.IsTruncated === undefined) throw new RemoteError(200, "the answer is not a listing");
    // A server that knows only the first version of this call pages by marker.
    if (page.IsTruncated && !page.NextContinuationToken)
      throw new RemoteError(200, "the listing is cut short, and names no next page");
    const entries = (page.Contents ?? []).map(({ Key = "", Size = 0, ETag, LastModified }) => ({
      name: Key,
      size: Size,
      etag: ETag,
      ageMs: ageAt(now, Number(LastModified)),
    }));
    return { entries, next: page.IsTruncated ? page.NextContinuationToken : undefined };
  };
  return {
    label: `s3://${Bucket}`,
    read: (Key, abortSignal) =>
      client
        .send(new GetObjectCommand({ Bucket, Key }), { abortSignal })
        .then(async ({ Body }) => Buffer.from((await Body?.transformToByteArray()) ?? []))
        .catch(unless("NoSuchKey", undefined)),
    create: (Key, Body, abortSignal) =>
      client
        .send(new PutObjectCommand({ Bucket, Key, Body, IfNoneMatch: "*", ContentMD5: md5Of(Body) }), { abortSignal })
        .then(() => true, unless("PreconditionFailed", false)),
    remove: (Key, abortSignal) =>
      client
        .send(new DeleteObjectCommand({ Bucket, Key }), { abortSignal })
        .then(() => undefined, unless("NoSuchKey", undefined)),
    async list(Prefix, signal) {
      const all: BucketEntry[] = [];
      let ContinuationToken: string | undefined;
      do {
        const { entries, next } = await listPage(
          new ListObjectsV2Command({ Bucket, Prefix, ContinuationToken }),
          signal,
        );
        all.push(...entries);
        ContinuationToken = next;
      } while (ContinuationToken);
      return all;
    },
  };
}
