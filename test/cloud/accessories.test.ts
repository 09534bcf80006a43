import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ACMClient, ImportCertificateCommand } from "@aws-sdk/client-acm";
import { describe, expect, test } from "vitest";
import { appStep, envOf, HTTP } from "../platform/apps.ts";
import { actions, codes, exec, LONG, project, scratchProject, uniqueName } from "../rig/index.ts";
import { elements, PATIENT, REGION, SLOW, useMoto } from "./aws.ts";

const aws = useMoto();
const object = (apiVersion, kind, name) => ({ apiVersion, kind, metadata: { name } });
const api = object("apps/v1", "Deployment", "api");
const APPROVED = { ...PATIENT, allowDelete: true };

function app(fields, configs) {
  const name = uniqueName();
  const shop = project([], {
    name,
    config: { targets: { main: { namespace: name, workspace: "aws" } }, steps: [appStep(fields)] },
  });
  const modules = Object.entries(configs).map(([module, config]) => [module, { configs: { default: config } }]);
  shop.write({ "workspaces/aws.yaml": { context: { AWS_REGION: REGION }, modules: Object.fromEntries(modules) } });
  return shop;
}

async function importCertificate(days: number, ...names: string[]) {
  const { directory } = scratchProject();
  const flags = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -days ${days}`;
  const alternatives = `subjectAltName=${names.map((name) => `DNS:${name}`)}`;
  await exec("openssl", [...flags.split(" "), "-subj", `/CN=${names[0]}`, "-addext", alternatives], { cwd: directory });
  const [Certificate, PrivateKey] = ["cert", "key"].map((file) => readFileSync(join(directory, file)));
  const command = new ImportCertificateCommand({ Certificate, PrivateKey });
  return (await new ACMClient({ region: REGION }).send(command)).CertificateArn;
}

describe.concurrent("cloud accessories", () => {
  test("certificate attaches the longest-lived match of each host, and warns near expiry", SLOW, async () => {
    const [, wildcard, expiring] = await Promise.all([
      importCertificate(60, "shop.acme.test"),
      importCertificate(300, "other.test", "*.acme.test"),
      importCertificate(10, "acme.test"),
    ]);
    const fields = (...hosts) => ({ ports: HTTP, ingress: { hosts }, accessories: { tls: { module: "certificate" } } });
    const shop = app(fields("shop.acme.test", "acme.test"), {});
    const { warnings } = await shop.apply({ wait: false });
    expect(warnings.map(({ message }) => message).filter((message) => message.includes("expires"))).toEqual([
      expect.stringContaining(`Renew ${expiring}`),
    ]);
    const annotation = "{.metadata.annotations.alb\\.ingress\\.kubernetes\\.io/certificate-arn}";
    expect(await shop.kubectl(["get", "ingress", "api", "-o", `jsonpath=${annotation}`])).toBe(
      `${wildcard},${expiring}`,
    );
    expect(actions(await shop.plan())).toEqual([]);
    expect(actions(await shop.must("destroy", APPROVED))).toContain("delete Ingress/api");
    expect(codes(await app(fields("a.b.acme.test"), {}).run("plan"))).toEqual(["certificate-missing"]);
  });

  test.runIf(LONG)("linkedServiceAccount runs the app under a role that trusts only its account", SLOW, async () => {
    await aws.eks("/clusters", {
      name: "existing",
      roleArn: "arn:aws:iam::123456789012:role/eks",
      resourcesVpcConfig: {},
    });
    const policyArns = ["arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess"];
    const accessories = { role: { module: "linkedServiceAccount", aws: { policyArns } } };
    const shop = app({ accessories }, { linkedServiceAccount: { clusterName: "existing" } });
    await shop.apply(PATIENT);

    const { metadata } = await shop.live(object("v1", "ServiceAccount", "api-role"));
    const RoleName = metadata.annotations["eks.amazonaws.com/role-arn"].split("/")[1];
    expect((await shop.live(api)).spec.template.spec.serviceAccountName).toBe("api-role");
    expect(decodeURIComponent(await aws.query("iam", "GetRole", { RoleName }))).toContain(
      `system:serviceaccount:${shop.name}:api-role`,
    );
    expect(elements(await aws.query("iam", "ListAttachedRolePolicies", { RoleName }), "PolicyArn")).toEqual(policyArns);
    expect(actions(await shop.plan(PATIENT))).toEqual([]);

    await shop.must("destroy", APPROVED);
    expect(await aws.query("iam", "ListRoles")).not.toContain(RoleName);
  });

  test.runIf(LONG)("an imported role is brought to the module's settings, and outlives a destroy", SLOW, async () => {
    await aws.eks("/clusters", {
      name: "older",
      roleArn: "arn:aws:iam::123456789012:role/eks",
      resourcesVpcConfig: {},
    });
    const Statement = [{ Effect: "Allow", Action: "sts:AssumeRole", Principal: { Service: "ec2.amazonaws.com" } }];
    const AssumeRolePolicyDocument = JSON.stringify({ Version: "2012-10-17", Statement });
    await aws.query("iam", "CreateRole", { RoleName: "legacy", AssumeRolePolicyDocument });
    const policyArns = ["arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess"];
    const id = "terraform:aws_iam_role:api-role.terraform:aws_iam_role.main";
    const shop = app(
      { accessories: { role: { module: "linkedServiceAccount", aws: { policyArns } } } },
      { linkedServiceAccount: { clusterName: "older", importedResources: { [id]: "legacy" } } },
    );
    const { changes } = await shop.apply(PATIENT);
    expect(changes.find((change) => change.id === id)).toMatchObject({ action: "update" });
    const { metadata } = await shop.live(object("v1", "ServiceAccount", "api-role"));
    expect(metadata.annotations["eks.amazonaws.com/role-arn"]).toMatch(/:role\/legacy$/);
    expect(actions(await shop.plan(PATIENT))).toEqual([]);
    expect(actions(await shop.must("destroy", APPROVED))).toContain("orphan aws_iam_role/aws_iam_role.main");
    expect(decodeURIComponent(await aws.query("iam", "GetRole", { RoleName: "legacy" }))).toContain(":api-role");
  });

  // The provider waits over a minute for each change of a database, however soon it is done.
  test.runIf(LONG).each([
    ["postgres", "us-east-2"],
    ["mysql", "us-west-2"],
  ])("%s becomes a private RDS instance", SLOW, async (engine, region) => {
    // moto gives every instance the same resource id, so each needs a region of its own.
    const query = (service, action, fields?) => aws.query(service, action, fields, region);
    const { subnetIds } = await aws.network("10.9", region);
    const cloud = { type: "cloud", region, subnetIds, deletionProtection: false };
    const shop = app({ accessories: { db: { module: engine } } }, { [engine]: cloud });
    const applied = await shop.apply(PATIENT);

    const env = envOf(await shop.live(api));
    const DBInstanceIdentifier = env.DB_HOST.split(".")[0];
    const instance = await query("rds", "DescribeDBInstances", { DBInstanceIdentifier });
    const facts = ["Engine", "PubliclyAccessible", "StorageEncrypted", "Address"].map(
      (name) => elements(instance, name)[0],
    );
    expect(facts).toEqual([engine, "false", "true", env.DB_HOST]);
    const groups = await query("ec2", "DescribeSecurityGroups", {
      "GroupId.1": elements(instance, "VpcSecurityGroupId")[0],
    });
    expect(elements(groups, "cidrIp")).toEqual(["10.9.0.0/16"]);
    const password = atob((await shop.live(object("v1", "Secret", env.DB_PASSWORD.secretKeyRef.name))).data.password);
    expect(password).toMatch(/^\w{32}$/);
    expect(JSON.stringify([applied, shop.events])).not.toContain(password);
    expect((await shop.plan(PATIENT)).changes).toEqual([]);

    await shop.must("destroy", APPROVED);
    expect(await query("rds", "DescribeDBInstances")).not.toContain(DBInstanceIdentifier);
    expect(await query("rds", "DescribeDBSnapshots")).toContain(`${DBInstanceIdentifier}-final-`);
  });
});
