import type { Place } from "@fairlead/model";
import type { Path } from "./values.ts";

/** A value in a user's YAML or JSON file. */
export interface Source {
  file: string;
  text: string;
  /** Where its document starts. Default: the first document. */
  line?: number;
  /** The way to it within that document. */
  path?: Path;
}

export function within(source: Source, path: Path): Source {
  return { ...source, path: [...(source.path ?? []), ...path] };
}

/** Finds a value's key, or that of its nearest parent. It parses the file again, so call it only to report. */
export async function locate(source: Source, path: Path = []): Promise<Place> {
  const { positionOf } = await import("./position.ts");
  return positionOf(within(source, path));
}
