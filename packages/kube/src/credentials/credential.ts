import { readFileSync } from "node:fs";
import { fail, type Json } from "@fairlead/model";
import type { Context } from "../context.ts";

export interface Credential {
  authorization?: string;
  cert?: string;
  key?: string;
  /** Milliseconds since the epoch. Absent: good until the server refuses it. */
  expiresAt?: number;
}

export function failCredentials(context: Context, why: string): never {
  fail("cluster-credentials", `${context.label}: ${why}`);
}

export function readCredentialFile(context: Context, path: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    failCredentials(context, `cannot read ${path} (${code}). Correct its path in the kubeconfig.`);
  }
}

/** A kubeconfig gives PEM as base64 or as a file. */
export function readPem(context: Context, data: Json | undefined, file: Json | undefined): string | undefined {
  if (data) return Buffer.from(String(data), "base64").toString();
  return file ? readCredentialFile(context, String(file)) : undefined;
}

export function bearer(context: Context, token: string): string {
  const trimmed = token.trim();
  if (/[^ -~]/.test(trimmed)) failCredentials(context, "the token holds a line break or the like. Copy it again.");
  return `Bearer ${trimmed}`;
}
