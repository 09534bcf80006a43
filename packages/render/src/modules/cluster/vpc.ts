import { fail } from "@fairlead/model";
import { type Blocks, expr, type Parts } from "../aws/configuration.ts";
import type { ClusterSpec } from "./schema.ts";

/** The range is cut in eight: a public and a private subnet for each of up to four zones. */
const SUBNET_BITS = 3;
const FIRST_PRIVATE = 4;

/** Its locals are `vpc_id`, `vpc_cidr` and `node_subnets`. */
export type Network = Omit<Parts, "sensitiveOutputs">;

function existingVpc({ aws, enableIpv6 }: ClusterSpec): Network {
  const { vpcId, subnetIds, vpcCidr, availabilityZone, topology } = aws;
  if (!vpcId || !subnetIds) fail("invalid-project", "An existing VPC needs both aws.vpcId and aws.subnetIds.");
  if (vpcCidr || availabilityZone || topology || enableIpv6) {
    fail(
      "invalid-project",
      "vpcCidr, availabilityZone, topology and enableIpv6 shape a new VPC. Remove them or vpcId.",
    );
  }
  return {
    vars: { vpc: vpcId, subnets: subnetIds },
    blocks: { "data.aws_vpc.main": { id: expr("var.vpc") } },
    locals: { vpc_id: "data.aws_vpc.main.id", vpc_cidr: "data.aws_vpc.main.cidr_block", node_subnets: "var.subnets" },
    outputs: {},
  };
}

function subnet(name: string, zone: string, number: number, isPublic: boolean, ipv6: boolean): Blocks {
  const vpc_id = expr("aws_vpc.main.id");
  const route_table_id = expr(`aws_route_table.${name}.id`);
  const internet = { gateway_id: expr("aws_internet_gateway.main.id") };
  const outward = isPublic ? internet : { nat_gateway_id: expr(`aws_nat_gateway.${zone}.id`) };
  const outward6 = isPublic ? internet : { egress_only_gateway_id: expr("aws_egress_only_internet_gateway.main.id") };
  return {
    [`aws_subnet.${name}`]: {
      vpc_id,
      availability_zone: zone,
      cidr_block: expr(`cidrsubnet(aws_vpc.main.cidr_block, ${SUBNET_BITS}, ${number})`),
      ...(ipv6 && {
        ipv6_cidr_block: expr(`cidrsubnet(aws_vpc.main.ipv6_cidr_block, 8, ${number})`),
        assign_ipv6_address_on_creation: true,
      }),
      // Load balancers find their subnets by this.
      tags: { Name: `${expr("var.name")}-${name}`, [`kubernetes.io/role/${isPublic ? "elb" : "internal-elb"}`]: "1" },
    },
    [`aws_route_table.${name}`]: { vpc_id },
    [`aws_route.${name}`]: { route_table_id, destination_cidr_block: "0.0.0.0/0", ...outward },
    [`aws_route.${name}_ipv6`]: ipv6 && { route_table_id, destination_ipv6_cidr_block: "::/0", ...outward6 },
    [`aws_route_table_association.${name}`]: { route_table_id, subnet_id: expr(`aws_subnet.${name}.id`) },
  };
}

function zoneBlocks(zone: string, index: number, isPrivate: boolean, ipv6: boolean): Blocks {
  const open = subnet(`public_${zone}`, zone, index, true, ipv6);
  const address = `aws_subnet.public_${zone}`;
  // With no NAT gateway, a node reaches the control plane and registries only from an address of its own.
  if (!isPrivate) return { ...open, [address]: { ...open[address], map_public_ip_on_launch: true } };
  return {
    ...open,
    ...subnet(`private_${zone}`, zone, FIRST_PRIVATE + index, false, ipv6),
    [`aws_eip.${zone}`]: { domain: "vpc" },
    [`aws_nat_gateway.${zone}`]: {
      allocation_id: expr(`aws_eip.${zone}.id`),
      subnet_id: expr(`${address}.id`),
      depends_on: ["aws_internet_gateway.main"],
    },
  };
}

export function networkOf(spec: ClusterSpec): Network {
  const { aws, enableIpv6: ipv6 = false } = spec;
  if (aws.vpcId || aws.subnetIds) return existingVpc(spec);
  const { vpcCidr = "10.0.0.0/16", availabilityZone: zones, topology = "public_private" } = aws;
  if (!zones || new Set(zones).size < zones.length) {
    fail("invalid-project", "A new VPC needs two to four different zones in aws.availabilityZone.");
  }
  const isPrivate = topology === "public_private";
  const vpc_id = expr("aws_vpc.main.id");
  const ids = (tier: string): string => `[${zones.map((zone) => `aws_subnet.${tier}_${zone}.id`).join(", ")}]`;
  return {
    vars: {},
    blocks: {
      "aws_vpc.main": {
        cidr_block: vpcCidr,
        enable_dns_hostnames: true,
        assign_generated_ipv6_cidr_block: ipv6,
        tags: { Name: expr("var.name") },
      },
      "aws_internet_gateway.main": { vpc_id },
      "aws_egress_only_internet_gateway.main": ipv6 && isPrivate && { vpc_id },
      ...Object.assign({}, ...zones.map((zone, index) => zoneBlocks(zone, index, isPrivate, ipv6))),
    },
    locals: {
      vpc_id: "aws_vpc.main.id",
      vpc_cidr: "aws_vpc.main.cidr_block",
      node_subnets: ids(isPrivate ? "private" : "public"),
    },
    outputs: {
      publicSubnets: ids("public"),
      ...(isPrivate && { privateSubnets: ids("private") }),
      ...(ipv6 && { ipv6Cidr: "aws_vpc.main.ipv6_cidr_block" }),
    },
  };
}
