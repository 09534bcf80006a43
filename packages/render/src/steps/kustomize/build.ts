import { fail, ProgramError } from "@fairlead/model";
import { type Manifest, manifestsOfOutput, parseDocuments } from "../../documents.ts";
import { userProblems } from "../../problems.ts";
import type { StepContext } from "../step-kind.ts";
import { type Inputs, traceInputs } from "./inputs.ts";

async function runKustomize(folder: string, { run }: StepContext): Promise<string> {
  try {
    return await run("kustomize", ["build", folder]);
  } catch (error) {
    if (userProblems(error)[0]?.code !== "program-missing") throw error;
    const installHint =
      "Nor was kustomize. Install either: https://kubectl.docs.kubernetes.io/installation/kustomize/ tells how.";
    return run("kubectl", ["kustomize", folder], { installHint });
  }
}

/** Kustomize's errors quote its input, and a failed build prints no Secrets to learn the values from. */
function reportInputSecrets({ files, secretFiles }: Inputs, { checkout, onSecret }: StepContext): void {
  for (const path of files) {
    try {
      const text = checkout.read(path);
      if (!secretFiles.has(path)) parseDocuments(text, path, onSecret);
      else for (const value of text.match(/(?<==).+|^[^=\n]+$/gm) ?? []) onSecret(value.trim());
    } catch (error) {
      // Not every input is YAML, or even text.
      userProblems(error);
    }
  }
}

export async function build(folder: string, context: StepContext): Promise<Manifest[]> {
  const { checkout, onSecret } = context;
  const inputs = traceInputs(folder, context);
  const place = { file: checkout.nameOf(inputs.kustomization) };
  try {
    return manifestsOfOutput(await runKustomize(folder, context), "kustomize", place, onSecret);
  } catch (error) {
    if (!(error instanceof ProgramError)) throw error;
    reportInputSecrets(inputs, context);
    const reason = error.stderr
      .replace(/^# Warning:.*\n/gm, "")
      .replaceAll(`${checkout.root}/`, "")
      // Go prints bytes as numbers, in which no masker would know a secret.
      .replace(/\[\d+(?: \d+){3,}\]/g, "[…]");
    return fail("kustomize-failed", `Kustomize failed: ${reason.replace(/^error: /i, "")}`, { place });
  }
}
