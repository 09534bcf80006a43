import * as z from "zod";

export type DeferredSchema<Schema extends z.ZodType> = z.ZodPipe<z.ZodUnknown, z.ZodLazy<Schema>>;

/**
 * Builds a schema only once it has a value to check, so that a start pays only for the fields that a project sets.
 * `z.lazy` alone would not do: an object builds its lazy fields to learn whether they have defaults.
 */
export function deferred<Schema extends z.ZodType>(build: () => Schema): DeferredSchema<Schema> {
  return z.pipe(z.unknown(), z.lazy(build));
}
