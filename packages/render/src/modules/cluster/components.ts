import { fail, type JsonObject } from "@fairlead/model";
import { suggest } from "../../project/suggest.ts";
import { mergeDeep } from "../../values.ts";
import { expr, type Parts } from "../aws/configuration.ts";
import { policy, ROLE_ANNOTATION, role, serviceAccountTrust } from "../aws/iam.ts";
import type { ClusterSpec, Component } from "./schema.ts";

type Output = (name: string) => string;

interface Known {
  repo: string;
  /** Its role's name in Terraform, and what that may do. The output is `NAMERoleArn`. */
  role?: { name: string; statements: object[] };
  values?(output: Output, serviceAccount: JsonObject, kubeVersion: string): JsonObject;
}

function actions(service: string, names: string): string[] {
  return names.split(" ").map((name) => `${service}:${name}`);
}

const KNOWN: Record<string, Known> = {
  "metrics-server": { repo: "https://kubernetes-sigs.github.io/metrics-server" },
  "cluster-autoscaler": {
    repo: "https://kubernetes.github.io/autoscaler",
    values: (output, serviceAccount, kubeVersion) => ({
      // It simulates the scheduler, so it is made for one minor version. The chart's own is for the newest.
      image: { tag: `v${kubeVersion}.0` },
      autoDiscovery: { clusterName: output("clusterName") },
      awsRegion: output("region"),
      rbac: { serviceAccount },
    }),
    role: {
      name: "autoscaler",
      statements: [
        {
          Action: [
            ...["autoscaling:Describe*", "eks:DescribeNodegroup"],
            ...actions("ec2", "Describe* GetInstanceTypesFromInstanceRequirements"),
          ],
          Resource: "*",
        },
        {
          Action: actions("autoscaling", "SetDesiredCapacity TerminateInstanceInAutoScalingGroup"),
          Resource: "*",
          Condition: { StringEquals: { "aws:ResourceTag/eks:cluster-name": expr("aws_eks_cluster.main.name") } },
        },
      ],
    },
  },
  "aws-load-balancer-controller": {
    repo: "https://aws.github.io/eks-charts",
    values: (output, serviceAccount) => ({
      ...{ clusterName: output("clusterName"), region: output("region"), vpcId: output("vpcId") },
      // Or each render would make the webhook a new certificate.
      keepTLSSecret: true,
      serviceAccount,
    }),
    role: {
      name: "alb",
      statements: [
        {
          Action: [
            ...actions("elasticloadbalancing", "*"),
            ...actions("ec2", "Describe* GetSecurityGroupsForVpc CreateSecurityGroup"),
            ...actions("acm", "ListCertificates DescribeCertificate"),
            ...["wafv2:GetWebACLForResource", "waf-regional:GetWebACLForResource", "shield:GetSubscriptionState"],
          ],
          Resource: "*",
        },
        {
          Action: actions("ec2", "CreateTags DeleteTags"),
          Resource: `arn:${expr("local.partition")}:ec2:*:*:security-group/*`,
        },
        {
          Action: actions("ec2", "AuthorizeSecurityGroupIngress RevokeSecurityGroupIngress DeleteSecurityGroup"),
          Resource: "*",
          Condition: { ArnLike: { "ec2:Vpc": `arn:${expr("local.partition")}:ec2:*:*:vpc/${expr("local.vpc_id")}` } },
        },
        {
          Action: "iam:CreateServiceLinkedRole",
          Resource: "*",
          Condition: { StringEquals: { "iam:AWSServiceName": "elasticloadbalancing.amazonaws.com" } },
        },
      ],
    },
  },
};

function knownAs(name: string): Known | undefined {
  return Object.hasOwn(KNOWN, name) ? KNOWN[name] : undefined;
}

export function componentRoles({ components }: ClusterSpec): Parts[] {
  return components.flatMap(({ name: component, namespace }): Parts[] => {
    const { name, statements = [] } = knownAs(component)?.role ?? {};
    if (!name) return [];
    const provider = expr("aws_iam_openid_connect_provider.main.arn");
    const blocks = {
      [`aws_iam_role.${name}`]: role(`-${name}`, serviceAccountTrust(provider, "local.issuer", namespace, component)),
      [`aws_iam_role_policy.${name}`]: { name, role: expr(`aws_iam_role.${name}.name`), policy: policy(...statements) },
    };
    return [{ vars: {}, blocks, outputs: { [`${name}RoleArn`]: `aws_iam_role.${name}.arn` } }];
  });
}

function chartOf({ name, version, chart, repo, namespace }: Component, spec: ClusterSpec, output: Output): object {
  const known = knownAs(name);
  if (!chart && !repo && !known) {
    fail("invalid-project", `The component ${name} needs a chart. ${suggest(name, Object.keys(KNOWN))}`);
  }
  const from = repo ?? (chart ? undefined : known?.repo);
  if (from && !version) fail("invalid-project", `Give the component ${name} its chart's version.`);
  const serviceAccount = { name, annotations: { [ROLE_ANNOTATION]: output(`${known?.role?.name}RoleArn`) } };
  const defaults = known?.values?.(output, serviceAccount, spec.kubeVersion) ?? {};
  return {
    chart: chart ?? name,
    repo: from,
    version,
    namespace,
    values: mergeDeep(defaults, spec.componentConfig[name] ?? {}),
  };
}

export function componentCharts(spec: ClusterSpec, output: Output): Record<string, object> {
  const { components, componentConfig } = spec;
  const names = components.map(({ name }) => name);
  const twin = names.find((name, index) => names.indexOf(name) < index);
  if (twin) fail("duplicate-entry", `components lists ${twin} twice. Keep one.`);
  const stray = Object.keys(componentConfig).find((name) => !names.includes(name));
  if (stray) fail("invalid-project", `componentConfig has ${stray}, which is no component. ${suggest(stray, names)}`);
  return Object.fromEntries(components.map((one) => [one.name, chartOf(one, spec, output)]));
}
