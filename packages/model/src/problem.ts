/** A spot in a user's file. `file` is relative to the repository's root, with forward slashes; lines count from 1. */
export interface Place {
  file: string;
  line?: number;
  column?: number;
}

/** An error or a warning as users see it. `message` stands alone: it names the place, the cause and the remedy. */
export interface Problem {
  /** The resource that it is about, if any. */
  id?: string;
  /** Stable, kebab-case. Code branches on this, never on the message. */
  code: string;
  message: string;
  place?: Place;
}

export function formatPlace({ file, line, column }: Place): string {
  return [file, line, column].filter((part) => part !== undefined).join(":");
}

export function problem(code: string, message: string, about: { id?: string; place?: Place } = {}): Problem {
  const { id, place } = about;
  return {
    ...(id && { id }),
    code,
    message: place ? `${formatPlace(place)}: ${message}` : message,
    ...(place && { place }),
  };
}

/** A failure that users can act on. Any other thrown value is a bug in Fairlead. */
export class FairleadError extends Error {
  readonly problems: Problem[];

  constructor(problems: Problem | Problem[]) {
    const all = [problems].flat();
    super(all.map(({ message }) => message).join("\n"));
    this.problems = all;
  }
}

export function fail(code: string, message: string, about?: { id?: string; place?: Place }): never {
  throw new FairleadError(problem(code, message, about));
}

export function problemsOf(error: unknown): Problem[] {
  if (error instanceof FairleadError) return error.problems;
  const detail = error instanceof Error ? (error.stack ?? error.message) : String(error);
  return [problem("internal", `Fairlead hit a bug of its own. Please report it: ${detail}`)];
}
