import { digest, schemeOf } from "@fairlead/model";
import * as z from "zod";
import type { ModuleOutput, ModuleRequest } from "../module.ts";
import { textMapSchema } from "../schemas.ts";

/** A generated step has no lock file, so only exact versions keep a merge on the provider that made its plan. */
const VERSIONS = { aws: "6.46.0", random: "3.9.0" };

export const awsSchema = z
  .strictObject({
    cloud: z.enum(["aws"]),
    region: z.string().regex(/^[a-z]+(?:-[a-z]+)+-\d+$/, "must be a region, such as eu-west-1"),
    tags: textMapSchema,
    providerVersion: z.string().regex(/^\d+\.\d+\.\d+$/, "must be an exact version of the AWS provider"),
  })
  .partial();

export type AwsRequest = ModuleRequest<unknown, z.infer<typeof awsSchema>>;

export const cidrsSchema = z.array(z.cidrv4("must be an IPv4 range, such as 10.0.0.0/16")).min(1);

/** AWS wants two zones of a database and of a cluster. */
export const subnetIdsSchema = z.union(
  [z.array(z.string().min(1)).min(2), z.string().refine((text) => schemeOf(text) !== undefined)],
  "must list two or more subnet ids, or be a reference",
);

/** Blocks by `TYPE.NAME`, or `data.TYPE.NAME`. One that is false or undefined is left out. */
export type Blocks = Record<string, object | false | undefined>;

export interface Parts {
  blocks: Blocks;
  /** All that users wrote goes in here, where Terraform reads no `${}` and the engine resolves references. */
  vars: Record<string, unknown>;
  /** These, and the outputs, are expressions. */
  locals?: Record<string, string>;
  outputs: Record<string, string>;
  sensitiveOutputs?: Record<string, string>;
}

/** A Terraform expression in the JSON syntax. */
export function expr(code: string): string {
  return `\${${code}}`;
}

/** For a resource that would be replaced when its project or target is renamed, or when it is imported. */
export function keeping(...attributes: string[]): { lifecycle: object } {
  return { lifecycle: { ignore_changes: attributes } };
}

/** Unique in an account, and valid wherever AWS takes a name. */
function cloudName({ project, target, name }: AwsRequest): string {
  const words = [project, target, name].join("-").toLowerCase();
  const slug = (words.replace(/^[^a-z]+/, "").match(/[a-z\d]+/g) ?? ["fairlead"]).join("-");
  return `${slug.slice(0, 29).replace(/-$/, "")}-${digest(JSON.stringify([project, target, name])).slice(0, 6)}`;
}

export function regionOf({ config, context }: AwsRequest): string | undefined {
  return config.region ?? (typeof context.AWS_REGION === "string" ? context.AWS_REGION : undefined);
}

function nested(blocks: Blocks): Record<string, Record<string, Record<string, object>>> {
  const sections: ReturnType<typeof nested> = {};
  for (const [address, body] of Object.entries(blocks)) {
    const [name = "", type = "", section = "resource"] = address.split(".").reverse();
    if (body) sections[section] = { ...sections[section], [type]: { ...sections[section]?.[type], [name]: body } };
  }
  return sections;
}

/** A whole root module. `var.name` is the `cloudName`, unless `vars` has another. */
export function awsTerraform(request: AwsRequest, parts: Parts): ModuleOutput["terraform"] {
  const { project, target, config } = request;
  const { blocks, locals, outputs, sensitiveOutputs = {} } = parts;
  const tags = { ...config.tags, "fairlead.dev/project": project, "fairlead.dev/target": target };
  const given = Object.entries({ name: cloudName(request), region: regionOf(request), tags, ...parts.vars });
  const vars = Object.fromEntries(given.filter(([, value]) => value !== undefined));
  const usesRandom = Object.keys(blocks).some((address) => address.startsWith("random_"));
  const providers = {
    aws: { source: "hashicorp/aws", version: config.providerVersion ?? VERSIONS.aws },
    ...(usesRandom && { random: { source: "hashicorp/random", version: VERSIONS.random } }),
  };
  return {
    vars,
    config: {
      terraform: { required_providers: providers },
      provider: { aws: { region: vars.region && expr("var.region"), default_tags: { tags: expr("var.tags") } } },
      variable: Object.fromEntries(Object.keys(vars).map((name) => [name, {}])),
      locals: locals && Object.fromEntries(Object.entries(locals).map(([name, code]) => [name, expr(code)])),
      ...nested(blocks),
      output: Object.fromEntries([
        ...Object.entries(outputs).map(([name, code]) => [name, { value: expr(code) }]),
        ...Object.entries(sensitiveOutputs).map(([name, code]) => [name, { value: expr(code), sensitive: true }]),
      ]),
    },
  };
}

/**
 * A security group that admits one TCP port from the ranges that the expression `cidrs` lists. The rule is inline, so
 * that dropping a range is an update. As a resource of its own it would stay open until its deletion was approved.
 */
export function securityGroup(vpcId: string, port: number, cidrs: string): object {
  const rule = { protocol: "tcp", from_port: port, to_port: port, cidr_blocks: expr(cidrs), description: "" };
  // The JSON syntax wants every field of a rule.
  const unused = { ipv6_cidr_blocks: [], prefix_list_ids: [], security_groups: [], self: false };
  return {
    name_prefix: `${expr("var.name")}-`,
    vpc_id: expr(vpcId),
    ingress: [{ ...rule, ...unused }],
    ...keeping("name_prefix", "description"),
  };
}
