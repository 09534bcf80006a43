import { fail } from "@fairlead/model";
import * as z from "zod";
import { suggest } from "../../project/suggest.ts";
import { defineModule } from "../built-in.ts";
import type { Port } from "../module.ts";
import { dnsNameSchema, portNumberSchema, protocolSchema, textMapSchema } from "../schemas.ts";
import { type Backend, routesOf } from "./routes.ts";
import { ingressSchema, routingSchema } from "./schema.ts";

const portSchema = z.strictObject({
  name: dnsNameSchema.optional(),
  port: portNumberSchema,
  targetPort: z.union([portNumberSchema, z.string()], "must be a port's number or name").optional(),
  protocol: protocolSchema.default("TCP"),
  public: z.boolean().default(false),
});

const loadBalancerSchema = z
  .strictObject({ className: z.string().min(1), annotations: textMapSchema, sourceRanges: z.array(z.string()) })
  .partial();

interface Service {
  name: string;
  ports: Port[];
}

function backendOf(services: Service[], portName: string | undefined): Backend {
  const candidates = services.flatMap(({ name, ports }) =>
    ports.filter(({ protocol = "TCP" }) => protocol === "TCP").map((port) => ({ service: name, ...port })),
  );
  const found = candidates.find(({ name }) => portName === undefined || name === portName);
  if (found) return { name: found.service, port: found.port };
  if (portName === undefined || candidates.length === 0)
    fail("port-missing", "An ingress needs a service with a TCP port.");
  const names = candidates.map(({ name }) => name);
  return fail(
    "port-missing",
    `The ingress names the port "${portName}", which is no TCP port. ${suggest(portName, names)}`,
  );
}

export const network = defineModule({
  input: z
    .strictObject({ ports: z.array(portSchema).min(1), ingress: ingressSchema, selector: textMapSchema })
    .partial(),
  config: z.strictObject({ ingress: routingSchema, loadBalancer: loadBalancerSchema }).partial(),
  generate({ name, input, config, workload, warn }) {
    const { ports = [], ingress, selector = workload?.selector } = input;
    if (ports.length === 0 && !ingress) fail("invalid-project", "The module network needs ports or an ingress.");
    if (!selector) fail("invalid-project", "As a step of its own, the module network needs the selector of its Pods.");
    const portsOf = (isPublic: boolean): Port[] =>
      ports
        .filter((port) => port.public === isPublic)
        .map(({ public: _public, ...port }) => ({ name: `${port.protocol.toLowerCase()}-${port.port}`, ...port }));
    const { className, annotations, sourceRanges } = config.loadBalancer ?? {};
    const balanced = { type: "LoadBalancer", loadBalancerClass: className, loadBalancerSourceRanges: sourceRanges };
    const services = [
      { name: `${name}-private`, ports: portsOf(false), spec: {}, annotations: undefined },
      { name: `${name}-public`, ports: portsOf(true), spec: balanced, annotations },
    ].filter((service) => service.ports.length > 0);
    const resources: object[] = services.map(({ name, ports, spec, annotations }) => ({
      apiVersion: "v1",
      kind: "Service",
      metadata: { name, annotations },
      spec: { ...spec, selector, ports },
    }));
    if (!ingress) return { resources };

    const routing = { ...config.ingress, ...ingress };
    if (routing.annotations) routing.annotations = { ...config.ingress?.annotations, ...ingress.annotations };
    const backend = backendOf([...(workload?.kind === "Deployment" ? [workload] : []), ...services], ingress.port);
    return { resources: [...resources, ...routesOf(name, routing, backend, warn)] };
  },
});
