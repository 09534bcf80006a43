import { mkdirSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { devNull } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll } from "vitest";
import { scratchProject } from "../rig/index.ts";
import { prefixes } from "../rig/tools.ts";
import { startServer } from "../stores/servers.ts";
import { startEksEndpoint } from "./eks-endpoint.ts";
import { startMotoFront } from "./moto-front.ts";

export const REGION = "eu-west-1";
export const SLOW = { timeout: 1_200_000 };
export const PATIENT = { timeoutMs: SLOW.timeout };

/** The pinned providers, under the registry that OpenTofu takes `hashicorp/aws` from. */
function mirrorProviders(): string {
  const { directory } = scratchProject();
  for (const name of ["aws", "random"]) {
    const pinned = join(prefixes.current, "plugins/registry.terraform.io/hashicorp", name);
    for (const version of readdirSync(pinned)) {
      const folder = join(directory, "registry.opentofu.org/hashicorp", name, version);
      mkdirSync(folder, { recursive: true });
      for (const platform of readdirSync(join(pinned, version))) {
        symlinkSync(join(pinned, version, platform), join(folder, platform));
      }
    }
  }
  const file = join(scratchProject().directory, "cli.tfrc");
  writeFileSync(file, `provider_installation {\n  filesystem_mirror {\n    path = "${directory}"\n  }\n}\n`);
  return file;
}

/** Points this process, and all that it starts, at moto. */
export function useMoto() {
  const moto = startServer("moto_server", "/moto-api/", (port) => ({
    args: ["-H", "127.0.0.1", "-p", String(port)],
    env: { MOTO_IAM_LOAD_MANAGED_POLICIES: "true", MOTO_EC2_LOAD_DEFAULT_AMIS: "false" },
  }));
  const front = startMotoFront(moto);
  beforeAll(async () => {
    for (const name of Object.keys(process.env)) if (name.startsWith("AWS_")) delete process.env[name];
    Object.assign(process.env, {
      AWS_ENDPOINT_URL: await moto,
      AWS_ENDPOINT_URL_EKS: await front.url,
      AWS_ENDPOINT_URL_EC2: await front.url,
      AWS_EC2_METADATA_DISABLED: "true",
      AWS_ACCESS_KEY_ID: "testing",
      AWS_SECRET_ACCESS_KEY: "testing",
      AWS_CONFIG_FILE: devNull,
      AWS_SHARED_CREDENTIALS_FILE: devNull,
      TF_CLI_CONFIG_FILE: mirrorProviders(),
    });
  });

  /** moto routes by the service in the signature, and does not check that. */
  async function send(service: string, path: string, init = {}, region = REGION) {
    const authorization = `AWS4-HMAC-SHA256 Credential=testing/20270101/${region}/${service}/aws4_request, Signature=0`;
    const reply = await fetch((await moto) + path, { ...init, headers: { authorization, ...init.headers } });
    const body = await reply.text();
    if (!reply.ok) throw new Error(`${service} answered ${reply.status}: ${body}`);
    return body;
  }
  /** Resolves to XML. */
  const query = (service: string, Action: string, fields = {}, region = REGION) =>
    send(service, "/", { method: "POST", body: new URLSearchParams({ Action, ...fields }) }, region);
  const planes = [];
  afterAll(() => Promise.all(planes.map(({ stop }) => stop())));
  return {
    accessEntries: front.entries,
    /** Starts the control plane that the cluster of that name will have. */
    async controlPlaneOf(clusterName: string) {
      const plane = await startEksEndpoint(clusterName, REGION);
      front.endpoints.set(clusterName, plane);
      planes.push(plane);
      return plane;
    },
    /** Makes a VPC with two subnets. */
    async network(range: string, region = REGION) {
      const ec2 = (action, fields) => query("ec2", action, fields, region);
      const [VpcId] = elements(await ec2("CreateVpc", { CidrBlock: `${range}.0.0/16` }), "vpcId");
      const subnets = ["a", "b"].map((zone, index) =>
        ec2("CreateSubnet", { VpcId, CidrBlock: `${range}.${index}.0/24`, AvailabilityZone: region + zone }),
      );
      return { vpcId: VpcId, subnetIds: (await Promise.all(subnets)).map((xml) => elements(xml, "subnetId")[0]) };
    },
    query,
    eks: async (path: string, body?: object) =>
      JSON.parse(
        await send(
          "eks",
          path,
          body && { method: "POST", body: JSON.stringify(body), headers: { "content-type": "application/json" } },
        ),
      ),
  };
}

/** The text of each element of that name. */
export function elements(xml: string, name: string): string[] {
  return [...xml.matchAll(new RegExp(`<${name}>([^<]*)</${name}>`, "g"))].map(([, text]) => text);
}
