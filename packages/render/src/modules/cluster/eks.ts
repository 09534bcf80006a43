import { type Blocks, expr, keeping, type Parts, securityGroup } from "../aws/configuration.ts";
import { iamArn, identityLocals, policy, role } from "../aws/iam.ts";
import type { ClusterSpec } from "./schema.ts";

const CLUSTER = "aws_eks_cluster.main";
const HTTPS_PORT = 443;
const NODE_POLICIES = ["AmazonEKSWorkerNodePolicy", "AmazonEKS_CNI_Policy", "AmazonEC2ContainerRegistryReadOnly"];

function serviceRole(name: string, service: string, policies: string[]): Blocks {
  const attachments = policies.map((managed) => [
    `aws_iam_role_policy_attachment.${managed}`,
    {
      role: expr(`aws_iam_role.${name}.name`),
      policy_arn: `arn:${expr("data.aws_partition.main.partition")}:iam::aws:policy/${managed}`,
    },
  ]);
  return {
    [`aws_iam_role.${name}`]: role(`-${name}`, { Action: "sts:AssumeRole", Principal: { Service: service } }),
    ...Object.fromEntries(attachments),
  };
}

/** EKS knows no IAM groups, so their members assume one role, which is the cluster's administrator. */
function adminBlocks(): Blocks {
  const access = { cluster_name: expr(`${CLUSTER}.name`), principal_arn: expr("aws_iam_role.admin.arn") };
  return {
    "aws_iam_role.admin": role("-admin", { Action: "sts:AssumeRole", Principal: { AWS: iamArn("root") } }),
    "aws_iam_group_policy.admin": {
      for_each: expr("toset(var.admin_groups)"),
      name: expr("aws_iam_role.admin.name"),
      group: expr("each.key"),
      policy: policy(
        { Action: "sts:AssumeRole", Resource: access.principal_arn },
        { Action: "eks:DescribeCluster", Resource: expr(`${CLUSTER}.arn`) },
      ),
    },
    "aws_eks_access_entry.admin": access,
    "aws_eks_access_policy_association.admin": {
      ...access,
      policy_arn: `arn:${expr("local.partition")}:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy`,
      access_scope: { type: "cluster" },
      depends_on: ["aws_eks_access_entry.admin"],
    },
  };
}

/** The control plane and its roles, in the network that the locals describe. */
export function eksOf({ clusterName, kubeVersion, aws }: ClusterSpec): Parts {
  const { adminGroups, publicAccessCidrs } = aws;
  return {
    vars: { admin_groups: adminGroups },
    locals: identityLocals(CLUSTER),
    blocks: {
      "data.aws_partition.main": {},
      ...serviceRole("cluster", "eks.amazonaws.com", ["AmazonEKSClusterPolicy"]),
      ...serviceRole("node", "ec2.amazonaws.com", NODE_POLICIES),
      "aws_security_group.api": securityGroup("local.vpc_id", HTTPS_PORT, "[local.vpc_cidr]"),
      [CLUSTER]: {
        name: clusterName ?? expr("var.name"),
        version: kubeVersion,
        role_arn: expr("aws_iam_role.cluster.arn"),
        enabled_cluster_log_types: ["api", "audit", "authenticator"],
        access_config: { authentication_mode: "API", bootstrap_cluster_creator_admin_permissions: true },
        vpc_config: {
          subnet_ids: expr("local.node_subnets"),
          security_group_ids: [expr("aws_security_group.api.id")],
          endpoint_private_access: true,
          endpoint_public_access: publicAccessCidrs !== undefined,
          public_access_cidrs: publicAccessCidrs,
        },
        // Without the policy, EKS could not clean up after the cluster.
        depends_on: ["aws_iam_role_policy_attachment.AmazonEKSClusterPolicy"],
        ...keeping("access_config[0].bootstrap_cluster_creator_admin_permissions", ...(clusterName ? [] : ["name"])),
      },
      "aws_iam_openid_connect_provider.main": {
        url: expr(`${CLUSTER}.identity[0].oidc[0].issuer`),
        client_id_list: ["sts.amazonaws.com"],
      },
      ...(adminGroups && adminBlocks()),
    },
    outputs: {
      clusterName: `${CLUSTER}.name`,
      kubeVersion: `${CLUSTER}.version`,
      region: `${CLUSTER}.region`,
      endpoint: `${CLUSTER}.endpoint`,
      certificateAuthority: `${CLUSTER}.certificate_authority[0].data`,
      stsHost: `join(".", ["sts", ${CLUSTER}.region, data.aws_partition.main.dns_suffix])`,
      vpcId: "local.vpc_id",
      vpcCidr: "local.vpc_cidr",
      nodeSubnetIds: "local.node_subnets",
      securityGroups: `[${CLUSTER}.vpc_config[0].cluster_security_group_id]`,
      nodeRoleArn: "aws_iam_role.node.arn",
      ...(adminGroups && { adminRoleArn: "aws_iam_role.admin.arn" }),
    },
  };
}
