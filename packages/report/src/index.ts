export { formatEvent } from "./event.ts";
export { formatMarkdown, type MarkdownOptions } from "./markdown/index.ts";
export { printable } from "./printable.ts";
export { formatProblems, formatTerminal } from "./terminal.ts";
export { describeOutcome, plural } from "./wording.ts";
