import { GetParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { clientSettingsFor } from './client-settings.ts';

export async function getParameter(nameOrArn: string): Promise<string | undefined> {
  const command = new GetParameterCommand({ Name: nameOrArn, WithDecryption: true });
  return (await new SSMClient(clientSettingsFor(nameOrArn)).send(command)).Parameter?.Value;
}
