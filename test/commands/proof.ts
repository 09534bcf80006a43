import { join } from "node:path";
import type { Change } from "@fairlead/model";
import { type ActionRun, runAction } from "../rig/action.ts";
import { startGitHub, type WorkflowEvent } from "../rig/github/index.ts";
import { type Cluster, readFiles, scratchProject, uniqueName } from "../rig/index.ts";
import { changedLines, findOneLineEdit } from "./one-line-edit.ts";
import { detectKind, type ObjectName, oracleFor, RELEASE_NAME } from "./oracle.ts";

const SOURCE = "source";

function check(holds: boolean, failure: string): void {
  if (!holds) throw new Error(failure);
}

const changesOf = ({ result }: ActionRun): Change[] => result.targets.flatMap(({ changes }) => changes);
const describe = (changes: Change[]): string =>
  changes
    .map(({ action, id, reason, diff }) => `${action} ${id}\n${action === "hook" ? `  ${reason}` : diff}`)
    .join("\n");
const idOf = ({ apiVersion, kind, namespace, name }: ObjectName): string =>
  [apiVersion, kind, namespace, name].filter(Boolean).join(":");

/** A long comment shortens ids to a line of names for each kind. */
function lists(comment: string, object: ObjectName): boolean {
  const { kind, namespace, name } = object;
  const hasName = (line: string): boolean => {
    const words = line.split(/[` ]/);
    const inNamespace = words.includes(name) && (!namespace || words.includes(namespace));
    return words.includes(kind) && (inNamespace || words.includes(`${namespace}/${name}`));
  };
  const id = idOf(object);
  return comment.includes(`>${id}<`) || comment.includes(`\`${id}\``) || comment.split("\n").some(hasName);
}

/** Takes a folder through the built Action. Yields each check that passes, and throws at the first that does not. */
export async function* prove(cluster: Cluster, folder: string, { wait }: { wait: boolean }): AsyncGenerator<string> {
  const kind = detectKind(folder);
  const files = readFiles(folder, SOURCE);
  const name = uniqueName("proof");
  const step = { name: RELEASE_NAME, [kind]: kind === "helm" ? { chart: `./${SOURCE}` } : SOURCE };
  const project = { name, targets: { main: { namespace: name } }, steps: [step] };
  const copy = scratchProject(files);
  const oracle = await oracleFor(cluster, join(copy.directory, SOURCE), name);

  await using github = await startGitHub();
  const workflow = async (what: string, event: WorkflowEvent, inputs = {}): Promise<ActionRun> => {
    const options = { kubeconfig: cluster.kubeconfig, inputs: { wait: String(wait), timeout: "2m", ...inputs } };
    const run = await runAction(github, event, options);
    check(run.code === 0, `${what} failed\n${run.errors.join("\n") || run.log}`);
    return run;
  };

  const first = github.openPullRequest({ ...files, "fairlead.yaml": project });
  const planned = changesOf(await workflow("the first plan", first.event()));
  const comment = first.comments().join("\n");
  yield `a pull request with a ${kind} step plans ${planned.length} changes`;

  await workflow("the apply", first.merge());
  const objects = await oracle.objects();
  yield `the merge applies it, and kubectl finds all ${objects.length} objects`;

  const created = new Set(planned.filter(({ action }) => action === "create").map(({ id }) => id));
  const unlisted = objects.filter((object) => !created.has(idOf(object)) || !lists(comment, object)).map(idOf);
  check(unlisted.length === 0, `the comment did not list\n${unlisted.join("\n")}`);
  yield `the comment listed every one of them, in ${Buffer.byteLength(comment)} bytes`;

  const idle = github.openPullRequest({ "README.md": "Nothing to deploy.\n" });
  for (const full of ["false", "true"]) {
    const again = await workflow("the second plan", idle.event(), { full });
    check(
      again.outputs.changed === "false",
      `the second plan (full: ${full}) is not empty\n${describe(changesOf(again))}`,
    );
  }
  yield "a second plan is empty, also when it dry-runs everything";

  const { code, stdout, stderr } = await oracle.diff();
  check(code === 0, `kubectl diff --server-side exits with ${code}\n${stdout}${stderr}`);
  const generated = await oracle.generated();
  const but = generated.length > 0 ? `, but for what the chart generates: ${generated.join(", ")}` : "";
  yield `kubectl diff --server-side finds no difference${but}`;

  const { file, content, value } = await findOneLineEdit(files, copy, oracle);
  const edit = github.openPullRequest({ [file]: content });
  const changes = changesOf(await workflow("the plan of an edit", edit.event())).filter(
    ({ action }) => action !== "hook",
  );
  // Any edit renews the chart's random Pod annotations, as it does with Helm.
  const lines = changes
    .flatMap(({ diff }) => changedLines(diff))
    .filter((line) => !generated.some((name) => line.includes(` ${name}: `)));
  const isOneLine =
    (changes.length === 1 || generated.length > 0) && lines.length === 2 && Boolean(lines[1]?.includes(value));
  check(isOneLine, `a one-line edit of ${file} is planned as\n${describe(changes)}`);
  check(edit.comments().join("\n").includes(lines.join("\n")), `the comment does not show\n${lines.join("\n")}`);
  yield `a one-line edit of ${file.slice(SOURCE.length + 1)} shows as a one-line diff\n${lines.join("\n")}`;
}
