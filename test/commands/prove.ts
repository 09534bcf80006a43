// `npm run prove -- FOLDER [--no-wait] [--no-webhooks]`: checks Fairlead against kubectl on any folder.
import { statSync } from "node:fs";
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { startControlPlane } from "../rig/index.ts";
import { prove } from "./proof.ts";

const { values, positionals } = parseArgs({
  options: { "no-wait": { type: "boolean" }, "no-webhooks": { type: "boolean" } },
  allowPositionals: true,
});
// npm runs scripts in the repository's root, and INIT_CWD is where the user was.
const folder = resolve(process.env.INIT_CWD ?? "", positionals[0] ?? "");
if (positionals.length !== 1 || !statSync(folder, { throwIfNoEntry: false })?.isDirectory()) {
  console.error(
    "usage: npm run prove -- FOLDER [--no-wait] [--no-webhooks]\nFOLDER holds manifests, a kustomization or a Helm chart.",
  );
  process.exit(1);
}

// Exiting in good order removes the scratch folders.
process.on("SIGINT", () => process.exit(130));

const cluster = await startControlPlane({
  controllers: true,
  apiServerArgs: values["no-webhooks"]
    ? ["--disable-admission-plugins=MutatingAdmissionWebhook,ValidatingAdmissionWebhook"]
    : [],
});
try {
  for await (const passed of prove(cluster, folder, { wait: !values["no-wait"] })) console.log(`ok      ${passed}`);
} catch (error) {
  console.error(`FAILED  ${(error as Error).message}`);
  process.exitCode = 1;
} finally {
  await cluster.stop();
}
