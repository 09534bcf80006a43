import { GetSecretValueCommand, SecretsManagerClient } from "@aws-sdk/client-secrets-manager";
import type { ProviderConfig, SecretStore } from "@fairlead/model";
import { remoteErrorOf } from "../aws-error.ts";
import { type Access, reading, stageOrId } from "./access.ts";

export function awsStore({ region, profile, endpoint }: ProviderConfig<"aws">, access: Access): SecretStore {
  const label = `AWS Secrets Manager in ${region}`;
  const client = new SecretsManagerClient({ region, profile, endpoint, maxAttempts: 1 });
  return {
    label,
    read: (name, version) =>
      reading(label, access, async (abortSignal) => {
        try {
          const answer = await client.send(new GetSecretValueCommand({ SecretId: name, ...stageOrId(version) }), {
            abortSignal,
          });
          return answer.SecretString ?? answer.SecretBinary;
        } catch (error) {
          if ((error as Error).name === "ResourceNotFoundException") return undefined;
          throw remoteErrorOf(error);
        }
      }),
  };
}
