import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { until } from "../promises/until.ts";
import { builtCli } from "../rig/cli.ts";
import { actions, codes, LONG, scratchProject, spawnFairlead } from "../rig/index.ts";
import { listen } from "../rig/ports.ts";
import { startProxy } from "../rig/proxy.ts";
import { tool } from "../rig/tools.ts";
import { data, infra, isOpenTofu, providers, startMoto, useLocalProviders, wrapper } from "./infra.ts";

useLocalProviders();

/** A resource whose creation waits until it is let through, and tells where the program runs. */
function gate(after: string) {
  const { directory } = scratchProject();
  const [reached, open] = [join(directory, "reached"), join(directory, "open")];
  const command = `echo $TF_DATA_DIR > ${reached}; until [ -e ${open} ] || ! kill -0 $PPID; do sleep 0.1; done`;
  return {
    configuration: data("gate", `depends_on = [${after}]\nprovisioner "local-exec" { command = "${command}" }`),
    open: () => writeFileSync(open, ""),
    async workdir() {
      await until(() => existsSync(reached) && readFileSync(reached, "utf8").includes("\n"));
      return dirname(readFileSync(reached, "utf8").trim());
    },
  };
}

const killProgram = (workdir: string) => process.kill(Number(readFileSync(join(workdir, "pid"), "utf8")), "SIGKILL");

const killJanitor = (workdir: string) =>
  process.kill(Number(readlinkSync(join(workdir, "plan")).split("/")[2]), "SIGKILL");

/** All that can be read in a folder, through links too, but for those to the checkout. */
function filesIn(folder: string, checkout: string): string[] {
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => !entry.isDirectory());
  const paths = entries.map(({ parentPath, name }) => join(parentPath, name));
  const ours = paths.filter((path) => !/\/providers\/|compile-cache/.test(path));
  return ours.flatMap((path) => {
    try {
      return lstatSync(path).isSymbolicLink() && readlinkSync(path).startsWith(checkout)
        ? []
        : readFileSync(path, "latin1");
    } catch (error) {
      // A link may be dead, and what is left of a killed run may still be removing files.
      if (existsSync(path)) throw error;
      return [];
    }
  });
}

/** A step that is given secrets in each way there is, makes a password, and logs that as a database would take it. */
function withSecrets(more: string) {
  const [log, temporary] = [join(scratchProject().directory, "log"), scratchProject().directory];
  const main = `${providers("random")}variable "given" {}\nvariable "filed" {}
resource "random_password" "db" {
  length  = 24
  special = false
}
${data("db", `input = [var.given, var.filed]\nprovisioner "local-exec" { command = "echo \${random_password.db.result} >> ${log}" }`)}`;
  const shop = infra(main + more, { vars: { given: "marker-given" }, config: { locals: { a: "marker-generated" } } });
  shop.write({ "infra/own.auto.tfvars": 'filed = "marker-filed"\n' });
  const passwords = () => (existsSync(log) ? readFileSync(log, "utf8").trim().split("\n") : []);
  return {
    shop,
    temporary,
    passwords,
    spawn: (args: string[], { env = {}, command = undefined } = {}) =>
      spawnFairlead(args, {
        cwd: shop.directory,
        kubeconfig: shop.kubeconfig,
        command,
        env: { TMPDIR: temporary, ...env },
      }),
    // A saved plan is a zip file.
    leaks: () =>
      filesIn(temporary, shop.directory).filter((file) =>
        new RegExp(["^PK", "marker-", ...passwords()].join("|")).test(file),
      ),
  };
}

/** A backend of a module's own. */
async function httpBackend() {
  const held = { state: "", lock: "", refuses: false };
  const server = createServer(async (request, response) => {
    const body = await text(request);
    if (request.method === "LOCK" && held.lock) return void response.writeHead(423).end(held.lock);
    if (request.method === "LOCK" || request.method === "UNLOCK") held.lock = request.method === "LOCK" ? body : "";
    if (request.method === "POST" && held.refuses) return void response.writeHead(403).end();
    if (request.method === "POST") held.state = body;
    response.end(request.method === "GET" ? held.state : "");
  });
  const url = `"http://127.0.0.1:${await listen(server)}"`;
  const block = `terraform {\nbackend "http" {\naddress = ${url}\nlock_address = ${url}\nunlock_address = ${url}\n}\n}\n`;
  return { held, block, [Symbol.dispose]: () => void server.close() };
}

