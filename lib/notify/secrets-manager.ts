import { GetSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { clientSettingsFor } from './client-settings.ts';

export async function getSecret(nameOrArn: string): Promise<string | undefined> {
  const command = new GetSecretValueCommand({ SecretId: nameOrArn });
  return (await new SecretsManagerClient(clientSettingsFor(nameOrArn)).send(command)).SecretString;
}
