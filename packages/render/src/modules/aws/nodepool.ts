import { fail } from "@fairlead/model";
import * as z from "zod";
import { defineModule } from "../built-in.ts";
import { outputOf } from "../generated-steps.ts";
import { awsSchema, awsTerraform, expr, keeping, securityGroup } from "./configuration.ts";

const SSH_PORT = 22;

const inputSchema = z.strictObject({
  cluster: z.string().min(1),
  autoscale: z.boolean().default(false),
  minSize: z.int().min(0).default(2),
  maxSize: z.int().min(1).optional(),
  machineType: z.string().regex(/^[a-z][\w-]*\.[\w-]+$/, "must be an instance type, such as m6i.large"),
  diskSizeGiB: z.int().min(20).default(50),
  requiresGPU: z.boolean().default(false),
  aws: z
    .strictObject({
      amiType: z.string().regex(/^AL2(?:023)?_\w+$/, "must be an Amazon Linux type, such as AL2023_x86_64_STANDARD"),
      sshKeypair: z.string().min(1),
      connectFromAnywhere: z.boolean(),
    })
    .partial()
    .default({}),
});

type Input = z.infer<typeof inputSchema>;

function scalingOf({ autoscale, minSize, maxSize = autoscale ? undefined : minSize }: Input): object {
  if (maxSize === undefined || maxSize < minSize) {
    fail("invalid-project", "A nodepool that autoscales needs a maxSize of at least its minSize.");
  }
  if (!autoscale && maxSize !== minSize) fail("invalid-project", "A maxSize other than minSize needs autoscale: true.");
  return { min_size: minSize, desired_size: minSize, max_size: Math.max(1, maxSize) };
}

function amiTypeOf({ machineType, requiresGPU, aws }: Input): string {
  const isGraviton = /^(?:a1|[a-z]+\d+g[a-z]*)\./.test(machineType);
  return aws.amiType ?? `AL2023_${isGraviton ? "ARM_64" : "x86_64"}_${requiresGPU ? "NVIDIA" : "STANDARD"}`;
}

export const nodepool = defineModule({
  input: inputSchema,
  config: awsSchema.omit({ region: true }),
  generate(request) {
    const { input } = request;
    const { sshKeypair, connectFromAnywhere } = input.aws;
    if (connectFromAnywhere && !sshKeypair) fail("invalid-project", "connectFromAnywhere needs an sshKeypair.");
    const of = (output: string): string => outputOf(input.cluster, output);
    const ssh = sshKeypair !== undefined && {
      key: sshKeypair,
      vpc: of("vpcId"),
      groups: of("securityGroups"),
      ssh_from: connectFromAnywhere ? "0.0.0.0/0" : of("vpcCidr"),
    };
    const terraform = awsTerraform(request, {
      vars: {
        ...{ region: of("region"), cluster: of("clusterName"), kube_version: of("kubeVersion") },
        ...{ role: of("nodeRoleArn"), subnets: of("nodeSubnetIds"), ...ssh },
      },
      blocks: {
        "aws_security_group.ssh": ssh && securityGroup("var.vpc", SSH_PORT, "[var.ssh_from]"),
        "aws_launch_template.main": {
          name_prefix: `${expr("var.name")}-`,
          block_device_mappings: {
            device_name: "/dev/xvda",
            ebs: { volume_size: input.diskSizeGiB, volume_type: "gp3", encrypted: true },
          },
          // One hop keeps Pods from taking the node's role.
          metadata_options: { http_endpoint: "enabled", http_tokens: "required", http_put_response_hop_limit: 1 },
          // EKS adds the cluster's group only to a template that names none.
          ...(ssh && {
            key_name: expr("var.key"),
            vpc_security_group_ids: expr("concat(var.groups, [aws_security_group.ssh.id])"),
          }),
          ...keeping("name_prefix"),
        },
        "aws_eks_node_group.main": {
          node_group_name_prefix: `${expr("substr(var.name, 0, 30)")}-`,
          cluster_name: expr("var.cluster"),
          version: expr("var.kube_version"),
          node_role_arn: expr("var.role"),
          subnet_ids: expr("var.subnets"),
          instance_types: [input.machineType],
          ami_type: amiTypeOf(input),
          scaling_config: scalingOf(input),
          launch_template: {
            id: expr("aws_launch_template.main.id"),
            version: expr("aws_launch_template.main.latest_version"),
          },
          lifecycle: {
            // The Pods of a pool that is replaced need somewhere to go.
            create_before_destroy: true,
            ignore_changes: ["node_group_name_prefix", ...(input.autoscale ? ["scaling_config[0].desired_size"] : [])],
          },
        },
      },
      outputs: { asgId: "aws_eks_node_group.main.resources[0].autoscaling_groups[0].name" },
    });
    return { terraform };
  },
});
