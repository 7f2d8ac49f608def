import type { Stack } from '@aws-sdk/client-cloudformation';
import { describe, expect, test } from 'vitest';
import { alarmsParameters } from '../../lib/config/alarms.ts';
import { checkConfig, partParameters } from '../../lib/config/index.ts';
import { toPartParameters } from '../../lib/deploy/platform/parts.ts';
import { listRetainedResources } from '../../lib/deploy/platform/retained-resources.ts';
import {
  buildRolloutTemplate,
  makePortable,
  toMemberAccountConfig,
} from '../../lib/deploy/platform/rollout-template.ts';
import { openSession } from '../../lib/deploy/session.ts';
import { mergeParameters, mergeRollbackConfiguration, mergeTopics } from '../../lib/deploy/stack-settings.ts';
import { parseDocument } from '../../lib/input/files/index.ts';
import { PARTS, partTemplateFile } from '../../lib/platform/parts.ts';
import { readTemplateFile } from '../../lib/template/public.ts';
import { blocksOf } from '../support/docs.ts';

const identity = { partition: 'aws', account: '123456789012', region: 'us-east-1' };
const key = 'arn:aws:kms:us-east-1:123456789012:key/abc';

describe("a stack's settings", () => {
  const template = { Parameters: { Env: { Type: 'String' } }, Resources: {} };

  test('a misspelt or missing parameter is named', () => {
    expect(() => mergeParameters(template, { env: 'a' })).toThrow('no parameter env (did you mean Env?)');
    expect(() => mergeParameters(template, {})).toThrow('add -p Env=');
  });

  test('a full list of topics is left as it is', () => {
    const stack = { NotificationARNs: ['a', 'b', 'c', 'd', 'e'] } as Stack;
    expect(mergeTopics('ours', stack)).toBeUndefined();
    expect(mergeTopics('e', stack)).toEqual(stack.NotificationARNs);
  });

  test('rollback alarms are checked, and may be composite', () => {
    const Arn = 'arn:aws-cn:cloudwatch:cn-north-1:123456789012:alarm:a:b';
    expect(mergeRollbackConfiguration([`composite:${Arn}`], 5)?.RollbackTriggers).toEqual([
      { Arn, Type: 'AWS::CloudWatch::CompositeAlarm' },
    ]);
    expect(() => mergeRollbackConfiguration(['errors'], undefined)).toThrow("not an alarm's ARN");
  });
});

describe("the platform's settings", () => {
  test.each([
    ['ops@example.com', 'email'],
    ['https://user:pass@example.com/hook', 'https'],
    ['arn:aws:sqs:us-east-1:123456789012:alarms', 'sqs'],
    ['+15555550100', 'sms'],
  ])('the subscriber %s takes %s', (subscriber, AlarmProtocol) => {
    expect(alarmsParameters(subscriber)).toEqual({ AlarmProtocol, AlarmEndpoint: subscriber });
  });

  test("the manual's examples are valid", () => {
    const examples = blocksOf('docs/operations.md', 'yaml').map(({ code }) => checkConfig(parseDocument(code).value));
    expect(examples).toMatchObject([{ logRetentionDays: 90 }, { rollout: { regions: ['eu-west-1', 'us-east-1'] } }]);
  });

  test.each(PARTS)('%s declares whatever it is given, and install knows all that it retains', async (part) => {
    const template = await readTemplateFile(partTemplateFile(part));
    const config = {
      topicKey: key,
      logRetentionDays: 7,
      permissionsBoundary: 'arn:aws:iam::aws:policy/B',
      alarms: 'none',
    };
    expect(toPartParameters(template, part, config)).toMatchObject(partParameters(config, part));
    expect(() => toPartParameters(template, part, { parameters: { [part]: { Nmespace: 'a' } } })).toThrow(
      'did you mean',
    );

    const retained = Object.entries(template.Resources).filter(([, { DeletionPolicy }]) =>
      DeletionPolicy?.startsWith('Retain'),
    );
    const known = listRetainedResources(openSession({}), identity).filter((resource) => resource.part === part);
    expect(known.map(({ parameter }) => parameter)).toEqual(retained.map(([id]) => `Reuse${id}`));
  });
});

