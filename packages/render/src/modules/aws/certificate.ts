import { fail, formatId } from "@fairlead/model";
import * as z from "zod";
import { defineModule } from "../built-in.ts";
import type { Certificate } from "./acm.ts";
import { awsSchema, regionOf } from "./configuration.ts";

const ANNOTATION = "alb.ingress.kubernetes.io/certificate-arn";
const DAY_MS = 24 * 60 * 60 * 1000;

/** As browsers match: a wildcard stands for one label, so it covers neither the bare domain nor deeper names. */
function covers({ names }: Certificate, host: string): boolean {
  return names.some((name) => [host, host.replace(/^[^.]+/, "*")].includes(name.toLowerCase()));
}

function certificateFor(host: string, certificates: Certificate[]): Certificate {
  const [latest] = certificates
    .filter((certificate) => covers(certificate, host) && certificate.expiresAt.getTime() > Date.now())
    .sort((a, b) => b.expiresAt.getTime() - a.expiresAt.getTime() || a.providerId.localeCompare(b.providerId));
  return latest ?? fail("certificate-missing", `No valid certificate in ACM covers ${host}. Request or import one.`);
}

export const certificate = defineModule({
  input: z.strictObject({}),
  config: awsSchema.pick({ cloud: true, region: true }).extend({ warnDays: z.int().min(0).default(30) }),
  async generate(request) {
    const { namespace, config, workload, offline, warn } = request;
    if (!workload?.hosts)
      fail("invalid-project", "The module certificate must be an accessory of an app with an ingress.");
    if (offline) {
      warn("ACM is not asked offline or for an untrusted checkout, so the Ingress is shown without its certificate.");
      return {};
    }
    const issued = await (await import("./acm.ts")).issuedCertificates(regionOf(request));
    const chosen = [...new Set(workload.hosts.map((host) => certificateFor(host, issued)))];
    for (const { domain, providerId, expiresAt } of chosen) {
      if (expiresAt.getTime() - Date.now() > config.warnDays * DAY_MS) continue;
      warn(`The certificate of ${domain} expires on ${expiresAt.toISOString().slice(0, 10)}. Renew ${providerId}.`);
    }
    const id = formatId({ apiVersion: "networking.k8s.io/v1", kind: "Ingress", namespace, name: workload.name });
    const annotations = { [ANNOTATION]: chosen.map(({ providerId }) => providerId).join(",") };
    return { patcher: { jsonPatcher: { [id]: { type: "MergePatch", payload: { metadata: { annotations } } } } } };
  },
});
