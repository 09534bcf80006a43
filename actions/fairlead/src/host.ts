import { appendFile, mkdtemp, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { info, setOutput } from "@actions/core";
import { run } from "@fairlead/core";
import type { Host } from "@fairlead/github";
import { fail, hasChanges, headCommit, repositoryRoot, runGit, stringifyJson } from "@fairlead/model";
import { formatProblems, formatTerminal } from "@fairlead/report";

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

    async fetch(commit) {
      const succeeds = (...args: string[]): Promise<boolean> =>
        runGit(root, args, { env: { GIT_TERMINAL_PROMPT: "0" } }).then(
          () => true,
          () => false,
        );
      if (await succeeds("cat-file", "-e", "--end-of-options", commit)) return;
      if (await succeeds("fetch", "--no-tags", "--depth=1", "--end-of-options", "origin", commit)) return;
      fail(
        "no-base",
        `The base commit ${commit.slice(0, 7)} could not be fetched. Give actions/checkout \`fetch-depth: 2\`.`,
      );
    },
  };
}
