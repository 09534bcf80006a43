import { globSync } from "node:fs";
import { resolve } from "node:path";
import { readResultFile } from "@fairlead/core";
import { fail, type Result } from "@fairlead/model";

function countLegs(matrix: string): number {
  try {
    return JSON.parse(matrix).include.length;
  } catch {
    return fail("bad-input", "The input matrix must be the output of that name.");
  }
}

/** A job that ended without a result would otherwise read as one with no changes. */
export function readResults(patterns: string[], workspace: string, matrix: string): Result[] {
  const files = globSync(patterns, { cwd: workspace }).sort();
  const expected = matrix ? countLegs(matrix) : 1;
  if (files.length < Math.max(1, expected)) {
    const found = `The input results matches ${files.length} of ${expected} result files.`;
    fail("missing-results", `${found} Check that each job ran, and uploads its file even when it fails.`);
  }
  return files.map((file) => readResultFile(resolve(workspace, file)));
}
