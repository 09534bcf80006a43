export interface BucketEntry {
  name: string;
  size: number;
  /** Changes with the content. Only S3 gives it. */
  etag?: string;
  /** At least this long has passed since it was written, by the bucket's clock. */
  ageMs: number;
}

/**
 * Named objects that are never overwritten. A listing shows every write that has been answered. Each method makes
 * one attempt, and throws a RemoteError if that fails.
 */
export interface Bucket {
  /** Names the place, for messages. */
  readonly label: string;
  read(name: string, signal: AbortSignal): Promise<Buffer | undefined>;
  /** Atomic. False if the name is taken. A `fleeting` object need not survive a power cut. */
  create(name: string, data: Buffer, signal: AbortSignal, fleeting?: boolean): Promise<boolean>;
  remove(name: string, signal: AbortSignal): Promise<void>;
  /** The objects whose names start with `prefix`. Nothing after its last slash is a folder. */
  list(prefix: string, signal: AbortSignal): Promise<BucketEntry[]>;
}

/** Both times may be cut to the second. */
export function ageAt(now: number, written: number): number {
  return Math.max(0, now - written - 1000) || 0;
}

export function endpointUrl(endpoint: string): string {
  return endpoint.includes("://") ? endpoint : `https://${endpoint}`;
}
