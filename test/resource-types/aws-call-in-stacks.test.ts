import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CloudFormation } from '@aws-sdk/client-cloudformation';
import { S3 } from '@aws-sdk/client-s3';
import { SecretsManager } from '@aws-sdk/client-secrets-manager';
import { SSM } from '@aws-sdk/client-ssm';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { packagePath } from '../../lib/platform/index.ts';
import { rehearse } from '../../lib/rehearsal/public.ts';
import { stackhand } from '../support/cli.ts';
import { blockWith } from '../support/docs.ts';

const rehearsal = await rehearse({ install: { parts: ['core', 'macro'] } });
afterAll(() => rehearsal.close());
const [ssm, s3, secrets, cloudFormation] = [SSM, S3, SecretsManager, CloudFormation].map(
  (Client) => new Client(rehearsal.clientConfig),
);
rehearsal.script('Breaker', { fail: { create: 'broken' } });
const Breaker = { Type: 'AWS::EC2::VPC', DependsOn: 'Call', Properties: { CidrBlock: '10.0.0.0/16' } };
const example = packagePath('templates/examples/ready-made/aws-call.yaml');

const valuesOf = async (...Names: string[]) => {
  const { Parameters } = await ssm.getParameters({ Names, WithDecryption: true });
  return Object.fromEntries(Parameters.map(({ Name, Value }) => [Name, Value]));
};
const call = (Service: string, Action: string, Parameters: object, more = {}) => ({
  Service,
  Action,
  Parameters,
  ...more,
});
const put = (Name: unknown, Value: unknown, more = {}) =>
  call('ssm', 'PutParameter', { Name, Value, Type: 'String', ...more });
const remove = (Name: unknown) => call('ssm', 'DeleteParameter', { Name });
const allow = (Action: unknown, Resource: unknown = '*') => [{ Action, Resource }];
const awsCall = (Properties: object) => ({ Type: 'Custom::AwsCall', Properties });
const holding = (properties: object, more = {}, Outputs = {}) => ({
  template: { Transform: 'Stackhand', Resources: { Call: awsCall(properties), ...more }, Outputs },
});
const attribute = (name: string) => ({ [name]: { Value: { 'Fn::GetAtt': ['Call', name] } } });

test('the example updates in place, and its old Delete is allowed after Policy has moved to a new name', async () => {
  const stack = await rehearsal.deploy({ template: example });
  expect([stack.failures, stack.outputs]).toEqual([[], { Version: '1' }]);
  expect(Object.keys(stack.resources)).toHaveLength(9);
  await stack.update({ parameters: { Value: 'second-value' } });
  expect(stack.outputs).toEqual({ Version: '2' });
  await stack.update({ parameters: { Name: '/example/moved' } });
  expect(await valuesOf('/example/api-key', '/example/moved')).toEqual({ '/example/moved': 'second-value' });
  expect((await stack.delete()).status).toBe('DELETE_COMPLETE');
  expect(await valuesOf('/example/moved')).toEqual({});
  expect(JSON.stringify(rehearsal.logs)).not.toContain('second-value');
});

test("the manual's example sends text as text, reports drift, and survives a new logical id", async () => {
  const template = blockWith('docs/ready-made-types.md', '/shop/api-key');
  const stack = await rehearsal.deploy({ template });
  expect(await valuesOf('/shop/api-key')).toEqual({ '/shop/api-key': '0042' });
  const [logicalId, type, { physicalId }] = ['ApiKey', 'Custom::AwsCall', stack.resource('ApiKey')];
  const envelope = { stackhand: 1, action: 'read', stackId: stack.id, logicalId, type, physicalId };
  const read = () => rehearsal.invoke(stack.resource('ApiKeyAwsCallFunction').physicalId, envelope);
  expect(await read()).toMatchObject({ status: 'IN_SYNC' });
  await ssm.putParameter({ Name: '/shop/api-key', Value: 'changed', Overwrite: true });
  expect((await read()).differences).toMatchObject([
    { path: '/Create/Parameters/Value', expected: '****', actual: '****' },
  ]);
  await ssm.deleteParameter({ Name: '/shop/api-key' });
  expect(await read()).toMatchObject({ status: 'DELETED' });

  const renamed = template.replace('ApiKey:', 'Renamed:');
  await stack.update({ template: renamed.replace('0042', '0043') });
  expect(stack.failures.join()).toContain('ApiKey has the same Delete');
  expect((await stack.update({ template: renamed })).status).toBe('UPDATE_COMPLETE');
  expect(await valuesOf('/shop/api-key')).toEqual({ '/shop/api-key': '0042' });
  await stack.delete();
  expect(await valuesOf('/shop/api-key')).toEqual({});
});

