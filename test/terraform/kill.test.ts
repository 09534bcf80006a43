import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { LONG } from "../resilience/edits.ts";
import { actions, codes, scratchProject, spawnFairlead } from "../rig/index.ts";
import { freePorts, listen } from "../rig/ports.ts";
import { start } from "../rig/process.ts";
import { tool } from "../rig/tools.ts";
import { data, infra, providers, useLocalProviders } from "./infra.ts";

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
      await expect.poll(() => existsSync(reached) && readFileSync(reached, "utf8")).toMatch(/\n/);
      return dirname(readFileSync(reached, "utf8").trim());
    },
  };
}

const killProgram = (workdir: string) => process.kill(Number(readFileSync(join(workdir, "pid"), "utf8")), "SIGKILL");

describe.concurrent("a killed apply", () => {
  test("loses nothing when Fairlead is killed", async () => {
    const log = join(scratchProject().directory, "log");
    const held = gate("terraform_data.first");
    const shop = infra(
      data("first", `provisioner "local-exec" { command = "echo made >> ${log}" }`) + held.configuration,
    );
    const running = spawnFairlead(["apply", "--yes", "--lock-ttl", "5s"], {
      cwd: shop.directory,
      kubeconfig: shop.kubeconfig,
    });
    const workdir = await held.workdir();
    running.child.kill("SIGKILL");
    await running.done;
    await expect.poll(() => existsSync(join(workdir, "pid"))).toBe(false);
    held.open();
    await shop.apply();
    expect(readFileSync(log, "utf8")).toBe("made\n");
    expect(existsSync(workdir)).toBe(false);
    expect((await shop.plan()).changes).toEqual([]);
  });

  test("adopts what a killed OpenTofu had created, on another machine too", async () => {
    const held = gate("random_uuid.made");
    const shop = infra(`${providers("random")}resource "random_uuid" "made" {}\n${held.configuration}`);
    const first = shop.run("apply");
    const workdir = await held.workdir();
    // No light provider makes anything outside its state, so this one is passed off as a cloud's.
    const log = join(workdir, "out");
    writeFileSync(log, readFileSync(log, "utf8").replaceAll('_type":"random_', '_type":"remote_'), { flag: "r+" });
    killProgram(workdir);
    expect((await first).errors[0]?.message).toContain("was killed");
    rmSync(workdir, { recursive: true, force: true });
    held.open();
    expect(actions(await shop.apply())).toEqual([
      "create terraform_data/terraform_data.gate",
      "update random_uuid/random_uuid.made",
    ]);
  });

  test.runIf(LONG)(
    "adopts what the AWS provider had created",
    async () => {
      const [port] = await freePorts(1);
      const moto = start(tool("moto_server"), ["--host", "127.0.0.1", "--port", String(port)]);
      try {
        await expect.poll(() => moto.output.stderr).toContain("Running on");
        const held = gate("aws_iam_user.ci");
        const shop = infra(`${providers("aws")}
provider "aws" {
  region                      = "us-east-1"
  access_key                  = "testing"
  secret_key                  = "testing"
  skip_metadata_api_check     = true
  skip_credentials_validation = true
  skip_requesting_account_id  = true
  endpoints { iam = "http://127.0.0.1:${port}" }
}
resource "aws_iam_user" "ci" { name = "ci" }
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
      } finally {
        moto.child.kill();
        await moto.done;
      }
    },
    300_000,
  );

  test("frees its own lock in the module's backend, and no other", async () => {
    const backend = { state: "", lock: "" };
    const server = createServer(async (request, response) => {
      const body = await text(request);
      if (request.method === "LOCK" && backend.lock) return void response.writeHead(423).end(backend.lock);
      if (request.method === "LOCK" || request.method === "UNLOCK")
        backend.lock = request.method === "LOCK" ? body : "";
      if (request.method === "POST") backend.state = body;
      response.end(request.method === "GET" ? backend.state : "");
    });
    const url = `"http://127.0.0.1:${await listen(server)}"`;
    try {
      const held = gate("");
      const block = `terraform {\nbackend "http" {\naddress = ${url}\nlock_address = ${url}\nunlock_address = ${url}\n}\n}\n`;
      const shop = infra(block + held.configuration);
      const first = shop.run("apply");
      killProgram(await held.workdir());
      await first;
      held.open();
      const abandoned = backend.lock;
      backend.lock = JSON.stringify({ ...JSON.parse(abandoned), Who: "someone@elsewhere" });
      expect(codes(await shop.run("apply"))).toEqual(["terraform-error"]);
      backend.lock = abandoned;
      await shop.apply();
      expect(backend).toEqual({ lock: "", state: expect.stringContaining("gate") });
    } finally {
      server.close();
    }
  });
});
