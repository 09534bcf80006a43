import { existsSync } from "node:fs";
import { delimiter, resolve } from "node:path";
import { type Allowance, fail, withheldVariables } from "@fairlead/model";

export type Environment = Record<string, string | undefined>;

export function findProgram(): string {
  const { FAIRLEAD_TERRAFORM: chosen, PATH = "" } = process.env;
  const candidates = (chosen ? [chosen] : ["tofu", "terraform"]).flatMap((name) =>
    name.includes("/") ? resolve(name) : PATH.split(delimiter).map((folder) => resolve(folder, name)),
  );
  const missing = `${chosen ? `The program ${chosen} was not` : "Neither tofu nor terraform was"} found.`;
  const found =
    candidates.find(existsSync) ?? fail("program-missing", `${missing} Install it, or add its folder to PATH.`);
  // The setup-opentofu and setup-terraform actions move the program there. The wrapper that they put in its place
  // hides exit codes, passes no signal on, and copies what is printed, secrets too, into the job's outputs.
  return existsSync(`${found}-bin`) ? `${found}-bin` : found;
}

export function programEnvironment(allow: Allowance | undefined): Environment {
  const env: Environment = { ...process.env, ...withheldVariables(allow) };
  // The program runs in another folder, where these would mean something else.
  for (const name of ["TF_CLI_CONFIG_FILE", "TF_PLUGIN_CACHE_DIR"]) env[name] &&= resolve(env[name]);
  return { ...env, TF_IN_AUTOMATION: "1", TF_INPUT: "0", CHECKPOINT_DISABLE: "1" };
}
