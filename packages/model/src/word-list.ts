import { memo } from "./memo.ts";

interface Group {
  words: string[];
  sorted: boolean;
}

function groupCode(text: string, at: number): number {
  const code = (offset: number): number => text.charCodeAt(at + offset) & 0x7f;
  return (code(0) << 21) | (code(1) << 14) | (code(2) << 7) | code(3);
}

function lastUpTo(sorted: string[], key: string): string | undefined {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((sorted[middle] as string) <= key) low = middle + 1;
    else high = middle;
  }
  return sorted[low - 1];
}

/** Words of four or more characters. A look-up stays quick when thousands begin alike, as keys and URLs do. */
export class WordList {
  readonly #groups = new Map<number, Group>();

  add(word: string): void {
    const group = memo(this.#groups, groupCode(word, 0), () => ({ words: [], sorted: false }));
    group.words.push(word);
    group.sorted = false;
  }

  /** The length of the longest word that stands at `start` and that `accepts` takes, or 0. */
  longestAt(text: string, start: number, accepts: (text: string, start: number, end: number) => boolean): number {
    const group = this.#groups.get(groupCode(text, start));
    if (!group) return 0;
    if (!group.sorted) group.words.sort();
    group.sorted = true;
    // Any word that begins `key` also begins the last word that sorts up to it.
    for (let key = text.slice(start); key; ) {
      const word = lastUpTo(group.words, key);
      if (word === undefined) break;
      let shared = 0;
      if (key.slice(0, word.length) !== word) while (word[shared] === key[shared]) shared++;
      else if (accepts(text, start, start + word.length)) return word.length;
      else shared = word.length - 1;
      key = key.slice(0, shared);
    }
    return 0;
  }
}
