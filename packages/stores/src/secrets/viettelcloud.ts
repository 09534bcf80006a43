import { fail, isObject, type JsonObject, type ProviderConfig, type SecretStore, valueAt } from "@fairlead/model";
import { jsonOf, refusal, send, sortedQuery } from "../remote.ts";
import { type Access, credential, reading, requiredVariable } from "./access.ts";

const LABEL = "ViettelCloud Secrets Manager";

export function viettelCloudStore({ cmpURL, projectID }: ProviderConfig<"viettelcloud">, access: Access): SecretStore {
  const base = `${(cmpURL ?? requiredVariable(LABEL, "VIETTEL_CLOUD_CMP_URL")).replace(/\/+$/, "")}/secret-manager/secrets/`;
  const headers = {
    authorization: `Token ${credential(LABEL, access, "VIETTEL_CLOUD_USER_TOKEN")}`,
    "project-id": projectID ?? requiredVariable(LABEL, "VIETTEL_CLOUD_PROJECT_ID"),
  };
  const get = (route: string, field: string): Promise<JsonObject> =>
    reading(LABEL, access, async (signal) => {
      const answer = await send(base + route, { headers, signal });
      const body = jsonOf(answer);
      if (answer.status !== 200 || !body[field])
        throw refusal(answer, body.detail ?? valueAt(body, ["errors", 0, "detail"]));
      return body;
    });
  return {
    label: LABEL,
    async read(name, version) {
      if (version) fail("bad-reference", `${LABEL} keeps no versions. Remove ?version= from ${name}.`);
      // The filter may match other names too.
      for (let page = 1; ; page++) {
        const { results, next } = await get(`?${sortedQuery({ name, page: String(page) })}`, "results");
        const found = [results].flat().find((entry) => isObject(entry) && entry.name === name);
        if (isObject(found))
          return (await get(`${encodeURIComponent(String(found.id))}/`, "secret")).secret as JsonObject;
        if (!next) return undefined;
      }
    },
  };
}
