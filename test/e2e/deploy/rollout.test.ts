import { CreateStackCommand } from '@aws-sdk/client-cloudformation';
import { expect, test } from 'vitest';
import { blockWith } from '../../support/docs.ts';
import { sharedAccount } from './support.ts';

const account = sharedAccount();

// The rehearsal has one region, and a StackSet is a stand-in there. So each instance is made by hand.
const files = {
  'stackhand.yaml': blockWith('docs/operations.md', 'rollout:', 'yaml').replace(/regions: .*/, 'regions: [us-east-1]'),
};

test("a roll-out's StackSets have templates and parameters that deploy as they are", async () => {
  const { aws } = account;
  const { code, stderr } = await account.run('install events --rollout', files);
  expect(code, stderr).toBe(0);
  const policy = (await aws.stack('stackhand-artifacts')).resource('BucketPolicy').properties;
  expect(JSON.stringify(policy)).toContain('"aws:PrincipalOrgID":"o-a1b2c3d4e5"');

  const rollout = await aws.stack('stackhand-rollout');
  for (const id of ['Core', 'Events']) {
    const { StackSetName, TemplateURL, Parameters, Capabilities } = rollout.resource(id).properties as Record<
      string,
      never
    >;
    await account
      .cloudFormation()
      .send(new CreateStackCommand({ StackName: StackSetName, TemplateURL, Parameters, Capabilities }));
    expect((await (await aws.stack(StackSetName)).finished()).failures).toEqual([]);
  }
  expect(rollout.resource('Events').properties.Parameters).toContainEqual({
    ParameterKey: 'HubTopicArn',
    ParameterValue: 'arn:aws:sns:us-east-1:123456789012:stackhand-reports',
  });
});

test('naming another part keeps those that are rolled out', async () => {
  const { stdout } = await account.run('install macro --rollout --json', files);
  expect(JSON.parse(stdout).stackSets).toEqual(['stackhand-core', 'stackhand-macro', 'stackhand-events']);
});

test('removing it closes the bucket to the organisation', async () => {
  expect((await account.run('install --rollout --remove --yes')).code).toBe(0);
  expect(await account.stack('stackhand-rollout')).toBeUndefined();
  const policy = (await account.aws.stack('stackhand-artifacts')).resource('BucketPolicy').properties;
  expect(JSON.stringify(policy)).not.toContain('PrincipalOrgID');
});
