import { type Allowance, fail, type Masker, requireVariable } from "@fairlead/model";

const URL_VARIABLE = /^FAIRLEAD_PROMETHEUS_URL(_\w+)?$/;

function normalised(url: string): string {
  return URL.canParse(url) ? new URL(url).href.replace(/\/$/, "") : url;
}

/**
 * The `Authorization` header for a Prometheus. The environment ties each login to one address and a project names
 * none, so that no edit to a project can send a login elsewhere.
 */
export function authorizationFor(url: string, allow: Allowance | undefined, masker: Masker): string | undefined {
  const variable = Object.keys(process.env).find(
    (name) => URL_VARIABLE.test(name) && normalised(process.env[name] ?? "") === normalised(url),
  );
  if (!variable) return undefined;
  requireVariable(allow, variable);
  const names = ["TOKEN", "USERNAME", "PASSWORD"].map((part) => variable.replace("URL", part));
  const [token, username, password] = names.map((name) => process.env[name]?.trim());
  if (token ? username || password : !username || !password)
    fail("credentials-missing", `${variable} needs either ${names[0]}, or ${names[1]} and ${names[2]}.`);
  const secret = token || Buffer.from(`${username}:${password}`).toString("base64");
  for (const value of [secret, password]) if (value) masker.add(value);
  return `${token ? "Bearer" : "Basic"} ${secret}`;
}
