import { randomBytes } from "node:crypto";
import { gunzipSync, gzipSync } from "node:zlib";
import { fail, parseJson, stringifyJson } from "@fairlead/model";
import type { RecordStore, StoreCall } from "./store.ts";

// A document is gzipped JSON. Its head record holds a line of JSON and the first chunk. Further chunks have keys
// that no other write uses, so that replacing the head switches the whole document at once.

const FORMAT = 1;
const HEADER_BYTES = 1024;
const MAX_READS = 8;

export interface Header {
  format: number;
  /** Unique to one write. */
  id: string;
  /** The lock holder that last wrote or claimed the head. */
  writer: string;
  /** How many chunks follow the head's own. */
  extraChunks: number;
}

export interface Head {
  header: Header;
  chunk: Buffer;
  version: string;
}

/** A document that is ready to be stored. */
export interface Draft {
  header: Header;
  chunk: Buffer;
  extra: Buffer[];
}

export function chunkKeys(key: string, { id, extraChunks }: Header): string[] {
  return Array.from({ length: extraChunks }, (_, index) => `${key}.${id}.${index + 1}`);
}

/** The key of the document that a record is part of. */
export function documentKey(recordKey: string): string {
  return recordKey.replace(/\..*/, "");
}

export function draft(store: RecordStore, value: unknown, writer: string): Draft {
  const bytes = gzipSync(stringifyJson(value), { level: 3 });
  const size = store.maxRecordBytes - HEADER_BYTES;
  const extra: Buffer[] = [];
  for (let start = size; start < bytes.length; start += size) extra.push(bytes.subarray(start, start + size));
  const header = { format: FORMAT, id: randomBytes(6).toString("hex"), writer, extraChunks: extra.length };
  return { header, chunk: bytes.subarray(0, size), extra };
}

export function encodeHead({ header, chunk }: Draft | Head): Buffer {
  return Buffer.concat([Buffer.from(`${JSON.stringify(header)}\n`), chunk]);
}

function damaged(store: RecordStore, key: string): never {
  fail("backend-damaged", `The record "${key}" of ${store.label} is damaged. Restore it from a backup.`);
}

function parseHeader(line: string): Header | undefined {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}

export async function readHead(store: RecordStore, key: string, call?: StoreCall): Promise<Head | undefined> {
  const record = await store.get(key, call);
  if (!record) return undefined;
  const end = record.data.indexOf("\n");
  const header = parseHeader(record.data.toString("utf8", 0, end));
  if (header && header.format > FORMAT) {
    fail(
      "backend-format",
      `A newer Fairlead wrote the releases of ${store.label} (format ${header.format}; this one reads ${FORMAT}). ` +
        "Upgrade Fairlead.",
    );
  }
  if (header?.format !== FORMAT || !Number.isInteger(header.extraChunks)) damaged(store, key);
  return { header, chunk: record.data.subarray(end + 1), version: record.version };
}

export async function readDocument<T>(
  store: RecordStore,
  key: string,
  call?: StoreCall,
): Promise<{ value: T; head: Head } | undefined> {
  let incomplete: string | undefined;
  for (let reads = 0; reads < MAX_READS; reads++) {
    const head = await readHead(store, key, call);
    if (!head) return undefined;
    if (head.header.id === incomplete) damaged(store, key);
    const extra = await Promise.all(chunkKeys(key, head.header).map((chunkKey) => store.get(chunkKey, call)));
    if (extra.every((chunk) => chunk !== undefined)) {
      try {
        const bytes = Buffer.concat([head.chunk, ...extra.map(({ data }) => data)]);
        return { value: parseJson<T>(gunzipSync(bytes).toString()), head };
      } catch {
        damaged(store, key);
      }
    }
    // A writer may have switched the head and removed these chunks meanwhile.
    incomplete = head.header.id;
  }
  fail("backend-busy", `The releases of ${store.label} kept changing while they were read. Try again.`);
}

/** Changes a head's version and not its content, so that no write that the last holder has under way can land. */
export async function claimHead(store: RecordStore, key: string, writer: string, call?: StoreCall): Promise<void> {
  for (;;) {
    const head = await readHead(store, key, call);
    if (!head || head.header.writer === writer) return;
    const claimed = encodeHead({ ...head, header: { ...head.header, writer } });
    if (await store.put(key, claimed, head.version, call)) return;
  }
}
