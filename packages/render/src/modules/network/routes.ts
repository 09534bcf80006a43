import { fail } from "@fairlead/model";
import type { Ingress } from "./schema.ts";

export interface Backend {
  name: string;
  port: number;
}

/** The Ingress API has no field for a redirect. These go by a word in the name of the class. */
const REDIRECTS: Record<string, Record<string, string>> = {
  nginx: { "nginx.ingress.kubernetes.io/force-ssl-redirect": "true" },
  alb: {
    "alb.ingress.kubernetes.io/listen-ports": '[{"HTTP":80},{"HTTPS":443}]',
    "alb.ingress.kubernetes.io/ssl-redirect": "443",
  },
  traefik: {
    "traefik.ingress.kubernetes.io/router.entrypoints": "websecure",
    "traefik.ingress.kubernetes.io/router.tls": "true",
  },
};

/** By default the controller sends to a node port, which the Service does not have. */
const ALB_TARGETS = { "alb.ingress.kubernetes.io/target-type": "ip" };

function isClass(word: string, className: string | undefined): boolean {
  return className?.split(/[.-]/).includes(word) ?? false;
}

function redirectAnnotations({ className }: Ingress, warn: (message: string) => void): Record<string, string> {
  const known = Object.entries(REDIRECTS).find(([word]) => isClass(word, className));
  if (known) return known[1];
  const which = className
    ? `the class ${className} is none of ${Object.keys(REDIRECTS).join(", ")}`
    : "no className is set";
  warn(`requireHttps uses the annotation of ingress-nginx, since ${which}. Another controller needs its own.`);
  return { ...REDIRECTS.nginx };
}

function ingressObject(name: string, ingress: Ingress, backend: Backend, warn: (message: string) => void): object {
  const { hosts, paths = ["/"], className, tlsSecretName, requireHttps } = ingress;
  const annotations = {
    ...(isClass("alb", className) && ALB_TARGETS),
    ...(requireHttps && redirectAnnotations(ingress, warn)),
    ...ingress.annotations,
  };
  const service = { name: backend.name, port: { number: backend.port } };
  const http = { paths: paths.map((path) => ({ path, pathType: "Prefix", backend: { service } })) };
  return {
    apiVersion: "networking.k8s.io/v1",
    kind: "Ingress",
    metadata: { name, ...(Object.keys(annotations).length > 0 && { annotations }) },
    spec: {
      ingressClassName: className,
      ...((tlsSecretName || requireHttps) && { tls: [{ hosts, secretName: tlsSecretName }] }),
      rules: hosts.map((host) => ({ host, http })),
    },
  };
}

function httpRoutes(name: string, ingress: Ingress, backend: Backend): object[] {
  const { hosts, paths = ["/"], gateway, requireHttps, annotations } = ingress;
  if (!gateway) fail("invalid-project", "An HTTPRoute needs a gateway. Set it in the ingress, or in the workspace.");
  const { httpListener = "http", httpsListener = "https", ...parent } = gateway;
  const matches = paths.map((value) => ({ path: { type: "PathPrefix", value } }));
  const route = (routeName: string, sectionName: string | undefined, rule: object): object => ({
    apiVersion: "gateway.networking.k8s.io/v1",
    kind: "HTTPRoute",
    metadata: { name: routeName, annotations },
    spec: { parentRefs: [{ ...parent, sectionName }], hostnames: hosts, rules: [{ matches, ...rule }] },
  });
  if (!requireHttps) return [route(name, undefined, { backendRefs: [backend] })];
  const redirect = { type: "RequestRedirect", requestRedirect: { scheme: "https", statusCode: 301 } };
  return [
    route(name, httpsListener, { backendRefs: [backend] }),
    route(`${name}-redirect`, httpListener, { filters: [redirect] }),
  ];
}

export function routesOf(name: string, ingress: Ingress, backend: Backend, warn: (message: string) => void): object[] {
  const { gateway, type = gateway ? "HTTPRoute" : "Ingress" } = ingress;
  if (type === "Ingress") return [ingressObject(name, ingress, backend, warn)];
  if (ingress.tlsSecretName || ingress.className)
    warn("tlsSecretName and className are for an Ingress. An HTTPRoute's Gateway sets both.");
  return httpRoutes(name, ingress, backend);
}
