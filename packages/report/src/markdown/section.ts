import { plural } from "../wording.ts";

/** Whole items, any of which can be left out without breaking the rest. */
export interface Section {
  /** Wraps the items, joined by line breaks. */
  frame(items: string): string;
  /** `count` is how many of `noun` an item stands for. */
  items: { text: string; count: number }[];
  noun: string;
}

export function section(heading: string, noun: string, lines: string[]): Section {
  return { frame: (items) => `${heading}\n${items}`, items: lines.map((text) => ({ text, count: 1 })), noun };
}

export function bytes(text: string): number {
  return Buffer.byteLength(text);
}

/** Empty, or ending in a blank line. */
export function whole({ frame, items }: Section): string {
  return items.length > 0 ? `${frame(items.map(({ text }) => text).join("\n"))}\n\n` : "";
}

const NOTE_BYTES = 100;

/** The items that fit in `room` bytes, and a count of the others. */
export function fit(full: Section, room: number, rest: string): string {
  const text = whole(full);
  if (bytes(text) <= room) return text;
  let left = room - bytes(full.frame("")) - NOTE_BYTES;
  let cut = 0;
  const items = full.items.filter((item) => {
    const fits = bytes(item.text) < left;
    if (fits) left -= bytes(item.text) + 1;
    else cut += item.count;
    return fits;
  });
  return `${whole({ ...full, items })}**Not shown: ${plural(cut, full.noun)}.** See ${rest}.\n\n`;
}
