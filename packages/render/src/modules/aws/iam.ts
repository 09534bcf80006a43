import { expr, keeping } from "./configuration.ts";

export const ROLE_ANNOTATION = "eks.amazonaws.com/role-arn";

/** Terraform evaluates the `${}` in the text. What goes there is AWS's own ids, which need no escaping. */
export function policy(...statements: object[]): string {
  const Statement = statements.map((statement) => ({ Effect: "Allow", ...statement }));
  return JSON.stringify({ Version: "2012-10-17", Statement });
}

export function role(suffix: string, trust: object): object {
  return { name: `${expr("var.name")}${suffix}`, assume_role_policy: policy(trust), ...keeping("name") };
}

/** Trusts one service account of one cluster. `issuer` is an expression for the issuer's URL without its scheme. */
export function serviceAccountTrust(providerArn: string, issuer: string, namespace: string, name: string): object {
  return {
    Action: "sts:AssumeRoleWithWebIdentity",
    Principal: { Federated: providerArn },
    Condition: {
      StringEquals: {
        [`${expr(issuer)}:sub`]: `system:serviceaccount:${namespace}:${name}`,
        [`${expr(issuer)}:aud`]: "sts.amazonaws.com",
      },
    },
  };
}

/** Expressions for the facts that an ARN of the account needs, and for the issuer of the cluster at `address`. */
export function identityLocals(address: string): Record<string, string> {
  return {
    partition: `split(":", ${address}.arn)[1]`,
    account: `split(":", ${address}.arn)[4]`,
    issuer: `trimprefix(${address}.identity[0].oidc[0].issuer, "https://")`,
  };
}

export function iamArn(resource: string): string {
  return `arn:${expr("local.partition")}:iam::${expr("local.account")}:${resource}`;
}
