import { parseArgs } from "node:util";
import { FairleadError, fail } from "@fairlead/model";
import { pino } from "pino";
import { loadConfig } from "./config/load.ts";
import { manifestForm } from "./github/manifest.ts";
import { serve } from "./serve.ts";

const USAGE = `Usage: fairlead-worker --config FILE
       fairlead-worker --app-manifest WORKER_URL [--organization NAME] [--github-url URL] > app.html
`;

async function main(): Promise<void> {
  const text = { type: "string" } as const;
  const { values } = parseArgs({
    options: {
      config: text,
      "app-manifest": text,
      organization: text,
      "github-url": { ...text, default: "https://github.com" },
      help: { type: "boolean", short: "h" },
    },
  });
  if (values.help) return console.log(USAGE);
  const workerUrl = values["app-manifest"];
  if (workerUrl) return console.log(await manifestForm(workerUrl, values.organization, values["github-url"]));
  const config = await loadConfig(values.config ?? fail("usage", USAGE));
  const log = pino(
    { level: process.env.LOG_LEVEL || "info", timestamp: pino.stdTimeFunctions.isoTime },
    process.stdout,
  );
  const draining = new AbortController();
  for (const signal of ["SIGTERM", "SIGINT"]) process.on(signal, () => draining.abort());
  await serve(config, log, draining.signal);
}

try {
  await main();
  process.exit(0);
} catch (error) {
  const { message, stack, code } = error as NodeJS.ErrnoException;
  // A code marks the errors of flags, the network and the database, which a stack would not explain.
  console.error(error instanceof FairleadError || code ? message || code : stack);
  process.exit(1);
}
