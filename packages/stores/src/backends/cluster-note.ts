import { type Address, type Cluster, isConflict, isNotFound, SECRET_TYPE } from "@fairlead/kube";
import { type JsonObject, valueAt } from "@fairlead/model";
import { createNamespace } from "./kubernetes.ts";

/** A short text in a Secret of its own, which a backend outside the cluster keeps there. */
export class ClusterNote {
  readonly label: string;
  readonly #cluster: Cluster;
  readonly #address: Address;
  readonly #labels: JsonObject;

  constructor(cluster: Cluster, namespace: string, name: string, labels: JsonObject = {}) {
    this.label = `the Secret ${name} in the namespace ${namespace}`;
    this.#cluster = cluster;
    this.#address = { type: SECRET_TYPE, namespace, name };
    this.#labels = labels;
  }

  async read(): Promise<string | undefined> {
    const secret = await this.#cluster.get(this.#address);
    return secret && Buffer.from(String(valueAt(secret, ["data", "text"]) ?? ""), "base64").toString();
  }

  /** Does nothing if there is one. */
  async create(text: string): Promise<void> {
    const create = (): Promise<unknown> => this.#cluster.create(this.#address, this.#body(text));
    await create()
      .catch(async (error) => {
        if (!isNotFound(error)) throw error;
        await createNamespace(this.#cluster, this.#address.namespace as string);
        return create();
      })
      .catch((error) => {
        if (!isConflict(error)) throw error;
      });
  }

  async replace(text: string): Promise<void> {
    await this.#cluster.replace(this.#address, this.#body(text));
  }

  async remove(): Promise<void> {
    await this.#cluster.delete(this.#address);
  }

  #body(text: string): JsonObject {
    const metadata = { name: this.#address.name, labels: this.#labels };
    return {
      apiVersion: "v1",
      kind: "Secret",
      type: "fairlead.dev/note",
      metadata,
      data: { text: Buffer.from(text).toString("base64") },
    };
  }
}
