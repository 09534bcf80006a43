import type { ProviderConfig, SecretStore } from "@fairlead/model";

export function fakeStore({ data }: ProviderConfig<"fake">): SecretStore {
  return {
    label: "the fake secret store",
    async read(name, version = "") {
      const entry = data.find((candidate) => candidate.key === name && (candidate.version ?? "") === version);
      return entry?.valueMap ?? entry?.value;
    },
  };
}
