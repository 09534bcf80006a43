// `keys` and `values` list a map in another order at each render, so no plan would stay empty. Here they go by key,
// which is one of the orders that Helm itself could give.
import { gunzipSync, gzipSync } from "node:zlib";
import { stringsIn } from "../../values.ts";
import { allFilesOf, archiveEntries, MAX_ARCHIVE_DEPTH } from "./archive.ts";
import type { Job } from "./job.ts";
import { type Rewrite, rewriteCalls, rewrittenPieces } from "./template-calls.ts";
import { UNORDERED_FUNCTION } from "./traits.ts";

const TEMPLATE = /^(?:charts\/[^/]+\/)*templates\//;
const ARCHIVE = /^(?:charts\/[^/]+\/)*charts\/[^/]+\.tgz$/;
const BLOCK = 512;

/** `include` returns only text, so these leave their list in the dict that comes first, and print its key. */
const HELPERS = [
  '{{ define "fairlead.keys" }}{{ $all := list }}',
  "{{ range $map := rest . }}{{ $all = concat $all (keys $map | sortAlpha) }}{{ end }}",
  '{{ $_ := set (first .) "list" (toStrings $all) }}list{{ end }}',
  '{{ define "fairlead.values" }}{{ $all := list }}',
  "{{ if values (last .) }}{{ range last . }}{{ $all = append $all . }}{{ end }}{{ end }}",
  '{{ $_ := set (first .) "list" $all }}list{{ end }}',
].join("");

const inOrder: Rewrite = (word, at, template) => {
  if (word !== "keys" && word !== "values") return [word];
  // Helm refuses a missing field only as a direct argument, so that call is still made.
  const fields = /^(?:\s+[$.][^ \t\r\n|)}]*)+/.exec(template.slice(at))?.[0];
  const holder = fields ? `dict "list" (${word}${fields})` : "dict";
  return [`list ($fairlead${at} := ${holder})`, ` | include "fairlead.${word}" | get $fairlead${at}`];
};

const inOrderThroughTpl: Rewrite = (word, at, template) =>
  word === "tpl" ? ["list", ' | include "fairlead.tpl"'] : inOrder(word, at, template);

/** A value or a file may be only copied, so its actions are replaced on their way into `tpl` and nowhere else. */
function tplHelper(texts: string[]): string {
  const literal = (text: string): string => `(b64dec "${Buffer.from(text, "latin1").toString("base64")}")`;
  const actions = texts
    .filter((text) => UNORDERED_FUNCTION.test(text))
    .flatMap((text) => [...rewrittenPieces(text, inOrder)])
    .filter(([written, rewritten]) => written !== rewritten);
  const edits = Array.from(new Map(actions), (pair) => ` | replace ${pair.map(literal).join(" ")}`).join("");
  return edits && `{{ define "fairlead.tpl" }}{{ tpl (first .${edits}) (last .) }}{{ end }}`;
}

type Edit = (name: string, content: Buffer) => Buffer;

/** It stays an archive, since a folder would fall under its parent's .helmignore. Unedited entries keep their bytes. */
function editedArchive(archive: Buffer, edit: Edit): Buffer {
  const entries = [...archiveEntries(archive)];
  const edited = entries.map(([name, content]) => edit(name.replace(/^[^/]*\//, ""), content));
  if (entries.every(([, content], index) => content === edited[index])) return archive;
  const tar = gunzipSync(archive);
  const parts: Buffer[] = [];
  for (let at = 0; at < tar.length; ) {
    const header = tar.subarray(at, at + BLOCK);
    const size = Math.max(0, Number.parseInt(header.toString("latin1", 124, 136), 8) || 0);
    const end = at + BLOCK + Math.ceil(size / BLOCK) * BLOCK;
    const content = size > 0 && !"xL".includes(header.toString("latin1", 156, 157)) ? edited.shift() : undefined;
    if (content) {
      header.write(`${content.length.toString(8).padStart(11, "0")}\0`, 124);
      const checksum = header.fill(" ", 148, 156).reduce((sum, byte) => sum + byte);
      header.write(`${checksum.toString(8).padStart(6, "0")}\0`, 148);
      parts.push(header, content, Buffer.alloc(-content.length & (BLOCK - 1)));
    } else parts.push(tar.subarray(at, end));
    at = end;
  }
  return gzipSync(Buffer.concat(parts), { level: 1 });
}

/** The job with a chart whose `keys` and `values` go by key. Its templates keep their line numbers. */
export function orderedJob(job: Job): Job {
  const { chart, values, traits } = job;
  if (!traits.varies) return job;
  const throughTpl = tplHelper([
    ...Array.from(stringsIn(values.documents), ([text]) => Buffer.from(text).toString("latin1")),
    ...[...allFilesOf(chart.files)]
      .filter(([name, content]) => !/(?:^|\/)templates\//.test(name) && content.includes("{{"))
      .map(([, content]) => content.toString("latin1")),
  ]);
  const editAt =
    (depth: number): Edit =>
    (name, content) => {
      if (depth < MAX_ARCHIVE_DEPTH && (ARCHIVE.test(name) || (depth === 0 && name === chart.entry)))
        return editedArchive(content, editAt(depth + 1));
      const text = TEMPLATE.test(name) ? content.toString("latin1") : "";
      if (!throughTpl && !UNORDERED_FUNCTION.test(text)) return content;
      const ordered = rewriteCalls(text, throughTpl ? inOrderThroughTpl : inOrder);
      return ordered === text ? content : Buffer.from(ordered + HELPERS + throughTpl, "latin1");
    };
  const files = new Map(Array.from(chart.files, ([name, content]) => [name, editAt(0)(name, content)]));
  return { ...job, chart: { ...chart, files } };
}
