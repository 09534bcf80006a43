import { type Event, formatTarget } from "@fairlead/model";
import { formatEvent } from "@fairlead/report";

const REDRAW_MS = 100;
const MAX_STATUS_LINES = 8;

/** In a pipe, a line for each event. On a terminal, what is being waited for, redrawn in place. */
export class Progress {
  readonly #stream: NodeJS.WriteStream;
  readonly #inPlace: boolean;
  readonly #logs: boolean;
  /** The latest line of each target and of each resource that is awaited. */
  readonly #status = new Map<string, string>();
  #lines: string[] = [];
  #drawn = 0;
  #timer?: NodeJS.Timeout;

  /** `logs`: whether a pipe gets lines too. A command that only reads is over too soon to need them. */
  constructor(stream: NodeJS.WriteStream, logs: boolean) {
    this.#stream = stream;
    this.#inPlace = stream.isTTY === true && process.env.TERM !== "dumb";
    this.#logs = logs;
  }

  show(event: Event): void {
    const line = formatEvent(event);
    if (this.#inPlace) this.#track(event, line);
    else if (line && this.#logs) this.#lines.push(line);
    this.#timer ??= setTimeout(() => this.#draw(), REDRAW_MS);
  }

  /** Writes what is pending and takes the status off the screen. */
  clear(): void {
    this.#status.clear();
    this.#draw();
  }

  #track(event: Event, line: string | undefined): void {
    const target = `${formatTarget(event)} `;
    if (event.type === "finished") {
      for (const key of this.#status.keys()) if (key.startsWith(target)) this.#status.delete(key);
    } else if (event.type === "health" && event.health.state === "ready") {
      this.#status.delete(target + event.health.id);
    } else if (line) {
      this.#status.set(event.type === "health" ? target + event.health.id : target, line);
    }
  }

  #draw(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const status = [...this.#status.values()];
    const hidden = status.length - MAX_STATUS_LINES;
    // A wrapped line would take more rows than are erased.
    const rows = [...status.slice(0, MAX_STATUS_LINES), ...(hidden > 0 ? [`and ${hidden} more`] : [])].map((line) =>
      line.slice(0, (this.#stream.columns || 80) - 1),
    );
    const erase = this.#drawn > 0 ? `\u001b[${this.#drawn}A\u001b[J` : "";
    const text = erase + [...this.#lines, ...rows].map((line) => `${line}\n`).join("");
    if (text) this.#stream.write(text);
    this.#lines = [];
    this.#drawn = rows.length;
  }
}
