import { devNull } from "node:os";
import { join } from "node:path";
import { generateX25519Identity } from "age-encryption";
import { beforeAll, expect, test } from "vitest";
import {
  actions,
  codes,
  configMap,
  LONG,
  project,
  scratchProject,
  sharedCluster,
  writeKubeconfig,
} from "../rig/index.ts";
import { elements, PATIENT, REGION, SLOW, useMoto } from "./aws.ts";

const aws = useMoto();
beforeAll(async () => {
  process.env.FAIRLEAD_BACKEND_KEY = await generateX25519Identity();
});

const availabilityZone = [`${REGION}a`, `${REGION}b`];
const NO_CLUSTER = { ...PATIENT, kubeconfig: "contexts: []" };
const CONTROLLER = "aws-load-balancer-controller";
const ALL = { name: "all", manifests: "k8s" };
const APPROVED = { ...NO_CLUSTER, allowDelete: true };
const OUTSIDE = { type: "local", configs: { path: "releases" } };

const eks = (input) => ({ name: "eks", module: { name: "cluster", region: REGION, kubeVersion: "1.34", ...input } });
const pool = (input) => ({
  name: "pool",
  module: { name: "nodepool", cluster: "eks", machineType: "m7g.large", ...input },
});

function platform(steps, target = { backend: OUTSIDE }) {
  const settings = configMap("settings", {
    cluster: "{{ .Values.clusterName }}",
    role: "{{ .Values.serviceAccount.annotations | values | first }}",
    kubernetes: "{{ .Capabilities.KubeVersion.Version }}",
    seen: "{{ (lookup `v1` `Namespace` `` `default`).metadata | default dict | dig `uid` `` }}",
  });
  const files = {
    "chart/Chart.yaml": { apiVersion: "v2", name: "controller", version: "1.0.0" },
    "chart/templates/settings.yaml": JSON.stringify(settings),
  };
  return project([configMap("plain")], { config: { targets: { main: target }, steps }, files });
}

async function nodeGroupOf(cluster) {
  const [name] = (await aws.eks(`/clusters/${cluster}/node-groups`)).nodegroups;
  return (await aws.eks(`/clusters/${cluster}/node-groups/${name}`)).nodegroup;
}

test("a target creates one cluster, which cannot hold its backend or what it waits for", async () => {
  const cluster = eks({ aws: { availabilityZone } });
  const { json } = await platform([cluster], {}).cli(["plan", "--json"], { kubeconfig: devNull });
  expect(codes(json.targets[0])).toEqual(["backend-inside"]);
  expect(codes(await platform([cluster, { ...cluster, name: "more" }]).run("plan"))).toEqual(["invalid-project"]);
  expect(codes(await platform([{ ...cluster, dependsOn: ["all"] }, ALL]).run("plan"))).toEqual(["cycle"]);
});

test.concurrent("one apply with no kubeconfig makes a cluster and fills it", SLOW, async () => {
  const plane = await aws.controlPlaneOf("public");
  const network = {
    availabilityZone,
    vpcCidr: "10.30.0.0/16",
    topology: "public",
    publicAccessCidrs: ["192.0.2.0/24"],
  };
  const components = [{ name: CONTROLLER, chart: "./chart", namespace: "default" }];
  const shop = platform([eks({ clusterName: "public", aws: network, components }), ALL]);
  const { json, stdout, stderr } = await shop.cli(["apply", "--yes", "--json"], { kubeconfig: devNull });
  const [applied] = json.targets;
  expect(applied).toMatchObject({ errors: [], revision: 2 });
  expect(applied.notApplied).toBeUndefined();
  expect(actions(applied)).toEqual(
    expect.arrayContaining(["create aws_eks_cluster/aws_eks_cluster.main", "create ConfigMap/plain"]),
  );
  expect(stdout + stderr).not.toContain(plane.admitted[0]);
  const { cluster } = await aws.eks("/clusters/public");
  expect(cluster).toMatchObject({ version: "1.34", resourcesVpcConfig: { publicAccessCidrs: ["192.0.2.0/24"] } });
  expect((await plane.get("/api/v1/namespaces/default/configmaps/settings")).data).toEqual({
    cluster: "public",
    role: expect.stringMatching(/^arn:aws:iam::\d+:role\/.*-alb$/),
    kubernetes: (await plane.get("/version")).gitVersion,
    seen: (await plane.get("/api/v1/namespaces/default")).metadata.uid,
  });
  // The kubeconfig's current context is another cluster.
  expect((await shop.plan(PATIENT)).changes).toEqual([]);
  if (!LONG) return;

  const renamed = eks({ clusterName: "next", aws: network, components });
  shop.configure({ targets: { main: { backend: OUTSIDE } }, steps: [renamed, ALL] });
  const remade = [
    "replace aws_eks_cluster/aws_eks_cluster.main",
    "create ConfigMap/plain",
    "create ConfigMap/settings",
  ];
  expect(actions(await shop.plan(NO_CLUSTER))).toEqual(expect.arrayContaining(remade));
  const next = await aws.controlPlaneOf("next");
  expect(actions(await shop.apply(APPROVED))).toEqual(expect.arrayContaining(remade));
  expect((await next.get("/api/v1/namespaces/default/configmaps/settings")).data.cluster).toBe("next");
  expect((await shop.plan(NO_CLUSTER)).changes).toEqual([]);
});

