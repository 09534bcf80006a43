import { withDeadline } from "./deadline.ts";

/** Keeps the texts that a user's regular expression matches as a whole. Undefined if `pattern` is none. */
export function patternFilter(pattern: string): ((texts: string[]) => string[]) | undefined {
  try {
    // Compiled alone first, or "a)|(b" would slip out of the anchors.
    const whole = new RegExp(`^(?:${new RegExp(pattern).source})$`);
    const subject = `The pattern ${JSON.stringify(pattern)}`;
    return (texts) => withDeadline("bad-pattern", subject, () => texts.filter((text) => whole.test(text)));
  } catch {
    return undefined;
  }
}
