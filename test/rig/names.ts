import { randomBytes } from "node:crypto";

/** A DNS label that no other test uses. */
export function uniqueName(prefix = "t"): string {
  return `${prefix}-${randomBytes(4).toString("hex")}`;
}