test.runIf(LONG).concurrent("a private IPv6 cluster goes from an approved plan to a destroy", SLOW, async () => {
  const [plane] = await Promise.all([
    aws.controlPlaneOf("private"),
    aws.query("iam", "CreateGroup", { GroupName: "admins" }),
  ]);
  const network = { availabilityZone, vpcCidr: "10.20.0.0/16", adminGroups: ["admins"] };
  const release = {
    name: "release",
    helmRelease: { chart: "./chart", values: { serviceAccount: { annotations: { a: "b" } } } },
  };
  const shop = platform(
    [
      eks({ clusterName: "private", enableIpv6: true, aws: network }),
      pool({ autoscale: true, minSize: 1, maxSize: 4 }),
      ALL,
      release,
    ],
    { context: "new", namespace: "default", backend: OUTSIDE },
  );
  // A context of that name which leads elsewhere is passed over.
  shop.kubeconfig = sharedCluster().kubeconfigWith("new");
  let shown;
  const confirm = async ([plan]) => {
    shown = plan;
    return true;
  };
  await shop.apply({ ...PATIENT, confirm });
  expect(shown.changes.filter(({ unchecked }) => unchecked === "it waits for the cluster")).toHaveLength(2);
  expect(await plane.kubectl(["get", "configmaps", "-o", "name"])).toBe("configmap/plain\nconfigmap/settings\n");

  const { cluster } = await aws.eks("/clusters/private");
  expect(cluster.resourcesVpcConfig).toMatchObject({ endpointPrivateAccess: true, endpointPublicAccess: false });
  const nodes = await nodeGroupOf("private");
  expect(nodes).toMatchObject({ amiType: "AL2023_ARM_64_STANDARD", scalingConfig: { minSize: 1, maxSize: 4 } });
  const subnet = await aws.query("ec2", "DescribeSubnets", { "SubnetId.1": nodes.subnets[0] });
  expect(elements(subnet, "mapPublicIpOnLaunch")).toEqual(["false"]);
  expect(elements(subnet, "ipv6CidrBlock")).toHaveLength(1);
  const routes = await aws.query("ec2", "DescribeRouteTables", {
    "Filter.1.Name": "association.subnet-id",
    "Filter.1.Value.1": nodes.subnets[0],
  });
  expect(["egressOnlyInternetGatewayId", "natGatewayId"].flatMap((name) => elements(routes, name))).toHaveLength(2);
  expect([...aws.accessEntries.values()]).toMatchObject([[{ accessScope: { type: "cluster" } }]]);

  const user = await plane.limitedUser([]);
  shop.kubeconfig = writeKubeconfig(join(scratchProject().directory, "config"), { new: user });
  expect((await shop.run("validate")).errors[0].message).toContain(user.username);
  expect((await shop.plan(NO_CLUSTER)).changes).toEqual([]);

  shop.events.length = 0;
  await shop.must("destroy", APPROVED);
  const order = shop.events.flatMap(({ type, id }) => (type === "changed" ? id.startsWith("terraform:") : []));
  expect(order).toEqual(order.toSorted());
  expect(await plane.kubectl(["get", "configmaps", "-o", "name"])).toBe("");
  expect((await aws.eks("/clusters")).clusters).not.toContain("private");
  expect(await aws.query("ec2", "DescribeVpcs")).not.toContain("10.20.0.0/16");
});

test
  .runIf(LONG)
  .concurrent("a cluster in an existing VPC has SSH, and can be changed while it is silent", SLOW, async () => {
    const [plane, network] = await Promise.all([aws.controlPlaneOf("guest"), aws.network("10.40")]);
    await aws.query("ec2", "CreateKeyPair", { KeyName: "ops" });
    const steps = (more) => [
      eks({ clusterName: "guest", aws: { ...network, ...more } }),
      pool({ aws: { sshKeypair: "ops" } }),
      ALL,
    ];
    const shop = platform(steps());
    await shop.apply(NO_CLUSTER);
    const { subnets, launchTemplate } = await nodeGroupOf("guest");
    expect(subnets.toSorted()).toEqual(network.subnetIds.toSorted());
    const template = await aws.query("ec2", "DescribeLaunchTemplateVersions", { LaunchTemplateId: launchTemplate.id });
    expect(elements(template, "keyName")).toEqual(["ops"]);
    const group = await aws.query("ec2", "DescribeSecurityGroups", { "GroupId.1": template.match(/sg-\w+/g).at(-1) });
    expect(elements(group, "cidrIp")).toEqual(["10.40.0.0/16"]);
    expect((await shop.plan(NO_CLUSTER)).changes).toEqual([]);
    await shop.must("destroy", APPROVED);
    expect(await aws.query("ec2", "DescribeVpcs")).toContain("10.40.0.0/16");

    await plane.stop();
    shop.configure({ targets: { main: { backend: OUTSIDE } }, steps: [steps()[0], ALL] });
    const cutOff = await shop.run("apply", NO_CLUSTER);
    expect(cutOff.errors).toMatchObject([{ message: expect.stringContaining("aws.publicAccessCidrs") }]);
    expect(actions({ changes: cutOff.notApplied })).toEqual(["create ConfigMap/plain"]);
    shop.configure({
      targets: { main: { backend: OUTSIDE } },
      steps: [steps({ publicAccessCidrs: ["192.0.2.0/24"] })[0], ALL],
    });
    expect(actions(await shop.plan(NO_CLUSTER))).toEqual([
      "create ConfigMap/plain",
      "update aws_eks_cluster/aws_eks_cluster.main",
    ]);
  });
