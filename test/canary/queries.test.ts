import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { describe, test } from "vitest";
import { until } from "../promises/until.ts";
import { codes, listen, scratchProject } from "../rig/index.ts";
import { startServer } from "../stores/servers.ts";
import { CanaryApp } from "./app.ts";
import { breaches, witness } from "./witness.ts";

const [USERNAME, PASSWORD] = ["reader", "marker-password"];
const PASSWORD_HASH = "$2b$04$abcdefghijklmnopqrstuuqkNKu.FjBZpY1kvOQbU2X5mUn9V1mKe";
const headers = { authorization: `Basic ${btoa(`${USERNAME}:${PASSWORD}`)}` };

const starting = startServer("prometheus", "/-/ready", (port) => {
  const scrape = {
    job_name: "self",
    scrape_interval: "1s",
    basic_auth: { username: USERNAME, password: PASSWORD },
    static_configs: [{ targets: [`127.0.0.1:${port}`] }],
  };
  const { directory } = scratchProject({
    "config.yaml": { scrape_configs: [scrape] },
    "web.yaml": { basic_auth_users: { [USERNAME]: PASSWORD_HASH } },
  });
  const flags = {
    "config.file": `${directory}/config.yaml`,
    "web.config.file": `${directory}/web.yaml`,
    "storage.tsdb.path": `${directory}/data`,
    "web.listen-address": `127.0.0.1:${port}`,
  };
  return { args: Object.entries(flags).map(([name, value]) => `--${name}=${value}`), headers };
});

async function prometheus(): Promise<string> {
  const url = await starting;
  const series = async () => (await (await fetch(`${url}/api/v1/query?query=up`, { headers })).json()).data.result;
  await until(async () => (await series()).length > 0);
  return url;
}

const loginFor = (url: string) => ({
  FAIRLEAD_PROMETHEUS_URL: `${url}/`,
  FAIRLEAD_PROMETHEUS_USERNAME: USERNAME,
  FAIRLEAD_PROMETHEUS_PASSWORD: PASSWORD,
});

const querying = (url: string, query = "up") =>
  CanaryApp.deployed(
    { scale: { min: 1 } },
    { step: 100, prometheus: { url, queries: [{ name: "up", query, min: 1 }] } },
  );

async function ramp(app: CanaryApp, env: Record<string, string>) {
  const { json, stdout, stderr } = await app.edit({ imageTag: "2" }).cli(["apply", "--yes", "--json"], { env });
  const [target] = json.targets;
  const objection = target.errors.find(({ code }) => code !== "release-bad")?.message;
  return { target, objection, printed: stdout + stderr };
}

describe.concurrent("a canary's query", { timeout: 240_000 }, () => {
  test.for([
    ["passes", 'up{job="self"}', undefined],
    ["fails below its min", 'scalar(up{job="self"}) - 1', "gave 0, below its min of 1"],
    ["does not pass with no series", "no_such_metric", "has no data"],
    ["does not pass with NaN", "vector(0) / 0", "has no data"],
    ["does not pass when it is broken", "up{", "is not valid PromQL"],
  ])("%s", async ([, query, expected], { expect }) => {
    const url = await prometheus();
    const app = await querying(url, query);
    const replay = await witness(app);
    const { objection, printed } = await ramp(app, loginFor(url));
    expect(objection).toEqual(expected && expect.stringContaining(expected));
    expect(printed).not.toContain("marker");
    expect(breaches(replay(), 1)).toEqual([]);
    expect(await app.deployments()).toEqual([`api acme/api:${expected ? 1 : 2} 1`]);
  });

  test("carries a login only to the address that the environment gives it", async ({ expect, onTestFinished }) => {
    const real = await prometheus();
    const seen = new Set<string>();
    // Prometheus itself takes no token, so a proxy stands before it, as is usual.
    const proxy = createServer(async (request, response) => {
      const { url, headers: sent } = request;
      seen.add(`${url} ${sent.authorization}`);
      if (sent.authorization !== "Bearer marker-token") return void response.writeHead(401).end();
      const body = new URLSearchParams(await text(request));
      response.end(await (await fetch(`${real}/api/v1/query`, { method: "POST", headers, body })).text());
    });
    onTestFinished(() => void proxy.close());
    const base = `http://127.0.0.1:${await listen(proxy)}`;
    const env = {
      ...loginFor(real),
      FAIRLEAD_PROMETHEUS_URL_EU: `${base}/eu`,
      FAIRLEAD_PROMETHEUS_TOKEN_EU: "marker-token\n",
    };
    const [ours, other] = await Promise.all(
      ["eu", "eu2"].map(async (path) => ramp(await querying(`${base}/${path}`), env)),
    );
    expect(ours.target.status).toBe("succeeded");
    expect(other.objection).toContain("(HTTP 401). Set FAIRLEAD_PROMETHEUS_URL");
    expect([...seen].sort()).toEqual(["/eu/api/v1/query Bearer marker-token", "/eu2/api/v1/query undefined"]);
  });

  test("is refused before any write, with half a login or one that is not allowed", async ({ expect }) => {
    // No other test's CLI, which inherits this environment, asks this address.
    const url = `${await starting}/unasked`;
    const app = await querying(url);
    const { target } = await ramp(app, { ...loginFor(url), FAIRLEAD_PROMETHEUS_PASSWORD: "" });
    expect(codes(target)).toEqual(["credentials-missing"]);
    process.env.FAIRLEAD_PROMETHEUS_URL_OPERATORS = url;
    const { errors } = await app.run("apply", { allow: { prometheus: true } });
    delete process.env.FAIRLEAD_PROMETHEUS_URL_OPERATORS;
    expect(errors[0].message).toContain("FAIRLEAD_PROMETHEUS_URL_OPERATORS is not allowed");
    expect(await app.deployments()).toEqual(["api acme/api:1 1"]);
  });
});
