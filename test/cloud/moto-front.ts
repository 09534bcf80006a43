import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { afterAll } from "vitest";
import { listen } from "../rig/index.ts";

/**
 * Stands before moto for EKS and EC2, and adds what moto lacks: access entries, the fields of a cluster and a node
 * group that it forgets or makes up, and the state of a subnet's IPv6 range.
 * It also keeps a launch template's own tags out of the template's data.
 * `entries` maps each principal to its access policies. `endpoints` maps a cluster's name to its control plane.
 */
export function startMotoFront(moto: Promise<string>) {
  const entries = new Map();
  const tags = new Map();
  const accessConfigs = new Map();
  const endpoints = new Map();

  function access(method, [, , clusterName, , principal, policies], sent) {
    const principalArn = principal ?? sent.principalArn;
    if (method === "POST" && !principal) entries.set(principalArn, []);
    if (sent.tags) tags.set(principalArn, sent.tags);
    if (!entries.has(principalArn)) return undefined;
    if (method === "POST" && policies) entries.get(principalArn).push({ ...sent, associatedAt: 1, modifiedAt: 1 });
    if (method === "DELETE") policies ? entries.set(principalArn, []) : entries.delete(principalArn);
    const accessEntry = { clusterName, principalArn, type: "STANDARD", username: "admin", createdAt: 1, modifiedAt: 1 };
    return {
      accessEntry: { ...accessEntry, tags: tags.get(principalArn) },
      associatedAccessPolicies: entries.get(principalArn),
    };
  }

  function completed({ cluster, nodegroup, ...rest }, sent) {
    if (cluster) {
      if (sent.accessConfig) accessConfigs.set(cluster.name, sent.accessConfig);
      const { server, ca } = endpoints.get(cluster.name) ?? { server: "https://127.0.0.1:1", ca: "" };
      Object.assign(cluster, { endpoint: server, certificateAuthority: { data: btoa(ca) } });
      cluster.identity.oidc.issuer += cluster.name;
      cluster.accessConfig = accessConfigs.get(cluster.name);
      cluster.resourcesVpcConfig.clusterSecurityGroupId = cluster.resourcesVpcConfig.securityGroupIds?.[0];
    }
    if (nodegroup?.launchTemplate) Object.assign(nodegroup, { remoteAccess: undefined, diskSize: undefined });
    return { cluster, nodegroup, ...rest };
  }

  const server = createServer(async (request, response) => {
    const { method, url } = request;
    const body = await text(request);
    const headers = {
      authorization: request.headers.authorization,
      "content-type": request.headers["content-type"] ?? "application/json",
    };
    const forward = async () => fetch((await moto) + url, { method, headers, body: body || undefined });
    if (headers.authorization.includes("/ec2/")) {
      const reply = await forward();
      const xml = (await reply.text())
        .replace(/<state>\{[^<]*associated[^<]*<\/state>/g, "<state>associated</state>")
        .replace(/<tagSpecificationSet>.*?<\/tagSpecificationSet>/gs, "");
      return response.writeHead(reply.status, { "content-type": "text/xml" }).end(xml);
    }
    const sent = JSON.parse(body || "{}");
    const path = url.replace(/\?.*/, "").split("/").map(decodeURIComponent);
    const answer = (status, value, type) =>
      response
        .writeHead(status, { "content-type": "application/json", ...(type && { "x-amzn-errortype": type }) })
        .end(JSON.stringify(value));
    if (path[3] === "access-entries") {
      const found = access(method, path, sent);
      return found ? answer(200, found) : answer(404, { message: "No such entry" }, "ResourceNotFoundException");
    }
    const reply = await forward();
    answer(reply.status, completed(await reply.json().catch(() => ({})), sent), reply.headers.get("x-amzn-errortype"));
  });
  afterAll(() => void server.close());
  return { entries, endpoints, url: listen(server).then((port) => `http://127.0.0.1:${port}`) };
}