const APPLY = ["apply", "--yes", "--lock-ttl", "5s"];
const RUNTIMES = { node: [], bun: [], deno: ["run", "--allow-all"] };

test.concurrent("a killed plan leaves no secret, even if its janitor is killed too", async () => {
  const { spawn, leaks } = withSecrets("");
  const reached = join(scratchProject().directory, "reached");
  const program = wrapper(`[ "$1" = show ] && echo $TF_DATA_DIR > ${reached} && exec sleep 60\nexec "$real" "$@"`);
  const running = spawn(["plan"], { env: { FAIRLEAD_TERRAFORM: program } });
  const workdir = dirname(await until(() => existsSync(reached) && readFileSync(reached, "utf8").trim()));
  expect(leaks()).not.toEqual([]);
  killJanitor(workdir);
  running.child.kill("SIGKILL");
  await running.done;
  expect(existsSync(workdir)).toBe(true);
  expect(leaks()).toEqual([]);
});

test.concurrent("a plan that fails under an early init leaves it its folder", async ({ onTestFinished }) => {
  const temporary = scratchProject().directory;
  // Asked to stop, it goes on writing for a while.
  const program = wrapper(`trap 'stopped=1' TERM
touch "$0.started"
until [ "$stopped" ]; do sleep 0.1; done
sleep 1.5
ls "$TF_DATA_DIR/.." > "$0.found"
mkdir -p "$TF_DATA_DIR/late"`);
  const shop = infra(data("a"));
  const proxy = await startProxy(shop.cluster);
  onTestFinished(() => proxy.stop());
  proxy.inject(async () => (await until(() => existsSync(`${program}.started`))) && { status: 403, message: "closed" });
  const env = { FAIRLEAD_TERRAFORM: program, TMPDIR: temporary };
  const { json } = await shop.cli(["plan", "--json"], { env, kubeconfig: proxy.kubeconfig });
  expect([json.errors, json.targets[0].errors]).toMatchObject([[], [{ code: "backend-forbidden" }]]);
  await until(() => !readdirSync(temporary).some((name) => name.startsWith("fairlead-terraform")));
  expect(readFileSync(`${program}.found`, "utf8")).toContain("files");
});

