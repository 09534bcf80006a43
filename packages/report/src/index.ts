export { formatEvent } from "./event.ts";
export { formatMermaid } from "./graph.ts";
export { formatHtml, writeHtml } from "./html.ts";
export { formatCanaries } from "./markdown/canaries.ts";
export { formatMarkdown, type MarkdownOptions } from "./markdown/index.ts";
export { printable } from "./printable.ts";
export { formatProblems, formatTerminal } from "./terminal.ts";
export { byUrgency, describePrediction, isEventful, timelineOf } from "./timeline.ts";
export { describeOutcome, labelsOf, plural } from "./wording.ts";
