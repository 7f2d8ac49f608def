/** For the client that reads a secret. An ARN may name another region, where alone it can be read. */
export function clientSettingsFor(nameOrArn: string): { region?: string; requestHandler: object } {
  return {
    region: nameOrArn.startsWith('arn:') ? nameOrArn.split(':')[3] : undefined,
    requestHandler: { connectionTimeout: 2000, requestTimeout: 3000, throwOnRequestTimeout: true },
  };
}
