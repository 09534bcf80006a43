import { vi } from "vitest";

const original = { ...process.env };

/** A process runs many test files, and none may see the variables that another set. */
export function restoreEnvironment(): void {
  vi.unstubAllEnvs();
  for (const name of Object.keys(process.env)) if (!(name in original)) delete process.env[name];
  Object.assign(process.env, original);
}
