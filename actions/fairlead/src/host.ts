import { appendFile, mkdtemp, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { info, setOutput } from "@actions/core";
import { run } from "@fairlead/core";
import type { Host } from "@fairlead/github";
import { hasChanges, headCommit, repositoryRoot, runGit, stringifyJson } from "@fairlead/model";
import { formatProblems, formatTerminal } from "@fairlead/report";

const GIT_TIMEOUT_MS = 120_000;

/** The flows' view of a runner whose checkout holds `directory`. */
export function runnerHost(directory: string): Host {
  const root = repositoryRoot(directory);
  return {
    run,

    async publish(result, summary) {
      info(formatTerminal(result, { color: false }) + formatProblems(result, { color: false }));
      const file = join(await mkdtemp(join(process.env.RUNNER_TEMP ?? tmpdir(), "fairlead-")), "result.json");
      await writeFile(file, stringifyJson(result, 2));
      setOutput("changed", hasChanges(result));
      setOutput("result-file", file);
      if (process.env.GITHUB_STEP_SUMMARY) await appendFile(process.env.GITHUB_STEP_SUMMARY, `${summary}\n`);
    },

    async checkout() {
      // A shallow clone hides a commit's parents from all but its raw text.
      const [commit, text] = await Promise.all([
        headCommit(root),
        runGit(root, ["cat-file", "commit", "HEAD"]).catch(() => ""),
      ]);
      const [header = ""] = text.split("\n\n");
      return commit ? { commit, parents: header.match(/(?<=^parent )\w+/gm) ?? [] } : undefined;
    },

    async changedSince(commit) {
      const git = (...args: string[]): Promise<string> =>
        runGit(root, args, { env: { GIT_TERMINAL_PROMPT: "0" }, signal: AbortSignal.timeout(GIT_TIMEOUT_MS) });
      const list = async (): Promise<string[]> =>
        (await git("diff-tree", "-r", "-z", "--name-only", "--end-of-options", commit, "HEAD"))
          .split("\0")
          .filter(Boolean);
      return list()
        .catch(() => git("fetch", "--no-tags", "--depth=1", "--end-of-options", "origin", commit).then(list))
        .catch(() => undefined);
    },
  };
}