test('a new logical id keeps the resource although its Delete is written differently', async () => {
  const base = { Create: put('/renamed', 'one', { Overwrite: true }), Policy: allow('ssm:*') };
  const stack = await rehearsal.deploy(holding({ ...base, Delete: remove('/renamed') }));
  const Renamed = awsCall({ ...base, Delete: call('ssm', 'DeleteParameters', { Names: ['/renamed'] }) });
  await stack.update({ template: { Transform: 'Stackhand', Resources: { Renamed } } });
  expect([stack.status, await valuesOf('/renamed')]).toEqual(['UPDATE_COMPLETE', { '/renamed': 'one' }]);
});

test('a Policy that follows a replaced resource allows the old Delete, and that of a rollback', async () => {
  const seeding = (BucketName: string, more = {}) => {
    const object = { Bucket: { Ref: 'Bucket' }, Key: 'seed' };
    const properties = {
      Create: call('S3', 'putObject', { ...object, Body: { Base64: 'AP8=' } }),
      Delete: call('s3', 'delete-object', object),
      Policy: allow('s3:*Object', { 'Fn::Join': ['', [{ 'Fn::GetAtt': ['Bucket', 'Arn'] }, '/*']] }),
    };
    return holding(properties, { Bucket: { Type: 'AWS::S3::Bucket', Properties: { BucketName } }, ...more });
  };
  const listSeeded = async () => (await s3.listBuckets({ Prefix: 'seeded-' })).Buckets.map(({ Name }) => Name);
  const stack = await rehearsal.deploy(seeding('seeded-1'));
  expect((await stack.update(seeding('seeded-2', { Breaker }))).status).toBe('UPDATE_ROLLBACK_COMPLETE');
  expect(await listSeeded()).toEqual(['seeded-1']);
  const { Body } = await s3.getObject({ Bucket: 'seeded-1', Key: 'seed' });
  expect([...(await Body.transformToByteArray())]).toEqual([0, 255]);
  await stack.update(seeding('seeded-3'));
  expect(await listSeeded()).toEqual(['seeded-3']);
});

test('a failed replacement keeps the id, and Delete gets only ids that AWS gave (aws-cdk 30012)', async () => {
  await secrets.createSecret({ Name: 'taken', SecretString: 'theirs' });
  const named = (Name: string) =>
    holding({
      Create: call('secretsmanager', 'CreateSecret', { Name, SecretString: 'ours' }),
      Delete: call('SecretsManager', 'DeleteSecret', { SecretId: '{$id}', ForceDeleteWithoutRecovery: true }),
      Id: 'ARN',
      Policy: allow('secretsmanager:*'),
    });
  const deletions = () => rehearsal.calls.filter(({ action }) => action === 'secretsmanager:DeleteSecret').length;
  const stack = await rehearsal.deploy(named('first'));
  const { ARN } = await secrets.describeSecret({ SecretId: 'first' });
  expect((await stack.update(named('taken'))).status).toBe('UPDATE_ROLLBACK_COMPLETE');
  expect([stack.resource('Call').physicalId, deletions()]).toEqual([ARN, 0]);
  expect([(await stack.delete()).status, deletions()]).toEqual(['DELETE_COMPLETE', 1]);
  expect((await secrets.getSecretValue({ SecretId: 'taken' })).SecretString).toBe('theirs');
  await expect(secrets.getSecretValue({ SecretId: ARN })).rejects.toThrow();
});

test('a look-up reads every page, and a reply of 40 kB gives only its attributes (aws-cdk 28498)', async () => {
  for (let n = 0; n < 12; n++) await ssm.putParameter({ Name: `/big/${n}`, Value: 'v'.repeat(3500), Type: 'String' });
  const properties = {
    Read: call('ssm', 'GetParametersByPath', { Path: '/big', Recursive: true }),
    Attributes: { Count: '$count(Parameters)' },
    Policy: allow('ssm:GetParametersByPath'),
  };
  const stack = await rehearsal.deploy(holding(properties, {}, attribute('Count')));
  expect([stack.failures, stack.outputs]).toEqual([[], { Count: '12' }]);
});

test("a list that fails half-way is undone, and someone else's parameter stays", async () => {
  await ssm.putParameter({ Name: '/half/b', Value: 'theirs', Type: 'String' });
  const names = ['/half/a', '/half/b'];
  const properties = {
    Create: names.map((name) => put(name, 'ours')),
    Delete: names.map(remove),
    Policy: allow('ssm:*'),
  };
  const stack = await rehearsal.deploy(holding(properties));
  expect(stack.failures.join()).toContain('Create[1]: ssm PutParameter failed: ParameterAlreadyExists');
  expect([stack.status, await valuesOf(...names)]).toEqual(['ROLLBACK_COMPLETE', { '/half/b': 'theirs' }]);
});

