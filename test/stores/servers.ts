import { setTimeout as sleep } from "node:timers/promises";
import { CreateBucketCommand, S3Client } from "@aws-sdk/client-s3";
import { afterAll } from "vitest";
import { freePorts, scratchProject, start, tool } from "../rig/index.ts";

type Launch = (
  port: number,
  sparePort: number,
) => { args: string[]; env?: Record<string, string>; headers?: Record<string, string> };

/** Runs a real server on loopback until the test file ends. Resolves to its URL once `readyPath` answers. */
export function startServer(program: string, readyPath: string, launch: Launch): Promise<string> {
  let stop = async (): Promise<unknown> => undefined;
  afterAll(() => stop());
  return freePorts(2).then(async ([port = 0, spare = 0]) => {
    const { args, env, headers } = launch(port, spare);
    const { child, done, output } = start(tool(program), args, { env: { HOME: scratchProject().directory, ...env } });
    stop = () => {
      child.kill("SIGKILL");
      return done;
    };
    const url = `http://127.0.0.1:${port}`;
    while (!(await fetch(url + readyPath, { headers }).catch(() => undefined))?.ok) {
      if (child.exitCode !== null) throw new Error(`${program} exited:\n${output.stderr}`);
      await sleep(100);
    }
    return url;
  });
}

/** MinIO with one bucket. Resolves to the settings of an s3 backend. */
export async function startMinio() {
  const [accessKeyId, secretAccessKey] = ["minio-user", "minio-password"];
  const endpoint = await startServer("minio", "/minio/health/cluster", (port, consolePort) => ({
    args: [
      "server",
      "--quiet",
      `--address=127.0.0.1:${port}`,
      `--console-address=127.0.0.1:${consolePort}`,
      scratchProject().directory,
    ],
    env: {
      MINIO_ROOT_USER: accessKeyId,
      MINIO_ROOT_PASSWORD: secretAccessKey,
      MINIO_BROWSER: "off",
      MINIO_UPDATE: "off",
    },
  }));
  const client = new S3Client({
    endpoint,
    region: "us-east-1",
    forcePathStyle: true,
    credentials: { accessKeyId, secretAccessKey },
    maxAttempts: 10,
  });
  await client.send(new CreateBucketCommand({ Bucket: "releases" }));
  return {
    endpoint,
    bucket: "releases",
    forcePathStyle: true,
    accessKeyID: accessKeyId,
    accessKeySecret: secretAccessKey,
  };
}
