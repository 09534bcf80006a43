import { type Json, type JsonObject, type Masker, type Outputs, parseJson, valueAt } from "@fairlead/model";
import { learnValue } from "./configuration.ts";

interface StateFile {
  serial?: number;
  encrypted_data?: string;
  outputs?: Record<string, { value: Json; sensitive?: boolean }>;
  resources?: {
    module?: string;
    mode: "managed" | "data";
    type: string;
    name: string;
    provider: string;
    instances: {
      index_key?: string | number;
      status?: "tainted";
      attributes?: JsonObject;
      dependencies?: string[];
      sensitive_attributes?: { value: string | { value: string | number } }[][];
    }[];
  }[];
}

export interface Instance {
  address: string;
  type: string;
  id?: Json;
  tainted: boolean;
  /** Addresses with no index. */
  dependencies: string[];
}

/** What Fairlead reads of a state file. It never writes into one. */
export class State {
  readonly text: string | undefined;
  readonly #file: StateFile;

  constructor(text: string | undefined) {
    this.text = text?.trim() ? text : undefined;
    this.#file = this.text ? parseJson<StateFile>(this.text) : {};
  }

  /** Undefined for a file that is absent or half written, since the program rewrites it in place. */
  static ifWhole(text: string | undefined): State | undefined {
    try {
      return text?.trim() ? new State(text) : undefined;
    } catch {
      return undefined;
    }
  }

  get serial(): number {
    return this.#file.serial ?? -1;
  }

  /** By the module's own settings. Only the program can read more than its serial. */
  get isEncrypted(): boolean {
    return this.#file.encrypted_data !== undefined;
  }

  /** The sources of its resources' providers. */
  get providers(): string[] {
    return (this.#file.resources ?? []).flatMap(({ provider }) => /provider\["([^"]+)"\]/.exec(provider)?.[1] ?? []);
  }

  get instances(): Instance[] {
    const managed = (this.#file.resources ?? []).filter(({ mode }) => mode === "managed");
    return managed.flatMap(({ module, type, name, instances }) =>
      instances.map(({ index_key: key, status, attributes, dependencies = [] }) => ({
        address: `${module ? `${module}.` : ""}${type}.${name}${key === undefined ? "" : `[${JSON.stringify(key)}]`}`,
        type,
        id: attributes?.id,
        dependencies,
        tainted: status === "tainted",
      })),
    );
  }

  get outputs(): Outputs {
    const entries = Object.entries(this.#file.outputs ?? {});
    return new Map(entries.map(([name, { value, sensitive }]) => [name, { value, secret: sensitive === true }]));
  }

  learnSecrets(masker: Masker): this {
    for (const { value, sensitive } of Object.values(this.#file.outputs ?? {}))
      if (sensitive) learnValue(value, masker);
    for (const { attributes, sensitive_attributes: paths } of (this.#file.resources ?? []).flatMap(
      (r) => r.instances,
    )) {
      for (const path of paths ?? []) {
        const segments = path.map(({ value }) => (typeof value === "object" ? value.value : value));
        learnValue(valueAt(attributes, segments), masker);
      }
    }
    return this;
  }
}
