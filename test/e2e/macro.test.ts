// The built macro, installed from its template, under its own role.
import { readdirSync, readFileSync } from 'node:fs';
import { CloudFormation } from '@aws-sdk/client-cloudformation';
import { S3 } from '@aws-sdk/client-s3';
import { SSM } from '@aws-sdk/client-ssm';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parseDocument } from '../../lib/input/files/index.ts';
import { packagePath } from '../../lib/platform/package-root.ts';
import { rehearse } from '../../lib/rehearsal/public.ts';
import { stackhand } from '../support/cli.ts';
import { blockWith } from '../support/docs.ts';

const example = (text: string) => blockWith('docs/macro.md', text);
const config = parseDocument(example('includeBuckets:')).value as never;
const aws = await rehearse({ install: { parts: ['macro'], config } });
afterAll(() => aws.close());

const Bucket = 'shop-artifacts';
const s3 = new S3(aws.clientConfig);
const cloudFormation = new CloudFormation(aws.clientConfig);
await s3.createBucket({ Bucket });
await s3.putObject({ Bucket, Key: 'queue.yaml', Body: 'QueueName: ${Stage}-jobs' });

const sample = (name: string) => JSON.parse(readFileSync(packagePath('events/macro', name), 'utf8'));

describe('sample events', () => {
  const queue = (Properties) => ({ status: 'success', fragment: { Resources: { Queue: { Properties } } } });
  const partly = { QueueName: 'PROD', VisibilityTimeout: { Ref: 'Timeout' } };
  const ANSWERS = {
    'template.json': queue({ QueueName: 'PROD', VisibilityTimeout: '30' }),
    'minimal.json': queue(partly),
    'snippet.json': { status: 'success', fragment: partly },
    'include.json': queue({ QueueName: 'prod-jobs' }),
    'refused.json': { status: 'failure', errorMessage: expect.stringContaining('did you mean Stackhand::Upper?') },
  };

  test.for(readdirSync(packagePath('events/macro')))('%s', async (name) => {
    const event = sample(name);
    expect(await aws.invoke('stackhand-macro', event)).toMatchObject(ANSWERS[name]);
  });
});

async function describing(Description) {
  const event = sample('template.json');
  const answer = await aws.invoke('stackhand-macro', { ...event, fragment: { ...event.fragment, Description } });
  const { fragment, errorMessage } = answer as never;
  return errorMessage ?? fragment.Description;
}

test('a query runs in the bundle', async () => {
  expect(await describing({ 'Stackhand::Query': { Expression: '$uppercase($)', Input: { Ref: 'Stage' } } })).toBe(
    'PROD',
  );
});

test('an include reads the object as it is now, and says why it cannot', async () => {
  const including = (path: string) => describing({ 'Stackhand::Include': `s3://${path}` });
  for (const Body of ['first', 'second']) {
    await s3.putObject({ Bucket, Key: 'a b+c.txt', Body });
    expect(await including(`${Bucket}/a b+c.txt`)).toBe(Body);
  }
  await s3.putObject({ Bucket, Key: 'large.txt', Body: 'x'.repeat(3 * 2 ** 20) });
  await s3.createBucket({ Bucket: 'private' });
  await s3.putObject({ Bucket: 'private', Key: 'a.txt', Body: 'private' });
  expect(await including(`${Bucket}/large.txt`)).toContain('it is larger than 2 MiB');
  expect(await including(`${Bucket}/absent.txt`)).toContain('there is no such object');
  expect(await including('private/a.txt')).toContain('the bucket private is not allowed');
});

test('a changed parameter fails an update with the previous template, and works with the original', async () => {
  const stack = await aws.deploy({ template: example('Fn::ForEach::Queues:') });
  expect(stack.resource('refundsQueue').properties).toEqual({ QueueName: 'DEV-REFUNDS' });
  const Parameters = [{ ParameterKey: 'Stage', ParameterValue: 'prod' }];
  await expect(
    cloudFormation.updateStack({ StackName: stack.id, UsePreviousTemplate: true, Parameters }),
  ).rejects.toThrow('To change Stage, submit the original template');
  await stack.update({ parameters: { Stage: 'prod' } });
  expect(stack.resource('refundsQueue').properties).toEqual({ QueueName: 'PROD-REFUNDS' });
});

