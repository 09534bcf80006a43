import { type Event, formatTarget } from "@fairlead/model";
import { oneLine } from "./printable.ts";
import { ACTIONS, describeCanary, plural } from "./wording.ts";

function describe(event: Event): string | undefined {
  switch (event.type) {
    case "phase":
      if (event.phase !== "applying" && event.phase !== "destroying") return undefined;
      return event.revision === undefined ? event.phase : `${event.phase} revision ${event.revision}`;
    case "lock-wait":
      return `waiting for the lock held by ${event.holder}`;
    case "planned":
      return `planned ${plural(event.changes, "change")}`;
    case "changed":
      return `${event.action === "hook" ? "ran" : ACTIONS[event.action].done} ${event.id}`;
    case "health": {
      const { id, state, message } = event.health;
      return `${id} ${state === "failed" ? "failed" : `is ${state}`}${message ? `: ${message}` : ""}`;
    }
    case "canary":
      return describeCanary(event.canary);
    case "finished":
      return undefined;
  }
}

/** One plain line, or nothing for an event that the result says better. */
export function formatEvent(event: Event): string | undefined {
  const text = describe(event);
  return text && oneLine(`${formatTarget(event)}: ${text}`);
}
