import { fail, HOLDS_DATA_ANNOTATION } from "@fairlead/model";
import { dnsNameSchema } from "../schemas.ts";
import type { Engine, Settings } from "./database.ts";

/** The server's account in the official images of both engines. */
const SERVER_UID = 999;
/** A StatefulSet puts its name and a hash in a label of its Pods. */
const MAX_NAME_LENGTH = 52;
export const VOLUME_PATH = "/data";

function podOf(name: string, engine: Engine, settings: Settings): object {
  const { image = engine.name, version, resources = { requests: { cpu: "100m", memory: "512Mi" } } } = settings;
  const { ready, ...container } = engine.container(settings, (key) => ({ secretKeyRef: { name, key } }));
  return {
    automountServiceAccountToken: false,
    enableServiceLinks: false,
    terminationGracePeriodSeconds: 120,
    securityContext: {
      runAsNonRoot: true,
      runAsUser: SERVER_UID,
      runAsGroup: SERVER_UID,
      fsGroup: SERVER_UID,
      fsGroupChangePolicy: "OnRootMismatch",
      seccompProfile: { type: "RuntimeDefault" },
    },
    containers: [
      {
        name: engine.name,
        image: `${image}:${version}`,
        ...container,
        ports: [{ name: engine.name, containerPort: engine.port }],
        resources,
        readinessProbe: { exec: { command: ready }, periodSeconds: 5, timeoutSeconds: 5 },
        securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } },
        volumeMounts: [{ name: "data", mountPath: VOLUME_PATH }],
      },
    ],
    volumes: [{ name: "data", persistentVolumeClaim: { claimName: name } }],
  };
}

/** The claim is a resource of its own, not a template, so that it can grow and its deletion shows in a plan. */
export function inCluster(name: string, engine: Engine, settings: Settings, generateSecret: () => string): object[] {
  if (name.length > MAX_NAME_LENGTH || !dnsNameSchema.safeParse(name).success) {
    const rule = `up to ${MAX_NAME_LENGTH} lower-case letters, digits and dashes, and start with a letter`;
    fail("invalid-name", `The database's name, ${name}, must be ${rule}. Rename its step or accessory.`);
  }
  const selector = { "fairlead.dev/database": name };
  const labels = { ...selector, "app.kubernetes.io/name": engine.name, "app.kubernetes.io/instance": name };
  const metadata = { name, labels };
  return [
    {
      apiVersion: "v1",
      kind: "Secret",
      metadata: { ...metadata, annotations: { [HOLDS_DATA_ANNOTATION]: "the password of the database's volume" } },
      stringData: Object.fromEntries(["password", ...engine.serverSecrets].map((key) => [key, generateSecret()])),
    },
    {
      apiVersion: "v1",
      kind: "PersistentVolumeClaim",
      metadata,
      spec: {
        accessModes: ["ReadWriteOnce"],
        storageClassName: settings.storageClass,
        resources: { requests: { storage: `${settings.size}Gi` } },
      },
    },
    {
      apiVersion: "v1",
      kind: "Service",
      metadata,
      spec: { selector, ports: [{ name: engine.name, port: engine.port, targetPort: engine.name }] },
    },
    {
      apiVersion: "apps/v1",
      kind: "StatefulSet",
      metadata,
      spec: {
        replicas: 1,
        serviceName: name,
        selector: { matchLabels: selector },
        template: { metadata: { labels }, spec: podOf(name, engine, settings) },
      },
    },
  ];
}
