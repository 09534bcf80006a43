import { BACKEND_KEY_VARIABLE, digest, FairleadError, fail, type Target } from "@fairlead/model";

// A target that creates its cluster must work before that exists, and after it is gone.

/** Refuses settings that would keep anything in the cluster. Returns the key of the target's seals. */
export function requireOutside({ backend }: Target): string {
  const lead = "This target creates its own cluster, so";
  if (backend.type === "kubernetes") {
    fail("backend-inside", `${lead} its releases cannot be kept there. Give it an s3, oss or local backend.`);
  }
  const key = process.env[BACKEND_KEY_VARIABLE]?.trim();
  if (!key)
    fail("backend-key-missing", `${lead} its key cannot be kept there. Set ${BACKEND_KEY_VARIABLE}, from age-keygen.`);
  return digest(`seal ${key}`);
}

/** Whether `connect` fails just because the kubeconfig has no such context. */
export function lacksContext(connect: () => unknown): boolean {
  try {
    connect();
    return false;
  } catch (error) {
    const code = error instanceof FairleadError ? error.problems[0]?.code : undefined;
    if (code !== "context-unknown" && code !== "kubeconfig-missing") throw error;
    return true;
  }
}
