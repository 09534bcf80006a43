import { isObject, type Json, parseYamlDocuments } from "@fairlead/model";

const SECRET_KEY = /token|password|secret|key-data/i;
const SECRET_VARIABLE = /token|password|secret|key/i;
const SECRET_FLAG = /^--[\w-]*(?:token|password|secret)=(.+)/;
/** A shorter mask would blot out ordinary words. */
const MIN_LENGTH = 4;

function secretsIn(value: Json | undefined, secret: boolean): string[] {
  if (typeof value === "string") {
    const found = secret ? value : SECRET_FLAG.exec(value)?.[1];
    return found && found.length >= MIN_LENGTH ? [found] : [];
  }
  if (Array.isArray(value)) return value.flatMap((item) => secretsIn(item, secret));
  if (!isObject(value)) return [];
  // An exec plugin's environment is a list of names and values.
  const named = typeof value.name === "string" && SECRET_VARIABLE.test(value.name);
  return Object.entries(value).flatMap(([key, inner]) =>
    secretsIn(inner, (SECRET_KEY.test(key) && key !== "tokenFile") || (named && key === "value")),
  );
}

/** The runner masks a secret whole and by line, which misses a token that is printed without its key. */
export function credentialsOf(kubeconfig: string): string[] {
  try {
    return secretsIn(parseYamlDocuments(kubeconfig, "the kubeconfig input"), false);
  } catch {
    // The run reports this, if it needs a cluster.
    return [];
  }
}
