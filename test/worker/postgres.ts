import { setTimeout as sleep } from "node:timers/promises";
import { exec, freePorts, scratchProject, start, tool } from "../rig/index.ts";

/** PostgreSQL refuses to run as root, so root takes another id in a user namespace. */
function command(program: string, args: string[]): [string, string[]] {
  const tethered = ["--pdeathsig=QUIT", tool(program), ...args];
  const asUser = ["--map-user=1000", "--map-group=1000", "setpriv", ...tethered];
  return process.getuid?.() === 0 ? ["unshare", asUser] : ["setpriv", tethered];
}

/** A real, empty server on loopback. */
export async function startPostgres(): Promise<AsyncDisposable & { url: string }> {
  const { directory } = scratchProject();
  const [port] = await freePorts(1);
  await exec(
    ...command("initdb", [
      "-D",
      directory,
      "-U",
      "fairlead",
      "--auth=trust",
      "--no-sync",
      "--encoding=UTF8",
      "--no-locale",
    ]),
  );
  const { child, output, done } = start(
    ...command("postgres", ["-D", directory, "-h", "127.0.0.1", "-p", `${port}`, "-k", ""]),
  );
  while (!output.stderr.includes("ready to accept connections")) {
    if (child.exitCode !== null) throw new Error(`postgres exited:\n${output.stderr}`);
    await sleep(50);
  }
  return {
    url: `postgres://fairlead@127.0.0.1:${port}/postgres`,
    async [Symbol.asyncDispose]() {
      child.kill("SIGQUIT");
      await done;
    },
  };
}
