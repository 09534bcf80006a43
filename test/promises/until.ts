import { vi } from "vitest";

/** Resolves with the first truthy answer. Unlike the global `expect.poll`, it works in concurrent tests. */
export function until<T>(ask: () => T | Promise<T>): Promise<T> {
  return vi.waitUntil(ask, { timeout: 60_000, interval: 100 });
}
