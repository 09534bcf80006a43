export { formatEvent } from "./event.ts";
export { oneLine, printable } from "./printable.ts";
export { formatProblems, formatTerminal } from "./terminal.ts";
export { describeOutcome, plural } from "./wording.ts";
