import { GetCallerIdentityCommand, STSClient } from '@aws-sdk/client-sts';
import type { Session } from './session.ts';

export interface Identity {
  partition: string;
  account: string;
  region: string;
}

export async function identityOf({ clientConfig, cloudFormation }: Session): Promise<Identity> {
  const { Account = '', Arn = '' } = await new STSClient(clientConfig).send(new GetCallerIdentityCommand());
  return { partition: Arn.split(':')[1] ?? 'aws', account: Account, region: await cloudFormation.config.region() };
}
