import type { Scratch } from "../rig/index.ts";
import type { Oracle } from "./oracle.ts";

export interface Edit {
  file: string;
  content: string;
  /** The value that the edited line ends with. */
  value: string;
}

const MAX_ATTEMPTS = 30;

const increment = (count: string): string => String(Number(count) + 1);

/** Lines that are usually safe to edit, the likeliest first. Each pattern matches only the value. */
const EDITS: [pattern: RegExp, change: (value: string) => string][] = [
  [/(?<=^[ -]*image: ["']?)[\w./-]+:[\w.-]+(?=["']?\r?$)/gm, (image) => `${image}-edited`],
  [/(?<=^ *(?:replicaCount|replicas|revisionHistoryLimit): )\d+(?=\r?$)/gm, increment],
  [/(?<=^ +(?!name:|namespace:|kind:)[\w.-]+: )[a-z][\w-]*(?=\r?$)/gim, (word) => `${word}-edited`],
  [/(?<=^ *[\w.-]+: )\d+(?=\r?$)/gm, increment],
];

/** The removed and added lines of a unified diff, less its file headers. */
export function changedLines(diff: string): string[] {
  return diff.split("\n").filter((line) => /^[+-]/.test(line) && !/^(\+\+\+|---) /.test(line));
}

function* candidates(files: Record<string, Buffer>): Generator<Edit> {
  const texts = Object.entries(files)
    .filter(([file]) => /\.ya?ml$/.test(file) && !/\/(ci|tests?|\.[^/]+)\//.test(file))
    .map(([file, bytes]) => [file, String(bytes)] as const);
  for (const [pattern, change] of EDITS) {
    for (const [file, text] of texts) {
      for (const { 0: old, index } of text.matchAll(pattern)) {
        const value = change(old);
        yield { file, value, content: text.slice(0, index) + value + text.slice(index + old.length) };
      }
    }
  }
}

/** An edit to one line of the files that, by kubectl, changes one line of the cluster. The oracle reads `copy`. */
export async function findOneLineEdit(files: Record<string, Buffer>, copy: Scratch, oracle: Oracle): Promise<Edit> {
  let attempts = 0;
  for (const edit of candidates(files)) {
    if (++attempts > MAX_ATTEMPTS) break;
    copy.write({ [edit.file]: edit.content });
    // An edit may leave a chart or kustomization that does not render.
    const diff = await oracle.diff().catch(() => undefined);
    copy.write({ [edit.file]: files[edit.file] ?? null });
    const lines = changedLines(diff?.stdout ?? "").filter((line) => !/^. {2}generation: /.test(line));
    if (diff?.code === 1 && lines.length === 2 && lines[1]?.includes(edit.value)) return edit;
  }
  throw new Error("found no one-line edit that changes exactly one line of the cluster");
}
