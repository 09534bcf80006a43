import { archiveEntries, MAX_ARCHIVE_DEPTH } from "./archive.ts";

/** What templates might do. A false is certain; a true may be a mere word in a comment. */
export interface Traits {
  readsCluster: boolean;
  looksUp: boolean;
  varies: boolean;
  /** It calls `now` or `randInt`, on which two renders may well agree. */
  readsClock: boolean;
  /** It tells an install from an upgrade. */
  readsOperation: boolean;
  readsRevision: boolean;
  /** A values schema refers to a URL or a file, which Helm would fetch. */
  fetches: boolean;
}

const READS_CLUSTER = /\b(?:lookup|Capabilities)\b/;
const KUBE_VERSION_LIMIT = /\bkubeVersion["']?\s*:/;
const VARYING_FUNCTION =
  /(?<![.$\w])(?:rand[A-Z]\w*|uuidv4|shuffle|now|ago|date(?:InZone|_in_zone)?|htmlDate\w*|durationRound|gen[A-Z]\w*|htpasswd|bcrypt|encryptAES)\b/;
const CLOCK = /\{\{[^}]{0,400}(?<![.$\w])(?:now|randInt)\b/;
/** These two list a map in no fixed order. */
export const UNORDERED_FUNCTION = /(?<![.$\w])(?:keys|values)\s+[.$(]|\|\s*(?:keys|values)\b/;
const UNKNOWN: Traits = {
  readsCluster: true,
  looksUp: true,
  varies: true,
  readsClock: true,
  readsOperation: true,
  readsRevision: true,
  fetches: true,
};

const OUTSIDE_SCHEMA = /"\$(?:ref|dynamicRef|recursiveRef)":"(?!#)|"\$schema":"(?!https?:\/\/json-schema\.org\/)/;

function refersOutside(text: string): boolean {
  try {
    // Written anew, so that no escape hides a key.
    return OUTSIDE_SCHEMA.test(JSON.stringify(JSON.parse(text.replace(/^\xef\xbb\xbf/, ""))));
  } catch {
    return false;
  }
}

function traitsOfFile(content: Buffer, depth: number): Traits {
  if (content[0] === 0x1f && content[1] === 0x8b) {
    if (depth >= MAX_ARCHIVE_DEPTH) return UNKNOWN;
    try {
      return traitsOf(
        Array.from(archiveEntries(content), ([, file]) => file),
        depth + 1,
      );
    } catch {
      return UNKNOWN;
    }
  }
  const text = content.toString("latin1");
  // Through `tpl`, any file or value with an action in it can be a template.
  const isTemplate = text.includes("{{");
  return {
    readsCluster: KUBE_VERSION_LIMIT.test(text) || (isTemplate && READS_CLUSTER.test(text)),
    looksUp: isTemplate && /\blookup\s+["$.(]/.test(text),
    readsOperation: isTemplate && /\bIs(?:Install|Upgrade)\b/.test(text),
    readsRevision: isTemplate && /\.Revision\b/.test(text),
    readsClock: isTemplate && CLOCK.test(text),
    fetches: refersOutside(text),
    varies: isTemplate && (VARYING_FUNCTION.test(text) || UNORDERED_FUNCTION.test(text)),
  };
}

export function traitsOf(contents: Iterable<Buffer>, depth = 0): Traits {
  return anyOf(Array.from(contents, (content) => traitsOfFile(content, depth)));
}

export function anyOf(all: Traits[]): Traits {
  const traits = { ...UNKNOWN };
  for (const name of Object.keys(traits) as (keyof Traits)[]) traits[name] = all.some((one) => one[name]);
  return traits;
}