describe("a function's 4 KB of environment", () => {
  test('counts the quotes in grants twice', () => {
    const grants = (length: number) =>
      Array.from({ length }, (_, n) => ({ stacks: [`stack-${n + 100}`], buckets: [`bucket-00${n + 100}`] }));
    expect(JSON.stringify(grants(63)).length).toBeLessThan(3400);
    expect(() => checkConfig({ grants: grants(63) })).toThrow(/grants: these take 3781 bytes/);
    expect(partParameters(checkConfig({ grants: grants(60) }), 'resources').Grants).toBe(JSON.stringify(grants(60)));
  });

  test('holds routes, which are compressed once their quotes would not fit', () => {
    for (let length = 40; length < 70; length++) {
      const routes = Array.from({ length }, (_, n) => ({ name: `r${n}`, type: 'slack', url: { ssm: '/a' } }));
      expect(JSON.stringify(partParameters(checkConfig({ routes }), 'events').Routes).length).toBeLessThan(3400);
    }
  });

  test('limits a value that is given as a parameter', () => {
    expect(() => checkConfig({ parameters: { drift: { Settings: '"'.repeat(2000) } } })).toThrow('4000 bytes');
  });
});

describe('a roll-out', () => {
  const rollout = { organization: 'o-a1b2c3d4e5', units: ['r-ab12'], regions: ['us-east-1', 'eu-west-1'] };

  test("gives a hub's members neither its routes nor its key", () => {
    const routes = [{ name: 'ops', type: 'slack' as const, url: { ssm: '/a' } }];
    const hub = {
      topicKey: key,
      routes,
      organization: { id: 'o-a1b2c3d4e5' },
      events: { eventBridge: true, webhookKey: key },
    };
    expect(toMemberAccountConfig(hub, rollout, 'topic')).toEqual({
      events: { eventBridge: true },
      organization: { hub: 'topic', hubKey: key },
    });
    expect(() => toMemberAccountConfig({ topicKey: key }, rollout, 'topic')).toThrow('the roll-out has eu-west-1');
  });

  test("takes code from each region's bucket, and the boundary from each account", () => {
    const Properties = {
      Code: { S3Bucket: 'code-us-east-1', S3Key: 'a' },
      PermissionsBoundary: { Ref: 'PermissionsBoundary' },
    };
    const { Resources } = makePortable(
      { Resources: { A: { Type: 'T', Properties } } },
      'code-',
      'arn:aws:iam::123456789012:policy/b',
    );
    expect(Resources.A?.Properties).toEqual({
      Code: { S3Bucket: { 'Fn::Sub': 'code-${AWS::Region}' }, S3Key: 'a' },
      PermissionsBoundary: { 'Fn::Sub': 'arn:${AWS::Partition}:iam::${AWS::AccountId}:policy/b' },
    });
  });

  test('from a delegated administrator leaves that account out, and orders the parts for new accounts', () => {
    const parts = (['core', 'events'] as const).map((part) => ({ part, templateUrl: '', parameters: {} }));
    const { Resources } = buildRolloutTemplate(parts, { ...rollout, managementAccount: '111122223333' }, identity);
    expect(Resources.Events?.Properties).toMatchObject({
      CallAs: 'DELEGATED_ADMIN',
      AutoDeployment: { DependsOn: [{ 'Fn::Sub': expect.stringMatching(/:111122223333:stackset\/\$\{Core\}$/) }] },
      StackInstancesGroup: [{ DeploymentTargets: { Accounts: [identity.account], AccountFilterType: 'DIFFERENCE' } }],
    });
  });
});
