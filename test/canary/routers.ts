import { installDefinitions } from "../rig/definitions.ts";
import { type ControlPlane, startControlPlane } from "../rig/index.ts";

/** For each `traffic` that goes by weights: the kind that holds them, and what an app needs to get one. */
export const ROUTERS = [
  [
    "gateway",
    ["gateway.networking.k8s.io/v1", "HTTPRoute"],
    { ingress: { hosts: ["api.example"], gateway: { name: "edge" } } },
  ],
  ["istio", ["networking.istio.io/v1", "VirtualService"], {}],
];

export async function startRoutedCluster(): Promise<ControlPlane> {
  const cluster = await startControlPlane({ controllers: true });
  await installDefinitions(cluster, [
    ["gateway.networking.k8s.io", "HTTPRoute", ["parentRefs", "hostnames", "rules"]],
    ["networking.istio.io", "VirtualService", ["hosts", "http", "tcp"]],
  ]);
  return cluster;
}
