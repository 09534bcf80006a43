import type { IndexPath, Place } from "@fairlead/model";

/** A value in a user's YAML or JSON file. */
export interface Source {
  file: string;
  text: string;
  /** Where its document starts. Default: the first document. */
  line?: number;
  /** The way to it within that document. */
  path?: IndexPath;
}

export function within(source: Source, path: IndexPath): Source {
  return { ...source, path: [...(source.path ?? []), ...path] };
}

/** Finds a value's key, or that of its nearest parent. It parses the file again, so call it only to report. */
export async function locate(source: Source, path: IndexPath = []): Promise<Place> {
  const { positionOf } = await import("./position.ts");
  return positionOf(within(source, path));
}
