import { posix } from "node:path";
import { digest, fail, groupBy, schemeOf } from "@fairlead/model";
import type { StepContext } from "../step-kind.ts";
import type { AppSecrets } from "./secrets.ts";
import type { App } from "./settings.ts";

export interface Mounts {
  volumes: object[];
  volumeMounts: object[];
  objects: object[];
}

/** Each file is mounted alone, so that it hides nothing else of the image's folder. */
export function mountFiles(app: App, secrets: AppSecrets, { checkout, directory }: StepContext): Mounts {
  const name = `${app.name}-files`;
  const data: Record<string, string> = {};
  const files = Object.entries(app.files ?? {}).map(([mountPath, { content, contentFrom, path, mode }]) => {
    const key = `${posix.basename(mountPath).replace(/[^\w.-]|^\./g, "_")}-${digest(mountPath).slice(0, 8)}`;
    const from = contentFrom ?? content ?? "";
    const secret = schemeOf(from) ? secrets.keep(from, key) : secrets.locate(contentFrom ?? "");
    if (contentFrom && !secret) fail("bad-reference", `The contentFrom of ${mountPath} is not a whole reference.`);
    if (!secret) data[key] = content ?? checkout.read(checkout.resolve(directory, path as string));
    const item = {
      key: secret?.key ?? key,
      path: key,
      mode: typeof mode === "string" ? Number.parseInt(mode, 8) : mode,
    };
    return {
      mountPath,
      item,
      secretName: secret?.name,
      volume: secret ? `secret-${digest(secret.name).slice(0, 8)}` : "files",
    };
  });
  const volumes = [...groupBy(files, ({ volume }) => volume)].map(([volume, members]) => {
    const [items, secretName] = [members.map(({ item }) => item), members[0]?.secretName];
    return { name: volume, ...(secretName ? { secret: { secretName, items } } : { configMap: { name, items } }) };
  });
  return {
    volumes,
    volumeMounts: files.map(({ volume, mountPath, item }) => ({
      name: volume,
      mountPath,
      subPath: item.path,
      readOnly: true,
    })),
    objects: Object.keys(data).length > 0 ? [{ apiVersion: "v1", kind: "ConfigMap", metadata: { name }, data }] : [],
  };
}
