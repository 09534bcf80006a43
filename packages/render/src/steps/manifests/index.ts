import { fail, lineCounter, problem } from "@fairlead/model";
import * as z from "zod";
import { isDirectory } from "../../checkout.ts";
import { type Manifest, manifestsOf, parseDocuments } from "../../documents.ts";
import { OPENING } from "../../expressions.ts";
import { pathSchema } from "../../field-schemas.ts";
import { allOrProblems } from "../../problems.ts";
import { PROJECT_FILE } from "../../project/file-name.ts";
import { reportSecretValues } from "../../secrets.ts";
import { decrypt, isEncrypted } from "../../sops.ts";
import { defineStepKind, type StepContext } from "../step-kind.ts";

function isManifestEntry(name: string, isFolder: boolean): boolean {
  if (isFolder) return !name.startsWith(".") && name !== "node_modules";
  // What Emacs and macOS leave beside a file.
  if (/^\.[#_]/.test(name)) return false;
  return (
    /\.(?:ya?ml|json)$/i.test(name) && !PROJECT_FILE.test(name) && !/^(?:kustomization|\.sops)\.ya?ml$/i.test(name)
  );
}

/** A key's last value wins, so the first of two objects with no `---` between them would vanish, and be pruned. */
function refuseJoined(text: string, file: string): void {
  let seen = new Set<string>();
  for (const { 1: key, index } of text.matchAll(/^(?:---|\.\.\.|(kind|metadata):)(?=\s)/gm)) {
    if (!key) seen = new Set();
    else if (!seen.has(key)) seen.add(key);
    else if (seen.size > 1) {
      const message = `This document has ${key} twice. Put a line with --- between objects.`;
      fail("invalid-yaml", message, { place: { file, line: lineCounter(text)(index) } });
    }
  }
}

async function readFile(path: string, template: boolean, context: StepContext): Promise<Manifest[]> {
  const { checkout, once, onSecret, expressions, variables } = context;
  const file = checkout.nameOf(path);
  const { text, documents, secrets } = await once(["documents", checkout.root, path], async () => {
    const text = checkout.read(path);
    const documents = parseDocuments(text, file, onSecret);
    refuseJoined(text, file);
    const values = documents.map(({ value }) => value);
    if (!values.some(isEncrypted)) return { text, documents, secrets: undefined };
    const clear = await decrypt({ file, text, documents: values }, context);
    return { ...clear, documents: parseDocuments(clear.text, file, onSecret) };
  });
  const fills = template && text.includes(OPENING);
  return once(["file", checkout.root, path, fills && variables], async () => {
    const read = documents.map(async ({ value, line }) => {
      const source = { file, text, line };
      if (!fills) return manifestsOf(value, source);
      const filled = await expressions.evaluate(value, variables, source);
      reportSecretValues(filled, onSecret);
      return manifestsOf(filled, source);
    });
    const found = await allOrProblems(read);
    // The lines of the decrypted text are not the file's.
    const decrypted = (index: number, { object }: Manifest): Manifest => ({
      object,
      place: { file },
      secrets: secrets?.[index],
    });
    return secrets ? found.flatMap((own, index) => own.map((manifest) => decrypted(index, manifest))) : found.flat();
  });
}

export const manifests = defineStepKind({
  fields: {
    manifests: pathSchema.describe("A file, or a folder whose .yaml, .yml and .json files are read recursively."),
    template: z.boolean().optional().describe("Fill in `${{ }}` in these manifests. Default: false."),
  },
  async render(step, context) {
    const { checkout, directory, settingsFiles, once, place, name } = context;
    const paths = once(["manifests", checkout.root, directory, step.manifests], () => {
      const top = checkout.resolve(directory, step.manifests);
      if (!isDirectory(top)) return [top];
      const found = checkout.files(top, isManifestEntry).map(({ path }) => path);
      return found.filter((path) => !settingsFiles.includes(path));
    });
    if (paths.length === 0) {
      const message = `Step ${name}: the folder ${step.manifests} holds no .yaml, .yml or .json file.`;
      context.warn(problem("no-manifests", message, { place }));
    }
    const files = await allOrProblems(paths.map((path) => readFile(path, step.template ?? false, context)));
    return { manifests: files.flat() };
  },
});
