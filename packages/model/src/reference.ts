import type { Json, JsonObject } from "./json.ts";
import type { IndexPath } from "./path.ts";

/** What `ref://name/property?version=v` asks for. */
export interface SecretRef {
  name: string;
  property?: string;
  version?: string;
}

/** A secret as its store holds it: text, bytes, or named properties. */
export type StoredSecret = string | Uint8Array | JsonObject;

export interface SecretStore {
  /** Names the place, for messages. */
  readonly label: string;
  /** Undefined only when the store says that there is none. Unreadable is an error. */
  read(name: string, version: string | undefined): Promise<StoredSecret | undefined>;
}

export interface Resolution {
  /** Bytes fit only into a Secret's `data`. */
  value: Json | Uint8Array;
  secret: boolean;
}

/** Resolves the references of one scheme. Undefined: the value is not known yet, so the reference stays. */
export type Resolver = (reference: string) => Promise<Resolution | undefined>;

const SCHEME = /(ref|output):\/\//;
const REFERENCE = new RegExp(`^${SCHEME.source}\\S+$`);

/** Undefined unless the whole text is a reference. */
export function schemeOf(text: string): string | undefined {
  return REFERENCE.exec(text)?.[1];
}

/** Anywhere in the text, even after a letter: a chart may join it to other text, and JSON spells a line break `\n`. */
export function mentionsReference(text: string): boolean {
  return SCHEME.test(text);
}

/** What it takes to render a step again, for a chart that must be handed the values behind its references. */
export interface Recipe {
  /** References in here are resolved. */
  values: Json;
  /** Only the renderer reads this. */
  source: JsonObject;
  /** The step's own kubeconfig context, if it has one. */
  context?: string;
}

/** One object of a recipe, rendered with its references as they are written and with their values. */
export interface Rerendered {
  kind: string;
  name: string;
  namespace?: string;
  written: JsonObject;
  resolved: JsonObject;
  /** Values that differ between any two renders. */
  unstable: IndexPath[];
  /** Their shapes in `resolved`, by the joined path. */
  shapes?: Record<string, Json>;
}
