export interface WorkflowCommand {
  name: string;
  properties: Record<string, string>;
  message: string;
}

const KNOWN = new Set(
  `add-mask add-matcher add-path debug echo endgroup error group notice remove-matcher save-state set-env set-output
  stop-commands warning`.split(/\s+/),
);

function unescaped(text: string): string {
  return text.replace(/%(0D|0A|3A|2C|25)/g, decodeURIComponent);
}

function parseLine(line: string): WorkflowCommand | undefined {
  // The older form counts anywhere in a line.
  const found = /^\s*::([^ ]+?)(?: (.*?))?::(.*)$/s.exec(line) ?? /##\[([^ \]]+)(?: ([^\]]*))?\](.*)$/s.exec(line);
  if (!found) return undefined;
  const [, name = "", properties = "", message = ""] = found;
  const pairs = [...properties.matchAll(/([^=,]+)=([^,]*)/g)].map(([, key, value = ""]) => [key, unescaped(value)]);
  return { name, properties: Object.fromEntries(pairs), message: unescaped(message) };
}

/** Splits a step's output as the runner does: the commands that it obeys, and the lines that it shows. */
export function readLog(output: string): { commands: WorkflowCommand[]; log: string } {
  const commands: WorkflowCommand[] = [];
  const shown: string[] = [];
  let resumeWord: string | undefined;
  for (const line of output.split(/\r\n|\r|\n/)) {
    const command = parseLine(line);
    if (resumeWord !== undefined && command?.name === resumeWord) resumeWord = undefined;
    else if (resumeWord !== undefined || !command || !KNOWN.has(command.name)) shown.push(line);
    else if (command.name === "stop-commands") resumeWord = command.message;
    else commands.push(command);
  }
  return { commands, log: shown.join("\n") };
}
