import { expect } from "vitest";

/** None of the values shows anywhere in `output`, plain or in base64. */
export function expectHidden(output: unknown, ...values: string[]): void {
  const text = typeof output === "string" ? output : JSON.stringify(output);
  for (const value of values) {
    expect(text).not.toContain(value);
    expect(text).not.toContain(Buffer.from(value).toString("base64"));
  }
}

export const decoded = (encoded: string): string => Buffer.from(encoded, "base64").toString();
