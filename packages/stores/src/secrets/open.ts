import type { SecretStore, SecretStoreConfig } from "@fairlead/model";
import type { Access } from "./access.ts";

/** Loads only the one store's code. `root` is the repository's, where a plug-in is looked for. */
export async function openSecretStore(
  { provider }: SecretStoreConfig,
  root: string,
  access: Access,
): Promise<SecretStore> {
  const { vault, aws, azure, alicloud, viettelcloud, onpremises, fake = { data: [] } } = provider;
  if (vault) return (await import("./vault.ts")).vaultStore(vault, access);
  if (aws) return (await import("./aws.ts")).awsStore(aws, access);
  if (azure) return (await import("./azure.ts")).azureStore(azure, access);
  if (alicloud) return (await import("./alicloud.ts")).alicloudStore(alicloud, access);
  if (viettelcloud) return (await import("./viettelcloud.ts")).viettelCloudStore(viettelcloud, access);
  if (onpremises) return (await import("./plug-in.ts")).plugInStore(onpremises, root, access);
  return (await import("./fake.ts")).fakeStore(fake);
}
