// Tags the version in package.json: a commit on top of HEAD that adds the Action's bundle. No branch moves.
import { execFileSync } from "node:child_process";
import { readFileSync, rmSync } from "node:fs";
import { parseArgs } from "node:util";

const BUNDLE = "actions/fairlead/dist";

function git(args: string[], env: Record<string, string> = {}): string {
  return execFileSync("git", args, { encoding: "utf8", env: { ...process.env, ...env } }).trim();
}

function refuse(message: string): never {
  console.error(message);
  process.exit(1);
}

/** Uses an index of its own, so the checkout stays as it is. */
function commitBundle(message: string): string {
  const env = { GIT_INDEX_FILE: git(["rev-parse", "--path-format=absolute", "--git-path", "release-index"]) };
  git(["read-tree", "HEAD"], env);
  git(["add", "--force", BUNDLE], env);
  const tree = git(["write-tree"], env);
  rmSync(env.GIT_INDEX_FILE);
  return git(["commit-tree", tree, "-p", "HEAD", "-m", message]);
}

const { values } = parseArgs({ options: { push: { type: "boolean" } } });
const version: string = JSON.parse(readFileSync("package.json", "utf8")).version;
const tag = `v${version}`;
// Workflows that follow the major tag should never be handed a pre-release.
const majorTags = version.includes("-") ? [] : [`v${version.split(".")[0]}`];

if (git(["status", "--porcelain"])) refuse("The checkout has uncommitted changes. Commit them, and run this again.");
if (git(["tag", "--list", tag])) refuse(`${tag} is already released. Raise the version in package.json.`);
if (!readFileSync("CHANGELOG.md", "utf8").split("\n").includes(`## ${version}`)) {
  refuse(`CHANGELOG.md has no section "## ${version}". Write it, and run this again.`);
}

rmSync(BUNDLE, { recursive: true, force: true });
execFileSync("npm", ["run", "--silent", "build", "--workspace", "actions/fairlead"], { stdio: "inherit" });
const commit = commitBundle(`Release ${tag}`);
git(["tag", "--annotate", "--message", `Release ${tag}`, tag, commit]);
for (const major of majorTags) git(["update-ref", `refs/tags/${major}`, commit]);

const push = ["push", "--atomic", "origin", `refs/tags/${tag}`, ...majorTags.map((major) => `+refs/tags/${major}`)];
if (values.push) git(push);
console.log(`${values.push ? "Published" : "Tagged"} ${[tag, ...majorTags].join(" and ")}.`);
if (!values.push) console.log(`To publish: git ${push.join(" ")}`);
