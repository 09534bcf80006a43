// Run by each JavaScript runtime: works the client through the kubeconfig in KUBECONFIG, and prints what it saw.
import { Clusters } from "@fairlead/kube";

const clusters = new Clusters();
const cluster = clusters.connect(undefined, {});
const type = await cluster.resolve("v1", "ConfigMap");
if (!type) throw new Error("ConfigMaps are not served");
const collection = { type, namespace: process.argv[2] };
const labelSelector = "mine=yes";
const count = 70;

const stop = new AbortController();
let watched = 0;
const following = cluster.follow(collection, {
  labelSelector,
  signal: stop.signal,
  onChange: () => ++watched === count && stop.abort(),
});
await Promise.all(
  Array.from({ length: count }, (_, index) => {
    const metadata = { name: `c${index}`, labels: { mine: "yes" } };
    const body = { apiVersion: "v1", kind: "ConfigMap", metadata, data: { k: "é".repeat(index ? 1 : 200_000) } };
    return cluster.apply({ ...collection, name: metadata.name }, body);
  }),
);
await following;
const { items } = await cluster.list(collection, { labelSelector });
const deleted = await cluster.delete({ ...collection, name: "c0" });
console.log(JSON.stringify({ watched, listed: items.length, deleted }));
clusters.close();
