import { fail, schemeOf } from "@fairlead/model";
import { suggest } from "../../project/suggest.ts";
import { referencesSecretOf } from "./route-secrets.ts";
import type { AppSecret } from "./schema.ts";
import type { App } from "./settings.ts";

export interface SecretKey {
  name: string;
  key: string;
}

const SECRET_TYPES = {
  opaque: "Opaque",
  external: "Opaque",
  token: "Opaque",
  basic: "kubernetes.io/basic-auth",
  certificate: "kubernetes.io/tls",
};
const GENERATED_KEYS: Partial<Record<AppSecret["type"], string>> = { basic: "password", token: "token" };

function isStoreReference(value: string | undefined): boolean {
  return schemeOf(value ?? "") === "ref";
}

function dataOf(name: string, secret: AppSecret, generate: (length?: number) => string): Record<string, string> {
  const { type, params, data = {} } = secret;
  const refuse = (how: string): never => fail("invalid-secret", `The secret ${name} is of type ${type}, so ${how}.`);
  const generated = GENERATED_KEYS[type];
  if (generated && !(generated in data)) {
    const value = generate(params && Number(params.length));
    return { ...(type === "basic" && { username: "admin" }), ...data, [generated]: value };
  }
  if (params) refuse("with this data nothing is generated. Remove its params");
  if (Object.keys(data).length === 0) refuse("it needs data");
  if (type === "external" && !Object.values(data).every(isStoreReference)) refuse("each value must be a ref://");
  if (type === "certificate" && !("tls.crt" in data && "tls.key" in data)) refuse("its data needs tls.crt and tls.key");
  return { ...(type === "basic" && { username: "admin" }), ...data };
}

/** An app's own Secrets, and one more for the references that stand in its files. */
export class AppSecrets {
  readonly #app: App;
  readonly #data: Map<string, Record<string, string>>;
  readonly #references = new Map<string, string>();

  constructor(app: App, generate: (length?: number) => string) {
    this.#app = app;
    this.#data = new Map(
      Object.entries(app.secrets ?? {}).map(([name, secret]) => [name, dataOf(name, secret, generate)]),
    );
  }

  /** Keeps a file's reference under `key`. */
  keep(reference: string, key: string): SecretKey {
    this.#references.set(key, reference);
    return { name: referencesSecretOf(this.#app.name), key };
  }

  /** Where a `secret://` is to be had; undefined for other text. */
  locate(value: string): SecretKey | undefined {
    if (!value.startsWith("secret://")) return undefined;
    const [, name = "", wanted = ""] = /^secret:\/\/([^/]*)\/?(.*)$/s.exec(value) ?? [];
    const data = this.#data.get(name);
    if (!data) {
      const others = "For a Secret that is not the app's, use valueFrom.";
      fail("secret-missing", `The app has no secret "${name}". ${suggest(name, [...this.#data.keys()])} ${others}`);
    }
    if (!Object.hasOwn(data, wanted)) {
      fail("secret-missing", `The secret ${name} has no key "${wanted}". ${suggest(wanted, Object.keys(data))}`);
    }
    return { name: `${this.#app.name}-${name}`, key: wanted };
  }

  /** Call it after the last `keep`. */
  objects(): object[] {
    const secret = (name: string, fields: object): object => ({
      apiVersion: "v1",
      kind: "Secret",
      metadata: { name },
      ...fields,
    });
    const own = Object.entries(this.#app.secrets ?? {}).map(([name, { type, immutable }]) =>
      secret(`${this.#app.name}-${name}`, { type: SECRET_TYPES[type], immutable, stringData: this.#data.get(name) }),
    );
    if (this.#references.size === 0) return own;
    const stringData = Object.fromEntries(this.#references);
    return [...own, secret(referencesSecretOf(this.#app.name), { type: "Opaque", stringData })];
  }
}
