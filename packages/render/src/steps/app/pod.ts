import { fail, ROLE_LABEL } from "@fairlead/model";
import type { EnvVar } from "../../modules/module.ts";
import type { Mounts } from "./files.ts";
import type { App } from "./settings.ts";

const DEFAULT_REQUESTS = { cpu: "100m", memory: "128Mi" };
const NAMES_REGISTRY = /^(?:[^/]*[.:][^/]*|localhost)\//;

/** Only the name, which also names the workload: a selector can never change. */
export function selectorOf({ name }: App): Record<string, string> {
  return { "fairlead.dev/app": name };
}

export function labelsOf(app: App): Record<string, string> {
  return { "app.kubernetes.io/name": app.name, ...app.labels, ...selectorOf(app) };
}

function imageOf({ registry, image, imageTag }: App): string {
  const name = registry && !NAMES_REGISTRY.test(image) ? `${registry.replace(/\/$/, "")}/${image}` : image;
  return imageTag ? `${name}${imageTag.includes(":") ? "@" : ":"}${imageTag}` : name;
}

/** Where there is a limit, Kubernetes requests as much, and a default might be above it. */
function resourcesOf({ resources: { requests, limits } = {} }: App): object {
  const defaults = Object.entries(DEFAULT_REQUESTS).filter(([resource]) => limits?.[resource] === undefined);
  return { requests: orNone({ ...Object.fromEntries(defaults), ...requests }), limits };
}

export function orNone<T extends object>(value: T | undefined): T | undefined {
  return value && Object.keys(value).length > 0 ? value : undefined;
}

function probesOf({ type, probes = {}, ports = [] }: App): object {
  const port = type === "service" ? ports.find(({ protocol = "TCP" }) => protocol === "TCP") : undefined;
  const { liveness, startup, readiness = port && { tcpSocket: { port: port.name }, periodSeconds: 5 } } = probes;
  return {
    livenessProbe: liveness ?? undefined,
    readinessProbe: readiness ?? undefined,
    startupProbe: startup ?? undefined,
  };
}

function spreadOf(app: App): object[] {
  return ["topology.kubernetes.io/zone", "kubernetes.io/hostname"].map((topologyKey) => ({
    topologyKey,
    maxSkew: 1,
    whenUnsatisfiable: "ScheduleAnyway",
    labelSelector: { matchLabels: selectorOf(app) },
  }));
}

export function podTemplate(app: App, env: EnvVar[], { volumes, volumeMounts }: Mounts): object {
  const { name, type, command, args, ports, serviceAccount, imagePullSecrets, runAsUser } = app;
  const restricted = app.podSecurity === "restricted";
  if (restricted && runAsUser === 0) fail("invalid-project", "podSecurity: restricted rules out runAsUser: 0.");
  const container = {
    name,
    image: imageOf(app),
    command,
    args,
    env: orNone(env),
    ports: orNone(ports?.map(({ port, ...rest }) => ({ ...rest, containerPort: port }))),
    resources: resourcesOf(app),
    ...probesOf(app),
    volumeMounts: orNone(volumeMounts),
    terminationMessagePolicy: "FallbackToLogsOnError",
    // Many images start as root and then change user, which takes capabilities.
    securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: [restricted ? "ALL" : "NET_RAW"] } },
  };
  return {
    // Every service has a role, so that the change which turns a canary on can be ramped too.
    metadata: {
      labels: { ...labelsOf(app), ...(type === "service" && { [ROLE_LABEL]: "active" }) },
      annotations: orNone(app.annotations),
    },
    spec: {
      serviceAccountName: serviceAccount,
      automountServiceAccountToken: serviceAccount ? undefined : false,
      // A Service named db would otherwise set DB_PORT to a URL.
      enableServiceLinks: false,
      imagePullSecrets: orNone(imagePullSecrets?.map((secret) => ({ name: secret }))),
      securityContext: { runAsNonRoot: restricted || undefined, runAsUser, seccompProfile: { type: "RuntimeDefault" } },
      ...(type === "service" ? { topologySpreadConstraints: spreadOf(app) } : { restartPolicy: "Never" }),
      containers: [container],
      volumes: orNone(volumes),
    },
  };
}
