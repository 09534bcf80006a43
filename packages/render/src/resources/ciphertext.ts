import { type IndexPath, isObject, isSecret, type Json, type JsonObject, leavesOf } from "@fairlead/model";
import { isEncrypted } from "../sops.ts";

const CIPHERTEXT = /ENC\[AES256_GCM,data:[^,\s]*,iv:[^,\s]+,tag:[^,\s]+,type:\w+\]/;

function holdsCiphertext(value: Json | undefined): boolean {
  return typeof value === "string" && CIPHERTEXT.test(value);
}

/** Where an object holds what SOPS encrypted, be it in the base64 that a Kustomize generator makes of a file. */
export function findCiphertext(object: JsonObject): IndexPath | undefined {
  const field = isSecret(object) ? "data" : "binaryData";
  const encoded = Object.entries(isObject(object[field]) ? object[field] : {});
  const [key] = encoded.find(([, value]) => holdsCiphertext(Buffer.from(String(value), "base64").toString())) ?? [];
  if (key) return [field, key];
  return leavesOf(object, holdsCiphertext)[0]?.path ?? (isEncrypted(object) ? ["sops"] : undefined);
}
