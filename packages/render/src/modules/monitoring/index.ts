import { fail } from "@fairlead/model";
import * as z from "zod";
import { suggest } from "../../project/suggest.ts";
import { defineModule } from "../built-in.ts";
import type { Patcher, Workload } from "../module.ts";
import { textMapSchema } from "../schemas.ts";
import { durationSchema, type Endpoint, prometheusSchema } from "./schema.ts";

const API_VERSION = "monitoring.coreos.com/v1";

function portOf({ port }: Endpoint, workload: Workload | undefined): string {
  const names = workload?.ports.map(({ name }) => name);
  const chosen = port ?? names?.find((name) => name === "metrics") ?? names?.[0];
  if (chosen === undefined) fail("port-missing", "A Prometheus endpoint needs a named port.");
  if (names && !names.includes(chosen)) {
    fail(
      "port-missing",
      `A Prometheus endpoint names the port "${chosen}", which the app lacks. ${suggest(chosen, names)}`,
    );
  }
  return chosen;
}

/** For a Prometheus that finds Pods by annotation. These can say far less than a monitor. */
function scrapeAnnotations(endpoints: Endpoint[], workload: Workload | undefined): Patcher {
  const [first = {}, second] = endpoints;
  const { port: _port, path = "/metrics", scheme = "http", ...others } = first;
  if (!workload || second || Object.keys(others).length > 0) {
    const limit = "one endpoint of an app, with only a port, a path and a scheme";
    fail("needs-operator", `The workspace turns operatorMode off, and annotations can describe just ${limit}.`);
  }
  const port = workload.ports.find(({ name }) => name === portOf(first, workload))?.port;
  const entries = Object.entries({ scrape: true, port, path, scheme });
  return { podAnnotations: Object.fromEntries(entries.map(([key, value]) => [`prometheus.io/${key}`, `${value}`])) };
}

export const monitoring = defineModule({
  input: z.strictObject({ ...prometheusSchema.shape, selector: textMapSchema.optional() }),
  config: z.strictObject({
    operatorMode: z.boolean().default(true),
    monitorType: z.enum(["Service", "Pod"]).default("Service"),
    interval: durationSchema.default("30s"),
    timeout: durationSchema.optional(),
    labels: textMapSchema.optional(),
  }),
  generate({ name, input, config, workload, warn }) {
    const { rules = [], endpoints = input.rules ? [] : [{}], selector = workload?.selector } = input;
    if (!config.operatorMode) {
      if (rules.length > 0) warn("The rules are left out, since the workspace turns operatorMode off.");
      return endpoints.length > 0 ? { patcher: scrapeAnnotations(endpoints, workload) } : {};
    }
    const metadata = { name, labels: config.labels };
    const resources: object[] = [];
    if (endpoints.length > 0) {
      if (!selector) fail("invalid-project", "As a step of its own, the module monitoring needs a selector.");
      // Jobs have no Service.
      const byPod = config.monitorType === "Pod" || (workload && workload.kind !== "Deployment");
      const scraped = endpoints.map((endpoint) => ({
        // The workspace's timeout suits its interval, and may be longer than another, which Prometheus refuses.
        ...(!endpoint.interval && { interval: config.interval, scrapeTimeout: config.timeout }),
        ...endpoint,
        ...(endpoint.targetPort === undefined && { port: portOf(endpoint, workload) }),
      }));
      resources.push({
        apiVersion: API_VERSION,
        kind: byPod ? "PodMonitor" : "ServiceMonitor",
        metadata,
        spec: { selector: { matchLabels: selector }, [byPod ? "podMetricsEndpoints" : "endpoints"]: scraped },
      });
    }
    if (rules.length > 0) {
      resources.push({
        apiVersion: API_VERSION,
        kind: "PrometheusRule",
        metadata,
        spec: { groups: [{ name, rules }] },
      });
    }
    return { resources };
  },
});
