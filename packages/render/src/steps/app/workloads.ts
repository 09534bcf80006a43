import { fail, formatId, RESTART_ANNOTATION } from "@fairlead/model";
import type { Workload } from "../../modules/module.ts";
import { dnsNameSchema } from "../../modules/schemas.ts";
import { labelsOf, orNone, selectorOf } from "./pod.ts";
import { rolloutAnnotations } from "./rollout.ts";
import { scaleOf } from "./scale.ts";
import type { App } from "./settings.ts";

const KINDS = {
  service: { apiVersion: "apps/v1", kind: "Deployment" },
  job: { apiVersion: "batch/v1", kind: "Job" },
  cron: { apiVersion: "batch/v1", kind: "CronJob" },
} as const;

/** A CronJob's name must leave room for the time of each run. */
const MAX_CRON_NAME_LENGTH = 52;
const RETRIES = 2;

export function workloadOf(app: App, namespace: string): Workload {
  const { name, type, ports = [], serviceAccount, ingress } = app;
  const limit = type === "cron" ? MAX_CRON_NAME_LENGTH : 63;
  if (name.length > limit || !dnsNameSchema.safeParse(name).success) {
    const rule = `up to ${limit} lower-case letters, digits and dashes, and start with a letter`;
    fail("invalid-name", `An app's objects take the step's name, so it must be ${rule}.`);
  }
  const id = formatId({ ...KINDS[type], namespace, name });
  return { id, kind: KINDS[type].kind, name, selector: selectorOf(app), ports, serviceAccount, hosts: ingress?.hosts };
}

function service(app: App, template: object): object[] {
  const { name, ports = [] } = app;
  const { replicas, objects } = scaleOf(app);
  const labels = labelsOf(app);
  const deployment = {
    ...KINDS.service,
    metadata: {
      name,
      labels,
      annotations: { [RESTART_ANNOTATION]: "true", ...app.annotations, ...rolloutAnnotations(app) },
    },
    spec: {
      replicas,
      selector: { matchLabels: selectorOf(app) },
      strategy: { type: "RollingUpdate", rollingUpdate: { maxUnavailable: 0, maxSurge: "25%" } },
      template,
    },
  };
  if (ports.length === 0) return [deployment, ...objects];
  const spec = { selector: selectorOf(app), ports: ports.map((port) => ({ ...port, targetPort: port.name })) };
  return [deployment, { apiVersion: "v1", kind: "Service", metadata: { name, labels }, spec }, ...objects];
}

/** The workload first, then what belongs to it. */
export function workloadObjects(app: App, template: object): object[] {
  const { name, type, schedule, timeZone } = app;
  if (type === "service") return service(app, template);
  const metadata = { name, labels: labelsOf(app), annotations: orNone(app.annotations) };
  const suspend = app.deployMode === "halt";
  const job = { backoffLimit: RETRIES, template };
  const spec =
    type === "job"
      ? { suspend, ...job }
      : {
          schedule,
          timeZone,
          suspend,
          concurrencyPolicy: "Forbid",
          startingDeadlineSeconds: 300,
          jobTemplate: { spec: job },
        };
  return [{ ...KINDS[type], metadata, spec }];
}
