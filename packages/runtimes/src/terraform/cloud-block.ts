import { posix } from "node:path";
import { fail, isObject, type Json, parseJson, type TerraformConfiguration } from "@fairlead/model";

export const ROOT_FILE = /^[^/]*\.(?:tf|tofu)(?:\.json)?$/;

/** Strings, comments and heredocs. */
const NOT_CODE = /"(?:[^"\\\n]|\\.)*"|(?:#|\/\/).*|\/\*[\s\S]*?\*\/|<<-?([\w-]+)\r?\n(?:.*\r?\n)*?[ \t]*\1\b/g;

function isInNative(text: string): boolean {
  const open: string[] = [];
  for (const [token, name = ""] of text.replace(NOT_CODE, "").matchAll(/(?:^[ \t]*(\w+)[ \t]*)?\{|\}/gm)) {
    if (token === "}") open.pop();
    else open.push(name);
    if (open.join() === "terraform,cloud") return true;
  }
  return false;
}

function isInJson(text: string): boolean {
  try {
    const blocks = [parseJson<Json>(text)].flat().flatMap((root) => (isObject(root) ? root.terraform : []));
    return blocks.some((block) => isObject(block) && "cloud" in block);
  } catch {
    // The program reports this.
    return false;
  }
}

/** Its runs are remote by default, where no plan can be saved here. Read as text, since `init` may make a workspace. */
export function refuseCloudBlock(step: string, { path, files }: TerraformConfiguration): void {
  for (const [name, file] of Object.entries(files)) {
    if (!ROOT_FILE.test(name) || !(name.endsWith(".json") ? isInJson : isInNative)(String(file))) continue;
    const remedy =
      "Move the state to a `backend` block, or drop the block and list the resources in importedResources.";
    const message = `Step ${step}: a \`cloud\` block is not supported, since plans must be made and saved here. ${remedy}`;
    fail("terraform-backend", message, { place: { file: posix.join(path, name) } });
  }
}
