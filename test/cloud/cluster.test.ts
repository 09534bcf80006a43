import { devNull } from "node:os";
import { join } from "node:path";
import { generateX25519Identity } from "age-encryption";
import { beforeAll, expect, test } from "vitest";
import { actions, codes, configMap, project, scratchProject, sharedCluster, writeKubeconfig } from "../rig/index.ts";
import { elements, LONG, PATIENT, REGION, SLOW, useMoto } from "./aws.ts";

const aws = useMoto();
beforeAll(async () => {
  process.env.FAIRLEAD_BACKEND_KEY = await generateX25519Identity();
});

const availabilityZone = [`${REGION}a`, `${REGION}b`];
const NO_CLUSTER = { ...PATIENT, kubeconfig: "contexts: []" };
const CONTROLLER = "aws-load-balancer-controller";

function platform(
  cluster,
  more = [],
  target = { context: "new", backend: { type: "local", configs: { path: "releases" } } },
) {
  const eks = { name: "eks", module: { name: "cluster", region: REGION, kubeVersion: "1.34", ...cluster } };
  const settings = configMap("settings", {
    cluster: "{{ .Values.clusterName }}",
    role: "{{ .Values.serviceAccount.annotations | values | first }}",
  });
  const files = {
    "chart/Chart.yaml": { apiVersion: "v2", name: "controller", version: "1.0.0" },
    "chart/templates/settings.yaml": JSON.stringify(settings),
  };
  return project([], { config: { targets: { main: target }, steps: [eks, ...more] }, files });
}

test("a target that creates its cluster is refused a backend inside it, and the current context", async () => {
  const cluster = { aws: { availabilityZone } };
  const { json } = await platform(cluster, [], { context: "new" }).cli(["plan", "--json"], { kubeconfig: devNull });
  expect(codes(json.targets[0])).toEqual(["backend-inside"]);
  expect(codes(await platform(cluster, [], { backend: { type: "local" } }).run("plan"))).toEqual(["context-unknown"]);
});

test
  .runIf(LONG)
  .concurrent("a private cluster and its nodes come first, and components once it has a context", SLOW, async () => {
    await aws.query("iam", "CreateGroup", { GroupName: "admins" });
    const pool = {
      name: "nodepool",
      cluster: "eks",
      machineType: "m7g.large",
      autoscale: true,
      minSize: 1,
      maxSize: 4,
    };
    const shop = platform(
      {
        clusterName: "private",
        enableIpv6: true,
        aws: { availabilityZone, vpcCidr: "10.20.0.0/16", adminGroups: ["admins"] },
        components: [{ name: CONTROLLER, chart: "./chart", namespace: "default" }],
      },
      [{ name: "pool", module: pool }],
    );
    const { warnings } = await shop.apply(NO_CLUSTER);
    expect(warnings.find(({ code }) => code === "cluster-missing").message).toContain(`eks.${CONTROLLER}`);

    const { cluster } = await aws.eks("/clusters/private");
    expect(cluster.resourcesVpcConfig).toMatchObject({ endpointPrivateAccess: true, endpointPublicAccess: false });
    const [name] = (await aws.eks("/clusters/private/node-groups")).nodegroups;
    const { nodegroup } = await aws.eks(`/clusters/private/node-groups/${name}`);
    expect(nodegroup).toMatchObject({ amiType: "AL2023_ARM_64_STANDARD", scalingConfig: { minSize: 1, maxSize: 4 } });
    const subnet = await aws.query("ec2", "DescribeSubnets", { "SubnetId.1": nodegroup.subnets[0] });
    expect(elements(subnet, "mapPublicIpOnLaunch")).toEqual(["false"]);
    expect(elements(subnet, "ipv6CidrBlock")).toHaveLength(1);
    expect([...aws.accessEntries.values()]).toMatchObject([[{ accessScope: { type: "cluster" } }]]);

    // moto runs no control plane, so the test's own stands for the new one.
    shop.kubeconfig = writeKubeconfig(join(scratchProject().directory, "config"), { new: sharedCluster() });
    const { changes, notApplied = [], errors } = await shop.run("apply", PATIENT);
    expect([...changes, ...notApplied].filter(({ id }) => id.startsWith("terraform:"))).toEqual([]);
    expect(errors).toEqual([]);
    const { data } = await sharedCluster().get("/api/v1/namespaces/default/configmaps/settings");
    expect(data).toEqual({ cluster: "private", role: expect.stringMatching(/^arn:aws:iam::\d+:role\/.*-alb$/) });
    expect(codes(await shop.run("destroy", { ...NO_CLUSTER, allowDelete: true }))).toEqual(["kubeconfig-missing"]);

    await shop.must("destroy", { ...PATIENT, allowDelete: true });
    expect((await aws.eks("/clusters")).clusters).not.toContain("private");
    expect(await aws.query("ec2", "DescribeVpcs")).not.toContain("10.20.0.0/16");
  });

test.concurrent("a cluster is made with no kubeconfig, and its next plan is empty", SLOW, async () => {
  const network = {
    availabilityZone,
    vpcCidr: "10.30.0.0/16",
    topology: "public",
    publicAccessCidrs: ["192.0.2.0/24"],
  };
  const shop = platform({ clusterName: "public", aws: network });
  expect(actions(await shop.apply(NO_CLUSTER))).toContain("create aws_eks_cluster/aws_eks_cluster.main");
  const { cluster } = await aws.eks("/clusters/public");
  expect(cluster).toMatchObject({ version: "1.34", resourcesVpcConfig: { publicAccessCidrs: ["192.0.2.0/24"] } });
  expect((await shop.plan(NO_CLUSTER)).changes).toEqual([]);
  if (!LONG) return;
  await shop.must("destroy", { ...NO_CLUSTER, allowDelete: true });
  expect((await aws.eks("/clusters")).clusters).not.toContain("public");
});
