import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { type Cluster, connect } from "./cluster.ts";
import { tool } from "./tools.ts";

export interface ControlPlaneOptions {
  /** Also run the controller manager and the stand-in kubelet. Default: false. */
  controllers?: boolean;
  /** More flags for kube-apiserver. */
  apiServerArgs?: string[];
  /** More flags for kube-controller-manager. */
  controllerArgs?: string[];
}

export interface ControlPlane extends Cluster {
  stop(): Promise<void>;
}

export const SHARED_CLUSTER_VARIABLE = "FAIRLEAD_TEST_CLUSTER";

/** Starts an empty, real control plane on free loopback ports. It ends with this process, however that ends. */
export async function startControlPlane(options: ControlPlaneOptions = {}): Promise<ControlPlane> {
  // Detached, so that a kill of our whole process group leaves the supervisor alive to clean up.
  const supervisor = spawn(tool("node"), [join(import.meta.dirname, "supervisor.ts"), JSON.stringify(options)], {
    detached: true,
    stdio: ["pipe", "pipe", "inherit"],
  });
  await once(supervisor, "spawn");
  const exited = once(supervisor, "exit");
  const stop = async (): Promise<void> => {
    supervisor.stdin.destroy();
    await exited;
  };
  for await (const line of createInterface(supervisor.stdout)) return { ...connect(JSON.parse(line)), stop };
  throw new Error("the control plane did not start; the reason is printed above");
}

/** The control plane, with controllers, that all tests under test/ share. Keep apart with `uniqueName`. */
export function sharedCluster(): Cluster {
  const address = process.env[SHARED_CLUSTER_VARIABLE];
  if (!address) throw new Error("only tests under test/ have a shared cluster");
  return connect(JSON.parse(address));
}
