/**
 * Helm and Terraform make much garbage, and at Go's default they spend a quarter of their time on it. The limit bounds
 * the memory that this trades for time. A setting of the user's own stands.
 */
export function goMemorySettings(): Record<string, string> {
  const { GOGC, GOMEMLIMIT } = process.env;
  return GOGC || GOMEMLIMIT ? {} : { GOGC: "400", GOMEMLIMIT: "1536MiB" };
}
