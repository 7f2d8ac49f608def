// The rehearsal has no StackSets, and moto has.
import { CloudFormation } from '@aws-sdk/client-cloudformation';
import { expect, onTestFinished, test, vi } from 'vitest';
import { packagePath } from '../../lib/platform/package-root.ts';
import { stackhand, start } from '../support/cli.ts';
import { parseReport } from '../support/reports.ts';

test("`why` explains a StackSet's last operation", async () => {
  const moto = start(packagePath('.tools/bin/moto_server'), ['-H', '127.0.0.1', '-p', '0']);
  onTestFinished(() => void moto.child.kill());
  const address = () => /http:\/\/127\.0\.0\.1:[1-9]\d*/.exec(moto.output.stderr)?.[0];
  const endpoint = await vi.waitUntil(address, { timeout: 60_000, interval: 200 });
  const why = (...args: string[]) =>
    stackhand(['why', '--stack-set', ...args], { env: { AWS_ENDPOINT_URL: endpoint } });

  const cloudFormation = new CloudFormation({ endpoint });
  const TemplateBody = JSON.stringify({
    Resources: { Topic: { Type: 'AWS::SNS::Topic', Properties: { TopicName: 'audit' } } },
  });
  await cloudFormation.createStackSet({ StackSetName: 'baseline', TemplateBody });
  await cloudFormation.createStackInstances({
    StackSetName: 'baseline',
    Accounts: ['123456789012'],
    Regions: ['eu-west-1'],
  });
  const { code, stdout, stderr } = await why('baseline', '--json');
  expect([code, stderr]).toEqual([0, '']);
  expect(parseReport(stdout)).toMatchObject({
    kind: 'stack-set',
    stack: 'baseline',
    operation: 'create',
    instances: { SUCCEEDED: 1 },
  });
  expect(await why('never')).toMatchObject({ code: 2, stderr: 'error: there is no StackSet never in us-east-1\n' });
});