test('what the stack retained survives being added again in deployments that roll back', async () => {
  const properties = {
    Create: put('/kept', 'one', { Overwrite: true }),
    Delete: remove('/kept'),
    Policy: allow('ssm:*'),
  };
  const Queue = { Type: 'AWS::SQS::Queue' };
  const stack = await rehearsal.deploy(
    holding(properties, { Queue, Call: { ...awsCall(properties), DeletionPolicy: 'Retain' } }),
  );
  await stack.update({ template: { Resources: { Queue } } });
  for (const _attempt of [1, 2]) {
    await stack.update(holding(properties, { Queue, Breaker }));
    expect([stack.status, await valuesOf('/kept')]).toEqual(['UPDATE_ROLLBACK_COMPLETE', { '/kept': 'one' }]);
  }
});

test('a list that gains and loses entries keeps the others, and rolls back', async () => {
  const seeds = (values: object, more = {}) => {
    const Create = Object.entries(values).map(([name, value]) => put(name, value, { Overwrite: true }));
    const Delete = call('ssm', 'DeleteParameters', { Names: Object.keys(values) });
    return holding({ Create, Delete, Policy: allow('ssm:*') }, more);
  };
  const [before, after] = [
    { '/list/a': '1', '/list/b': '2' },
    { '/list/b': '3', '/list/c': '4' },
  ];
  const live = () => valuesOf('/list/a', '/list/b', '/list/c');
  const stack = await rehearsal.deploy(seeds(before));
  await stack.update(seeds(after, { Breaker }));
  expect([stack.status, await live()]).toEqual(['UPDATE_ROLLBACK_COMPLETE', before]);
  await stack.update(seeds(after));
  expect([stack.status, await live()]).toEqual(['UPDATE_COMPLETE', after]);
});

test('an update that adds Update rolls back through it, and one that sends nothing keeps the attributes', async () => {
  const base = { Delete: remove('/added'), Attributes: { Version: 'Version' }, Policy: allow('ssm:*') };
  const first = { ...base, Create: put('/added', 'one') };
  const stack = await rehearsal.deploy(holding(first, {}, attribute('Version')));
  await stack.update(
    holding({ ...first, Read: call('ssm', 'GetParameter', { Name: '/added' }) }, {}, attribute('Version')),
  );
  expect([stack.status, stack.outputs]).toEqual(['UPDATE_COMPLETE', { Version: '1' }]);
  await stack.update(
    holding({ ...base, Create: put('/added', 'two'), Update: put('/added', 'two', { Overwrite: true }) }, { Breaker }),
  );
  expect([stack.status, await valuesOf('/added')]).toEqual(['UPDATE_ROLLBACK_COMPLETE', { '/added': 'one' }]);
});

test('Ready waits across invocations for what the reply names, past a policy that is slow to apply', async () => {
  const properties = {
    Create: call('secrets-manager', 'CreateSecret', { Name: 'job', SecretString: 'RUNNING' }),
    Ready: call('secrets-manager', 'GetSecretValue', { SecretId: '{% ARN %}' }, { Until: 'SecretString = "DONE"' }),
    Attributes: { State: 'SecretString' },
    Policy: allow('secretsmanager:*'),
  };
  const { template } = holding(properties, {}, attribute('State'));
  rehearsal.inject({
    kind: 'error',
    action: 'secretsmanager:CreateSecret',
    code: 'AccessDeniedException',
    status: 400,
    times: 3,
  });
  const stack = await rehearsal.deploy({ template, wait: false });
  await stack.reached('Call', 'CREATE_IN_PROGRESS');
  await rehearsal.advance(60);
  expect(stack.status).toBe('CREATE_IN_PROGRESS');
  await secrets.putSecretValue({ SecretId: 'job', SecretString: 'DONE' });
  expect([(await stack.finished()).failures, stack.outputs]).toEqual([[], { State: 'DONE' }]);
});

test("a SAM function's payload is an attribute as text (aws-cdk 26730)", async () => {
  const Greeter = {
    Type: 'AWS::Serverless::Function',
    Properties: {
      Runtime: 'nodejs24.x',
      Handler: 'index.handler',
      InlineCode: 'exports.handler = async (e) => ({ body: "Grüß " + e.name });',
    },
  };
  const properties = {
    Update: call('Lambda', 'invoke', { FunctionName: { Ref: 'Greeter' }, Payload: '{"name":"dich"}' }),
    Attributes: { Payload: 'Payload', Body: '$eval(Payload).body' },
    Policy: allow('lambda:InvokeFunction', { 'Fn::GetAtt': ['Greeter', 'Arn'] }),
  };
  const { template } = holding(properties, { Greeter }, { ...attribute('Payload'), ...attribute('Body') });
  const stack = await rehearsal.deploy({
    template: { ...template, Transform: ['Stackhand', 'AWS::Serverless-2016-10-31'] },
  });
  expect([stack.failures, stack.outputs]).toEqual([[], { Payload: '{"body":"Grüß dich"}', Body: 'Grüß dich' }]);
});

