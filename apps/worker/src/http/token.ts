import { createHash, timingSafeEqual } from "node:crypto";
import type { Context } from "hono";

/** In constant time. With nothing expected, nothing matches. */
export function matches(given: string | undefined, expected: string | undefined): boolean {
  const hash = (text: string): Buffer => createHash("sha256").update(text).digest();
  return given !== undefined && expected !== undefined && timingSafeEqual(hash(given), hash(expected));
}

export function hasBearer(c: Context, token: string | undefined): boolean {
  return matches(/^Bearer +(.+)/i.exec(c.req.header("authorization") ?? "")?.[1], token);
}