describe('with the previous template, an update fails for', () => {
  const template = `
    Transform: Stackhand
    Parameters:
      Size: { Type: Number, Default: "8.0" }
      Names: { Type: CommaDelimitedList, Default: "a, b" }
      None: { Type: CommaDelimitedList, Default: "" }
      Vpc: { Type: AWS::EC2::VPC::Id, Default: vpc-1 }
      Fetched: { Type: AWS::SSM::Parameter::Value<String>, Default: /first }
    Resources:
      Text:
        Type: AWS::SSM::Parameter
        Properties:
          Type: String
          Value: !Join [/, [!Ref Size, !Select [0, !Ref Names], !Join ["", !Ref None], !Ref Vpc, !Ref Fetched]]`;
  let stack: Awaited<ReturnType<typeof aws.deploy>>;
  beforeAll(async () => {
    for (const Value of ['first', 'second'])
      await new SSM(aws.clientConfig).putParameter({ Name: `/${Value}`, Value, Type: 'String' });
    stack = await aws.deploy({ template, name: 'pinned' });
    expect(stack.resource('Text').properties.Value).toBe('8.0/a//vpc-1/first');
  });
  const update = (ParameterKey, ParameterValue) =>
    cloudFormation.updateStack({
      StackName: stack.id,
      UsePreviousTemplate: true,
      Parameters: [{ ParameterKey, ParameterValue }],
    });

  test.for([
    ['Size', '9'],
    ['Names', 'a'],
    ['Names', 'a,b,c'],
    ['None', 'a'],
    ['Vpc', 'vpc-2'],
    ['Fetched', '/second'],
  ])('%s=%s', async ([name, value]) => {
    await expect(update(name, value)).rejects.toThrow(`To change ${name}, submit the original template`);
  });

  test('a list in another order', async () => {
    await update('Names', 'b,a');
    await stack.finished().catch(() => {});
    const { StackEvents } = await cloudFormation.describeStackEvents({ StackName: stack.id });
    expect(stack.status).toBe('UPDATE_ROLLBACK_COMPLETE');
    expect(JSON.stringify(StackEvents)).toContain('to-reorder-Names-submit-the-original-template');
  });
});

test('in minimal mode, a parameter that was not folded changes with the previous template', async () => {
  const stack = await aws.deploy({ template: example('Mode: minimal'), parameters: { Stage: 'minimal' } });
  const Parameters = [
    { ParameterKey: 'Stage', UsePreviousValue: true },
    { ParameterKey: 'Timeout', ParameterValue: '60' },
  ];
  await cloudFormation.updateStack({ StackName: stack.id, UsePreviousTemplate: true, Parameters });
  await stack.finished();
  expect(stack.resource('Queue').properties).toEqual({ QueueName: 'MINIMAL', VisibilityTimeout: '60' });
});

test('a snippet deploys', async () => {
  const template = blockWith('docs/reference/macro.md', 'Fn::Transform:');
  const stack = await aws.deploy({ template, parameters: { Stage: 'snippet' } });
  expect(stack.resource('Queue').properties).toEqual({ QueueName: 'SNIPPET' });
});

test('the ECS example deploys from S3, as the template that the command prints', async () => {
  const folder = packagePath('templates/examples/ecs');
  await s3.putObject({ Bucket, Key: 'task-definition.json', Body: readFileSync(`${folder}/task-definition.json`) });
  const stack = await aws.deploy({ template: `${folder}/template.yaml`, parameters: { Artifacts: `s3://${Bucket}` } });
  expect(stack.status).toBe('CREATE_COMPLETE');
  const { TemplateBody = '' } = await cloudFormation.getTemplate({ StackName: stack.id, TemplateStage: 'Processed' });
  const args = ['-p', `Artifacts=s3://${Bucket}`, '--region', 'us-east-1', '--account', '123456789012'];
  const { stdout } = await stackhand(['expand', `${folder}/template.yaml`, ...args], { env: aws.environment });
  expect(JSON.parse(stdout)).toEqual(JSON.parse(TemplateBody));
});
