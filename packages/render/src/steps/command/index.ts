import { fail, requirePrivilege } from "@fairlead/model";
import * as z from "zod";
import { manifestsOfOutput } from "../../documents.ts";
import { defineStepKind } from "../step-kind.ts";

export const command = defineStepKind({
  fields: {
    command: z
      .array(z.union([z.string(), z.int()], "must be text, so put it in quotes"))
      .min(1)
      .describe("A program that prints manifests, and its arguments. It runs in the project's folder, with no shell."),
  },
  async render(step, { directory, untrusted, allow, once, run, onSecret }) {
    if (untrusted) fail("untrusted", "A command step is not run for an untrusted checkout, such as a fork.");
    requirePrivilege(allow, "command");
    const [program, ...args] = step.command.map(String);
    if (!program) fail("invalid-project", "The command's first word is empty. Name a program.");
    const manifests = await once(["command", directory, step.command], async () =>
      manifestsOfOutput(await run(program, args, { cwd: directory }), program, undefined, onSecret),
    );
    return { manifests };
  },
});