describe.concurrent("a killed apply", () => {
  test.for(Object.keys(RUNTIMES))(
    "loses nothing, and leaves no secret, when Fairlead is killed on %s",
    async (runtime) => {
      const held = gate("terraform_data.db");
      const { shop, spawn, leaks, passwords, temporary } = withSecrets(held.configuration);
      const running = spawn(APPLY, { command: [tool(runtime), ...RUNTIMES[runtime], builtCli] });
      const workdir = await held.workdir();
      running.child.kill("SIGKILL");
      await until(() => !existsSync(workdir));
      expect(existsSync(`${workdir}.sealed`)).toBe(true);
      expect(leaks()).toEqual([]);
      held.open();
      expect(actions(await shop.apply())).toEqual(["create terraform_data/terraform_data.gate"]);
      expect(passwords()).toHaveLength(1);
      expect(readdirSync(temporary).filter((name) => name.startsWith("fairlead"))).toEqual([]);
    },
  );

  test("keeps a password that is in use, and leaves no secret, when every process is killed", async () => {
    const held = gate("terraform_data.db");
    const { shop, spawn, leaks, passwords } = withSecrets(held.configuration);
    const running = spawn(APPLY);
    const workdir = await held.workdir();
    killJanitor(workdir);
    running.child.kill("SIGSTOP");
    killProgram(workdir);
    running.child.kill("SIGKILL");
    await running.done;
    expect(existsSync(workdir)).toBe(true);
    expect(leaks()).toEqual([]);
    held.open();
    expect(actions(await shop.apply())).not.toContain("create random_password/random_password.db");
    expect(new Set(passwords()).size).toBe(1);
    expect(existsSync(workdir)).toBe(false);
    expect((await shop.plan()).changes).toEqual([]);
  });

  test("keeps a password that replaced another and is in use, when the program is killed", async () => {
    const held = gate("terraform_data.db");
    const log = join(scratchProject().directory, "log");
    const use = `triggers_replace = random_password.db.result
provisioner "local-exec" { command = "echo \${random_password.db.result} >> ${log}" }`;
    const main = (length: number) =>
      `${providers("random")}resource "random_password" "db" {\nlength = ${length}\nspecial = false\n}\n${data("db", use)}`;
    const shop = infra(main(20));
    await shop.apply();
    shop.write({ "infra/main.tf": main(24) + held.configuration });
    const first = shop.run("apply", { allowDelete: true });
    killProgram(await held.workdir());
    await first;
    held.open();
    await shop.apply({ allowDelete: true });
    expect(new Set(readFileSync(log, "utf8").trim().split("\n")).size).toBe(2);
  });

  test.runIf(isOpenTofu)("adopts what a killed OpenTofu had created, on another machine too", async () => {
    const held = gate("terraform_data.made");
    const shop = infra(data("made") + held.configuration);
    const first = shop.run("apply");
    const workdir = await held.workdir();
    // No light provider makes anything outside its state, so this one is passed off as a cloud's.
    const log = join(workdir, "out");
    writeFileSync(log, readFileSync(log, "utf8").replace(/(\.made"[^}]*_type":")terraform/g, "$1in_clouds"), {
      flag: "r+",
    });
    killProgram(workdir);
    expect((await first).errors[0]?.message).toContain("was killed");
    rmSync(workdir, { recursive: true, force: true });
    held.open();
    expect(actions(await shop.apply())).toEqual([
      "create terraform_data/terraform_data.gate",
      "update terraform_data/terraform_data.made",
    ]);
  });

  test.runIf(LONG)(
    "adopts what the AWS provider had created, and keeps the random name that it was given",
    async () => {
      await using moto = await startMoto();
      const held = gate("aws_iam_user.ci");
      const shop = infra(`${moto.provider}resource "random_pet" "name" {}
resource "aws_iam_user" "ci" { name = random_pet.name.id }
${held.configuration}`);
      const first = shop.run("apply");
      const workdir = await held.workdir();
      killProgram(workdir);
      expect((await first).errors[0]?.message).toContain("was killed");
      rmSync(workdir, { recursive: true, force: true });
      held.open();
      const second = await shop.apply();
      expect(actions(second)).toEqual([
        "create terraform_data/terraform_data.gate",
        "update aws_iam_user/aws_iam_user.ci",
      ]);
    },
    300_000,
  );

  test("frees its own lock in the module's backend, and no other", async () => {
    using backend = await httpBackend();
    const held = gate("");
    const shop = infra(backend.block + held.configuration);
    const first = shop.run("apply");
    killProgram(await held.workdir());
    await first;
    held.open();
    const abandoned = backend.held.lock;
    backend.held.lock = JSON.stringify({ ...JSON.parse(abandoned), Who: "someone@elsewhere" });
    expect(codes(await shop.run("apply"))).toEqual(["terraform-error"]);
    backend.held.lock = abandoned;
    await shop.apply();
    expect(backend.held).toMatchObject({ lock: "", state: expect.stringContaining("gate") });
  });
});

test.concurrent("a state that the module's backend refuses is on no disk, and is pushed by the next apply", async () => {
  using backend = await httpBackend();
  const { shop, spawn, leaks, passwords } = withSecrets(backend.block);
  backend.held.refuses = true;
  expect(codes((await spawn([...APPLY, "--json"]).done).json.targets[0])).toEqual(["terraform-backend"]);
  expect(leaks()).toEqual([]);
  backend.held.refuses = false;
  expect(codes(await shop.run("plan"))).toEqual(["terraform-backend"]);
  expect(actions(await shop.apply())).toEqual(["create terraform_data/terraform_data.db"]);
  expect(backend.held.state).toContain(passwords()[0]);
  expect((await shop.plan()).changes).toEqual([]);
});
