import { fail } from "@fairlead/model";
import * as z from "zod";
import { defineModule } from "../built-in.ts";
import type { Patcher, Workload } from "../module.ts";
import { awsSchema, awsTerraform, expr } from "./configuration.ts";
import { iamArn, identityLocals, ROLE_ANNOTATION, role, serviceAccountTrust } from "./iam.ts";

const policyArnSchema = z.string().regex(/^(?:arn:[\w-]+:iam::\w+:policy\/|output:\/\/)\S+$/, "must be a policy's ARN");

function runningAs(name: string, { id, kind, serviceAccount }: Workload): Patcher {
  if (serviceAccount)
    fail("invalid-project", `The app runs as ${name}, its linked account. Remove its serviceAccount.`);
  const pods = { spec: { template: { spec: { serviceAccountName: name } } } };
  const payload = kind === "CronJob" ? { spec: { jobTemplate: pods } } : pods;
  return { jsonPatcher: { [id]: { type: "MergePatch", payload } } };
}

export const linkedServiceAccount = defineModule({
  input: z.strictObject({
    targets: z.array(z.string().min(1)).optional(),
    aws: z.strictObject({ policyArns: z.array(policyArnSchema).min(1) }),
  }),
  config: z.strictObject({
    ...awsSchema.shape,
    clusterName: z.string().min(1).optional(),
    permissionsBoundary: policyArnSchema.optional(),
  }),
  generate(request) {
    const { name, namespace, target, input, config, workload, output } = request;
    const { clusterName, permissionsBoundary } = config;
    const patcher = workload && runningAs(name, workload);
    const account = (annotations?: object): object[] => [
      { apiVersion: "v1", kind: "ServiceAccount", metadata: { name, annotations } },
    ];
    if (input.targets && !input.targets.includes(target)) return { resources: account(), patcher };
    if (!clusterName) {
      fail("invalid-project", "linkedServiceAccount needs the EKS cluster's clusterName. Set it in the workspace.");
    }
    const provider = iamArn(`oidc-provider/${expr("local.issuer")}`);
    const terraform = awsTerraform(request, {
      vars: { cluster: clusterName, policies: input.aws.policyArns, boundary: permissionsBoundary },
      locals: identityLocals("data.aws_eks_cluster.main"),
      blocks: {
        "data.aws_eks_cluster.main": { name: expr("var.cluster") },
        "aws_iam_role.main": {
          ...role("", serviceAccountTrust(provider, "local.issuer", namespace, name)),
          force_detach_policies: true,
          permissions_boundary: permissionsBoundary && expr("var.boundary"),
        },
        // One resource for all, so that a dropped policy is detached at once and waits for no approval.
        "aws_iam_role_policy_attachments_exclusive.main": {
          role_name: expr("aws_iam_role.main.name"),
          policy_arns: expr("var.policies"),
        },
      },
      outputs: { roleArn: "aws_iam_role.main.arn" },
    });
    return { resources: account({ [ROLE_ANNOTATION]: output("roleArn") }), patcher, terraform };
  },
});