test("a resource has only its own Policy, and not its neighbour's", async () => {
  const Other = awsCall({ Create: put('/own/other', 'x'), Policy: allow('ssm:*') });
  const stack = await rehearsal.deploy(holding({ Create: put('/own/call', 'x'), Policy: allow('s3:*') }, { Other }));
  expect(stack.failures.join()).toMatch(/Call: .*does Policy allow it.*ssm:PutParameter/);
  expect(await valuesOf('/own/call', '/own/other')).toEqual({ '/own/other': 'x' });
});

test('expand gives what the macro gives, and a manifest deploys without the macro', async () => {
  const { stdout } = await stackhand([
    'expand',
    example,
    '-p',
    'Name=/expanded',
    '--region',
    'us-east-1',
    '--account',
    '123456789012',
    '--format',
    'json',
  ]);
  const byMacro = await rehearsal.deploy({ template: example, parameters: { Name: '/expanded' } });
  const { TemplateBody } = await cloudFormation.getTemplate({ StackName: byMacro.name, TemplateStage: 'Processed' });
  expect(JSON.parse(stdout).Resources).toEqual(JSON.parse(TemplateBody).Resources);

  const cwd = mkdtempSync(join(tmpdir(), 'stackhand-'));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  const spec = { Create: [put('/manifest', 7)], Policy: allow('ssm:PutParameter') };
  writeFileSync(
    join(cwd, 'call.json'),
    JSON.stringify({ apiVersion: 'stackhand/v1', kind: 'AwsCall', metadata: { name: 'seed' }, spec }),
  );
  const applied = await stackhand(['apply', '-f', 'call.json', '--stack', 'manifest', '--yes'], {
    cwd,
    env: rehearsal.environment,
  });
  expect([applied.code, await valuesOf('/manifest')], applied.stderr).toEqual([0, { '/manifest': '7' }]);
});

test("an id that is a UUID is not taken for the CDK's, even when the ledger has lost the resource's record", async () => {
  const uuid = '3f2b8c1e-7a4d-4e9b-8c6f-0d5e1a2b3c4d';
  const get = (Name: string) => call('ssm', 'GetParameter', { Name });
  const keeping = (value: string, more = {}) => {
    const properties = {
      Create: [put(uuid, value), get(uuid)],
      Id: 'Parameter.Name',
      Read: get('{$id}'),
      Update: put('{$id}', value, { Overwrite: true }),
      Delete: remove('{$id}'),
      Policy: allow('ssm:*'),
    };
    return holding(properties, more);
  };
  const stack = await rehearsal.deploy(keeping('1'));
  expect(stack.failures).toEqual([]);
  const provider = stack.resource('CallAwsCallFunction').physicalId;
  const loseRecord = async () => {
    const Bucket = (await s3.listBuckets({ Prefix: 'stackhand-state-' })).Buckets[0].Name;
    const { Contents } = await s3.listObjectsV2({ Bucket, Prefix: 'ledger/' });
    const records = Contents.filter(({ Key }) => Key.endsWith(`/${provider}.json`));
    expect(records).not.toEqual([]);
    for (const { Key } of records) await s3.deleteObject({ Bucket, Key });
  };
  const describeState = async () => [stack.status, stack.resource('Call').physicalId, await valuesOf(uuid)];

  await loseRecord();
  await stack.update(keeping('2'));
  expect(await describeState()).toEqual(['UPDATE_COMPLETE', uuid, { [uuid]: '2' }]);
  const names = { stackId: stack.id, logicalId: 'Call', type: 'Custom::AwsCall', physicalId: uuid };
  expect(await rehearsal.invoke(provider, { stackhand: 1, action: 'read', ...names })).toMatchObject({
    status: 'IN_SYNC',
  });
  await loseRecord();
  await stack.update(keeping('3', { Breaker }));
  expect(await describeState()).toEqual(['UPDATE_ROLLBACK_COMPLETE', uuid, { [uuid]: '2' }]);
  await loseRecord();
  expect([(await stack.delete()).status, await valuesOf(uuid)]).toEqual(['DELETE_COMPLETE', {}]);
});
