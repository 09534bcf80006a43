// The process behind `startControlPlane`. It prints the cluster's address as one line of JSON, and removes everything
// when its standard input closes, which also happens when its parent is killed.
import { type ChildProcess, spawn } from "node:child_process";
import { generateKeyPairSync, randomBytes } from "node:crypto";
import { mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { callOk, type Endpoint } from "./api.ts";
import type { ControlPlaneOptions } from "./control-plane.ts";
import { writeKubeconfig } from "./kubeconfig.ts";
import { startKubelet } from "./kubelet/index.ts";
import { freePorts } from "./ports.ts";
import { apiServerFlags, serverSettings } from "./thrift.ts";
import { tool } from "./tools.ts";

const START_LIMIT_MS = 100_000;

const options: ControlPlaneOptions = JSON.parse(process.argv[2] ?? "{}");
const directory = mkdtempSync(join(tmpdir(), "fairlead-cluster-"));
const file = (name: string): string => join(directory, name);
const servers = new Map<string, ChildProcess>();
const certificate = file("certs/apiserver.crt");

process.on("exit", () => {
  for (const server of servers.values()) server.kill("SIGKILL");
  rmSync(directory, { recursive: true, force: true, maxRetries: 10 });
});
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => process.exit());
process.stdin.on("close", () => process.exit()).resume();

function launch(name: string, flags: Record<string, unknown>, extra: string[] = []): void {
  const log = openSync(file(`${name}.log`), "w");
  const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
  // Collecting garbage less often saves a good part of the start-up time.
  const env = { GOGC: "300", ...serverSettings };
  servers.set(name, spawn(tool(name), [...args, ...extra], { stdio: ["ignore", log, log], env }));
}

/** Repeats `attempt` until it succeeds, a server exits, or time runs out. */
async function eventually<T>(attempt: () => Promise<T>): Promise<T> {
  for (const deadline = Date.now() + START_LIMIT_MS; ; await sleep(100)) {
    for (const [name, { exitCode }] of servers) {
      if (exitCode !== null)
        throw new Error(`${name} exited:\n${readFileSync(file(`${name}.log`), "utf8").slice(-2000)}`);
    }
    try {
      return await attempt();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

async function startApiServer(): Promise<Endpoint> {
  const token = randomBytes(16).toString("hex");
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  writeFileSync(file("tokens.csv"), `${token},admin,admin,system:masters\n`);
  writeFileSync(file("accounts.key"), privateKey.export({ type: "sec1", format: "pem" }));

  const [port, etcdPort, peerPort] = await freePorts(3);
  const etcd = `http://127.0.0.1:${etcdPort}`;
  const peer = `http://127.0.0.1:${peerPort}`;
  launch("etcd", {
    "data-dir": file(`etcd-${peerPort}`),
    "unsafe-no-fsync": true,
    "listen-client-urls": etcd,
    "advertise-client-urls": etcd,
    "listen-peer-urls": peer,
    "initial-advertise-peer-urls": peer,
    "initial-cluster": `default=${peer}`,
  });
  const flags = {
    "etcd-servers": etcd,
    "cert-dir": file("certs"),
    "bind-address": "127.0.0.1",
    "advertise-address": "127.0.0.1",
    "secure-port": port,
    "endpoint-reconciler-type": "none",
    // A webhook's Service is then resolved through its endpoints. Pods get no address, so nothing is ever dialled.
    "enable-aggregator-routing": true,
    "service-cluster-ip-range": "127.96.0.0/16",
    "kubelet-preferred-address-types": "InternalIP",
    "disable-admission-plugins": "TaintNodesByCondition",
    // As on real clusters, where storage and network drivers need it. No container runs here.
    "allow-privileged": true,
    "token-auth-file": file("tokens.csv"),
    "authorization-mode": "RBAC",
    "service-account-issuer": "https://127.0.0.1",
    "service-account-key-file": file("accounts.key"),
    "service-account-signing-key-file": file("accounts.key"),
    ...apiServerFlags,
  };
  launch("kube-apiserver", flags, options.apiServerArgs);

  return eventually(async () => {
    const endpoint = { server: `https://127.0.0.1:${port}`, ca: readFileSync(certificate, "utf8"), token };
    await callOk(endpoint, "GET", "/readyz");
    await callOk(endpoint, "GET", "/api/v1/namespaces/default");
    return endpoint;
  });
}

/** Another process can take a port between our choosing it and the server's binding it. */
function retryOnTakenPort(error: Error): Promise<Endpoint> {
  if (!error.message.includes("address already in use")) throw error;
  for (const server of servers.values()) server.kill("SIGKILL");
  return startApiServer();
}

async function startControllers(endpoint: Endpoint, kubeconfig: string): Promise<string> {
  const flags = {
    kubeconfig,
    // The stand-in kubelet sends no heartbeats.
    controllers: "*,-node-lifecycle-controller",
    "leader-elect": false,
    "secure-port": 0,
    "kube-api-qps": 500,
    "kube-api-burst": 1000,
    "flex-volume-plugin-dir": file("volume-plugins"),
    "service-account-private-key-file": file("accounts.key"),
    "root-ca-file": certificate,
  };
  launch("kube-controller-manager", flags, options.controllerArgs);
  const kubelet = await startKubelet(endpoint, readFileSync(file("certs/apiserver.key"), "utf8"));
  await eventually(() => callOk(endpoint, "GET", "/api/v1/namespaces/default/serviceaccounts/default"));
  return kubelet;
}

const endpoint = await startApiServer().catch(retryOnTakenPort);
const kubeconfig = writeKubeconfig(file("kubeconfig"), { local: endpoint });
const kubelet = options.controllers ? await startControllers(endpoint, kubeconfig) : undefined;
console.log(JSON.stringify({ ...endpoint, directory, kubeconfig, kubelet }));
