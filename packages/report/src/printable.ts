// Control characters but tab and line feed, the two Unicode line breaks, and the marks that reorder text on screen.
const UNPRINTABLE = /[^\P{Cc}\t\n]|[\u2028\u2029\p{Bidi_Control}\p{Cs}]/gu;

/** Spells out, as `\u001b`, each character that could steer a terminal or disguise what a reviewer reads. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

export function oneLine(text: string): string {
  return printable(text).replace(/[\t\n]+/g, " ");
}
