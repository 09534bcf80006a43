import { gunzipSync } from "node:zlib";
import { MAX_CHART_BYTES } from "./chart-files.ts";

/** What templates might do. A false is certain; a true may be a mere word in a comment. */
export interface Traits {
  readsCluster: boolean;
  varies: boolean;
}

const READS_CLUSTER = /\b(?:lookup|Capabilities)\b/;
const KUBE_VERSION_LIMIT = /\bkubeVersion["']?\s*:/;
const VARYING_FUNCTION =
  /(?<![.$\w])(?:rand[A-Z]\w*|uuidv4|shuffle|now|ago|date(?:InZone|_in_zone)?|htmlDate\w*|durationRound|gen[A-Z]\w*|htpasswd|bcrypt|encryptAES)\b/;
/** These two list a map in no fixed order. */
const UNORDERED_FUNCTION = /(?<![.$\w])(?:keys|values)\s+[.$(]|\|\s*(?:keys|values)\b/;
const TAR_BLOCK = 512;
const MAX_ARCHIVE_DEPTH = 5;
const UNKNOWN: Traits = { readsCluster: true, varies: true };

function* tarContents(tar: Buffer): Generator<Buffer> {
  for (let offset = 0; offset < tar.length; ) {
    const size = Math.max(0, Number.parseInt(tar.toString("latin1", offset + 124, offset + 136), 8) || 0);
    offset += TAR_BLOCK;
    if (size > 0) yield tar.subarray(offset, offset + size);
    offset += Math.ceil(size / TAR_BLOCK) * TAR_BLOCK;
  }
}

function traitsOfFile(content: Buffer, depth: number): Traits {
  if (content[0] === 0x1f && content[1] === 0x8b) {
    if (depth >= MAX_ARCHIVE_DEPTH) return UNKNOWN;
    try {
      return traitsOf(tarContents(gunzipSync(content, { maxOutputLength: MAX_CHART_BYTES })), depth + 1);
    } catch {
      return UNKNOWN;
    }
  }
  const text = content.toString("latin1");
  // Through `tpl`, any file or value with an action in it can be a template.
  const isTemplate = text.includes("{{");
  return {
    readsCluster: KUBE_VERSION_LIMIT.test(text) || (isTemplate && READS_CLUSTER.test(text)),
    varies: isTemplate && (VARYING_FUNCTION.test(text) || UNORDERED_FUNCTION.test(text)),
  };
}

export function traitsOf(contents: Iterable<Buffer>, depth = 0): Traits {
  const all = Array.from(contents, (content) => traitsOfFile(content, depth));
  return { readsCluster: all.some(({ readsCluster }) => readsCluster), varies: all.some(({ varies }) => varies) };
}
