import { text } from 'node:stream/consumers';
import { ListObjectsV2Command, S3Client } from '@aws-sdk/client-s3';
import { mockClient } from 'aws-sdk-client-mock';
import { afterAll, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { createProvider } from '../../lib/index.ts';
import { expandLocally } from '../../lib/macro/index.ts';
import { driveResource } from '../../lib/rehearsal/public.ts';
import {
  listDroppedDeletes,
  listUndoingDeletes,
  needsReplacement,
  subtractDeletes,
} from '../../lib/resource-types/aws-call/identity.ts';
import { listCalls } from '../../lib/resource-types/aws-call/schema.ts';
import { awsCall } from '../../lib/resource-types/index.ts';
import { parseTemplate } from '../../lib/template/public.ts';
import { blockWith } from '../support/docs.ts';
import { listen, resourcesFrom, startCaller } from './caller.ts';

const call = (Service: string, Action: string, Parameters: object, more = {}) => ({
  Service,
  Action,
  Parameters,
  ...more,
});

describe('calls', async () => {
  let requests: { action: string; region?: string; body: Record<string, unknown> }[];
  let replies: [status: number, body: object][];
  let stacks: string;
  const aws = await listen(async (request, response) => {
    const body = await text(request);
    if (body.includes('Action=DescribeStacks'))
      return void response.end(`<R><DescribeStacksResult><Stacks>${stacks}</Stacks></DescribeStacksResult></R>`);
    requests.push({
      action: String(request.headers['x-amz-target'] ?? request.url),
      region: request.headers.authorization?.split('/')[2],
      body: JSON.parse(body || '{}'),
    });
    const [status, reply] = replies.shift() ?? [200, {}];
    response.writeHead(status).end(JSON.stringify(reply));
  });
  const environment = {
    ENDPOINT_URL: aws.origin,
    REGION: 'us-east-1',
    ACCESS_KEY_ID: 'test',
    SECRET_ACCESS_KEY: 'test',
    EC2_METADATA_DISABLED: 'true',
  };
  const caller = await startCaller([awsCall]);
  beforeEach(() => {
    for (const [name, value] of Object.entries(environment)) vi.stubEnv(`AWS_${name}`, value);
    vi.stubEnv('STACKHAND_TRUSTED_ORIGINS', caller.origin);
    [requests, replies, stacks] = [[], [], ''];
  });
  afterAll(() => [caller.close(), aws.close()]);
  const create = (properties: object) => caller.resource('Custom::AwsCall').create(properties);

  test('the physical id that is made from the calls is the same in every release', async () => {
    const { PhysicalResourceId } = await create({ Create: call('ssm', 'PutParameter', { Name: 'a', Value: 'b' }) });
    expect(PhysicalResourceId).toBe('aws-call-faae85f022dcf06839d9a997');
  });

  test.each([
    [{ Overwrit: 'true' }, 'Create.Parameters.Overwrit is not a known parameter (did you mean Overwrite?)'],
    [{ Description: '{% ( %}' }, expect.stringContaining('Create.Parameters: JSONata')],
  ])('a plan is told that %j is sure to fail', async (mistake, invalid) => {
    const put = (more = {}) => ({ Create: call('ssm', 'PutParameter', { Name: 'a', Value: 'b', ...more }) });
    const change = { physicalId: 'id', before: put(), after: put(mistake), mayChange: [] };
    const stackId = 'arn:aws:cloudformation:us-east-1:123456789012:stack/app/1';
    const question = { stackhand: 1, action: 'plan', stackId, logicalId: 'Call', type: 'Custom::AwsCall', ...change };
    expect(await createProvider([awsCall])(question, {})).toMatchObject({ invalid });
  });

  test('a look-up ends at a token that repeats, as that of a log stream does', async () => {
    replies = [['a', 'b'], ['c'], []].map((messages, page) => [
      200,
      { events: messages.map((message) => ({ message })), nextForwardToken: `f/${Math.min(page, 1)}` },
    ]);
    const Read = call('logs', 'GetLogEvents', { logGroupName: 'g', logStreamName: 's', startFromHead: 'true' });
    const { Data } = await create({ Read, Attributes: { Text: '$join(events.message)' } });
    expect([Data, requests.length]).toEqual([{ Text: 'abc' }, 3]);
  });

  test("a look-up adds up its pages' counts, and joins lists below the top", async () => {
    const s3 = mockClient(S3Client);
    onTestFinished(() => s3.restore());
    const page = (Key: string) => ({ KeyCount: 1, Result: { Rows: [Key], Header: { Columns: ['k'] } } });
    s3.on(ListObjectsV2Command)
      .resolvesOnce({ ...page('a'), NextContinuationToken: 'next' })
      .resolvesOnce(page('b'));
    const Attributes = { Count: 'KeyCount', Cells: '$join([Result.Header.Columns, Result.Rows])' };
    const { Data } = await create({ Read: call('s3', 'ListObjectsV2', { Bucket: 'b' }), Attributes });
    expect(Data).toEqual({ Count: 2, Cells: 'kab' });
  });

  test("a look-up merges its pages' maps of texts, also if a page has none, and keeps the last page's date", async () => {
    const s3 = mockClient(S3Client);
    onTestFinished(() => s3.restore());
    s3.on(ListObjectsV2Command)
      .resolvesOnce({ Tags: { a: '1' }, At: new Date(0), NextContinuationToken: 'next' })
      .resolvesOnce({ Tags: { b: '2' }, LastEvaluatedKey: { pk: { S: 'b' } }, NextContinuationToken: 'last' })
      .resolvesOnce({ At: new Date(1000) });
    const Attributes = { Tags: '$join([Tags.a, Tags.b])', At: '$string(At)', More: '$exists(LastEvaluatedKey)' };
    const { Data } = await create({ Read: call('s3', 'ListObjectsV2', { Bucket: 'b' }), Attributes });
    expect(Data).toEqual({ Tags: '12', At: '1970-01-01T00:00:01.000Z', More: false });
  });

  test("each value gets the type of the SDK's schema, and text that looks like a number stays text", async () => {
    const attributes = {
      n: { DataType: 'Number', StringValue: '007' },
      b: { DataType: 'Binary', BinaryValue: { Base64: 'AP8=' } },
    };
    const answer = await create({
      Create: [
        call('ssm', 'PutParameter', { Name: '1e3', Value: 'true', Overwrite: 'false' }),
        call('@aws-sdk/client-sqs', 'ChangeMessageVisibility', {
          QueueUrl: `${aws.origin}/1/q`,
          ReceiptHandle: '5',
          VisibilityTimeout: '0',
        }),
        call('secretsmanager', 'PutSecretValue', { SecretId: 's', SecretBinary: 'é' }),
        call('SSM', 'createActivation', {
          IamRole: 'r',
          ExpirationDate: '2030-01-01T00:00:00Z',
          RegistrationLimit: '12',
        }),
        call('sqs', 'SendMessageBatch', {
          QueueUrl: `${aws.origin}/1/q`,
          Entries: [{ Id: '1', MessageBody: '1.0', DelaySeconds: '3', MessageAttributes: attributes }],
        }),
      ],
    });
    expect(answer).toMatchObject({ Status: 'SUCCESS' });
    expect(requests.map(({ body }) => body)).toMatchObject([
      { Name: '1e3', Value: 'true', Overwrite: false },
      { ReceiptHandle: '5', VisibilityTimeout: 0 },
      { SecretBinary: 'w6k=', ClientRequestToken: expect.stringMatching(/^[\da-f-]{36}$/) },
      { ExpirationDate: 1893456000, RegistrationLimit: 12 },
      {
        Entries: [
          {
            Id: '1',
            MessageBody: '1.0',
            DelaySeconds: 3,
            MessageAttributes: { n: { StringValue: '007' }, b: { BinaryValue: 'AP8=' } },
          },
        ],
      },
    ]);
  });

  test("a later call uses an earlier reply, and a reply's times and bytes reach the attributes but not the log", async () => {
    replies = [
      [200, { ARN: 'the-arn' }],
      [200, { SecretBinary: 'aGlkZGVu', CreatedDate: 1893456000 }],
    ];
    const { Data, PhysicalResourceId } = await create({
      Create: [
        call('secretsmanager', 'CreateSecret', { Name: 'n' }),
        call('secretsmanager', 'GetSecretValue', { SecretId: '{% ARN %}' }),
      ],
      Id: '$replies[0].ARN',
      Attributes: { Text: 'SecretBinary', Created: 'CreatedDate' },
    });
    expect([requests[1].body, PhysicalResourceId]).toEqual([{ SecretId: 'the-arn' }, 'the-arn']);
    expect(Data).toEqual({ Text: 'hidden', Created: '2030-01-01T00:00:00.000Z' });
    expect(caller.logged()).not.toMatch(/hidden|aGlkZGVu/);
  });

  test.each([
    ['AP8=', {}],
    ['dGV4dA==', { ReplyBytes: 'base64' }],
  ])('the bytes %s of a reply are given in base64, with %j', async (SecretBinary, option) => {
    replies = [[200, { SecretBinary }]];
    const Read = call('secretsmanager', 'GetSecretValue', { SecretId: 's' }, option);
    expect((await create({ Read, Attributes: { SecretBinary: 'SecretBinary' } })).Data).toEqual({ SecretBinary });
  });

  const good = call('ssm', 'PutParameter', { Name: 'n', Value: 'v' });
  test.each([
    [{}, 'needs Create, Update, Delete or Read'],
    [{ Create: { Service: 'ssm' } }, 'Create.Action is required'],
    [{ Create: [good, { ...good, Service: 'smm' }] }, "Create[1].Service: the function's SDK has no client for smm"],
    [
      { Create: good, Delete: call('ssm', 'DeleteParametr', {}) },
      'ssm has no action DeleteParametr (did you mean DeleteParameter?)',
    ],
    [
      { Create: call('ssm', 'PutParameter', { Overwrit: 'true' }) },
      'Create.Parameters.Overwrit is not a known parameter (did you mean Overwrite?)',
    ],
    [
      { Create: call('ssm', 'PutParameter', { Overwrite: 'yes' }) },
      'Create.Parameters.Overwrite must be true or false',
    ],
    [{ Create: call('ssm', 'PutParameter', { Value: { a: '1' } }) }, 'Fn::ToJsonString'],
    [{ Create: call('ssm', 'CreateActivation', { RegistrationLimit: '' }) }, 'RegistrationLimit must be a number'],
    [{ Create: good, Delete: call('ssm', 'DeleteParameter', { Name: '{$id}' }) }, 'Delete uses $id, so Id must say'],
    [{ Create: good, Delete: call('ssm', 'DeleteParameter', { Name: '{% Name %}' }) }, '{% Name %} gives nothing'],
    [{ Create: good, Attributes: { A: '(' } }, 'Attributes.A'],
  ])('%j fails before any call', async (properties, reason) => {
    expect([(await create(properties)).Reason, requests]).toEqual([expect.stringContaining(reason), []]);
  });

  test('a failed Create is not deleted, and its reason quotes no sensitive value', async () => {
    replies = [[400, { __type: 'ValidationException', message: "Value 'hunter22' is bad" }]];
    const resource = caller.resource('Custom::AwsCall');
    const { Reason } = await resource.create({
      Create: call('ssm', 'PutParameter', { Name: 'n', Value: 'hunter22' }),
      Delete: call('ssm', 'DeleteParameter', { Name: 'n' }),
    });
    expect(Reason).toContain("Create: ssm PutParameter failed: ValidationException: Value '****' is bad");
    expect([(await resource.delete()).Status, requests.length]).toEqual(['SUCCESS', 1]);
  });

  test("Region is the region for which a call is signed, and the default is the stack's", async () => {
    await create({ Create: [{ ...good, Region: 'eu-north-1' }, good] });
    expect(requests.map(({ region }) => region)).toEqual(['eu-north-1', 'us-east-1']);
  });

  test("NoEcho marks the attributes, and keeps AWS's error text out of the reason and the log", async () => {
    replies = [
      [200, { Version: 3 }],
      [400, { __type: 'ValidationException', message: 'no swordfish' }],
    ];
    const properties = { Create: good, Attributes: { Version: 'Version' }, NoEcho: 'true' };
    expect(await create(properties)).toMatchObject({ NoEcho: true, Data: { Version: 3 } });
    expect((await create(properties)).Reason).toBe('Create: ssm PutParameter failed: ValidationException');
    expect(caller.logged()).not.toContain('swordfish');
  });

  test('a change of Trigger sends Create again, in place, and a change of Policy sends nothing', async () => {
    const resource = caller.resource('Custom::AwsCall');
    const properties = { Create: good, Delete: call('ssm', 'DeleteParameter', { Name: 'n' }), Trigger: '1' };
    const { PhysicalResourceId } = await resource.create(properties);
    await resource.update({ ...properties, Policy: [] });
    expect(requests).toHaveLength(1);
    expect(await resource.update({ ...properties, Trigger: '2' })).toMatchObject({ PhysicalResourceId });
    expect(requests.map(({ action }) => action)).toEqual(Array(2).fill('AmazonSSM.PutParameter'));
  });

  test('a job that cannot start again fails the update, and no rollback', async () => {
    const job = (Trigger: string) => ({ Create: call('secretsmanager', 'RotateSecret', { SecretId: 's' }), Trigger });
    const busy = [400, { __type: 'ConflictException', message: 'still running' }];
    const resource = driveResource(awsCall);
    replies = [[200, {}], busy, busy, [200, {}], busy];
    await resource.create(job('1'));
    expect(await resource.update(job('2'))).toMatchObject({
      status: 'UPDATE_ROLLBACK_COMPLETE',
      failures: [expect.stringContaining('still running')],
    });
    await resource.update(job('2'));
    stacks = '<member><StackStatus>UPDATE_ROLLBACK_IN_PROGRESS</StackStatus></member>';
    expect([(await resource.update(job('1'))).failures, replies]).toEqual([[], []]);
  });

  test('an update that needs the reply of a Create which cannot be repeated says so, and rolls back', async () => {
    const secret = (SecretString: string) => ({
      Create: [
        call('secretsmanager', 'CreateSecret', { Name: 'n' }),
        call('secretsmanager', 'PutSecretValue', { SecretId: '{% ARN %}', SecretString }),
      ],
    });
    const exists = [400, { __type: 'ResourceExistsException' }];
    replies = [[200, { ARN: 'the-arn' }], [200, {}], exists, exists];
    const resource = driveResource(awsCall);
    await resource.create(secret('one'));
    expect(await resource.update(secret('two'))).toMatchObject({
      status: 'UPDATE_ROLLBACK_COMPLETE',
      failures: [expect.stringContaining('declare Update')],
    });
  });

  test('a Delete that looks its resource up follows a rename, and succeeds if the resource is gone', async () => {
    const named = (Name: string) => ({
      Create: call('ssm', 'PutParameter', { Name, Value: 'v' }),
      Delete: [call('ssm', 'GetParameter', { Name }), call('ssm', 'DeleteParameter', { Name: '{% Parameter.Name %}' })],
    });
    const resource = driveResource(awsCall);
    await resource.create(named('one'));
    replies = [
      [200, {}],
      [200, { Parameter: { Name: 'one' } }],
      [200, {}],
      [400, { __type: 'ParameterNotFound' }],
    ];
    await resource.update(named('two'));
    expect(requests.at(-1)).toMatchObject({ action: 'AmazonSSM.DeleteParameter', body: { Name: 'one' } });
    expect((await resource.delete()).status).toBe('DELETE_COMPLETE');
  });

  const listing = (...names: string[]) => ({
    Create: names.map((Name) => call('ssm', 'PutParameter', { Name, Value: 'v' })),
    Delete: [
      call('ssm', 'DescribeParameters', {}),
      ...names.map((name) => call('ssm', 'DeleteParameter', { Name: `{% Parameters[Name = "${name}"].Name %}` })),
    ],
  });

  test.each([[[]], [[{ Name: 'other' }]]])(
    'a Delete whose look-up lists %j succeeds, and says what it left out',
    async (Parameters) => {
      const resource = caller.resource('Custom::AwsCall');
      await resource.create(listing('one'));
      replies = [[200, { Parameters }]];
      expect(await resource.delete()).toMatchObject({
        Status: 'SUCCESS',
        Reason: expect.stringContaining('gives nothing, so that call is not sent'),
      });
      expect(requests.at(-1).action).toBe('AmazonSSM.DescribeParameters');
    },
  );

  test('the rollback of an added entry sends the look-up that its Delete needs', async () => {
    const resource = driveResource(awsCall);
    await resource.create(listing('one'));
    replies = Array(5).fill([200, { Parameters: [{ Name: 'one' }, { Name: 'two' }] }]);
    expect((await resource.update(listing('one', 'two'), { rollBack: true })).failures).toEqual([]);
    expect(requests.filter(({ action }) => action.includes('Delete')).map(({ body }) => body)).toEqual([
      { Name: 'two' },
    ]);
  });

  test('a replacement that Id gives the same id fails, and rolls back', async () => {
    const member = (WindowId: string) => ({
      Create: call('ssm', 'RegisterTargetWithMaintenanceWindow', { WindowId }),
      Delete: call('ssm', 'DeregisterTargetFromMaintenanceWindow', { WindowId, WindowTargetId: '{$id}' }),
      Id: '"same"',
    });
    const resource = driveResource(awsCall);
    await resource.create(member('one'));
    expect((await resource.update({ ...member('one'), Trigger: 'again' })).failures).toEqual([]);
    replies = [
      [200, {}],
      [400, { __type: 'AlreadyExistsException' }],
    ];
    expect(await resource.update(member('two'), { rollBack: true })).toMatchObject({
      status: 'UPDATE_ROLLBACK_COMPLETE',
      failures: [expect.stringContaining('same id as the old one')],
    });
  });

  test('only a resource that creates and deletes something is stateful', () => {
    const [table, Delete] = ['CreateTable', 'DeleteTable'].map((action) =>
      call('dynamodb', action, { TableName: 't' }),
    );
    const declared = [{ Create: table, Delete }, { Create: table }, { Create: good, Delete }];
    expect(declared.map(awsCall.stateful)).toEqual([true, false, false]);
  });

  test('drift is reverted only where sending the calls again gives the same thing', async () => {
    const named = { Create: good, Delete: call('ssm', 'DeleteParameter', { Name: 'n' }) };
    const id = (await create(named)).PhysicalResourceId;
    const ask = (props: object, missing: boolean, given = id) => awsCall.cannotRepair({ id: given, props, missing });
    const byId = { ...named, Id: 'Arn' };
    expect([ask(named, true), ask(named, false), ask({ ...byId, Update: good }, false, 'arn')]).toEqual(
      Array(3).fill(undefined),
    );
    expect(ask(byId, true, 'arn')).toContain('another physical id');
    expect(ask(byId, false, 'arn')).toContain('no Update');
  });

  test('IgnoreErrors passes over an error, a Delete passes over what is gone, and FailIf ends a wait', async () => {
    const gone = [400, { __type: 'ParameterNotFound' }];
    replies = [[400, { __type: 'ParameterAlreadyExists' }], gone, [200, { Parameter: { Value: 'FAILED' } }], gone];
    const resource = caller.resource('Custom::AwsCall');
    const { Reason } = await resource.create({
      Create: { ...good, IgnoreErrors: ['ParameterAlreadyExists'] },
      Ready: call('ssm', 'GetParameter', { Name: 'n' }, { Until: 'false', FailIf: 'Parameter.Value = "FAILED"' }),
      Delete: call('ssm', 'DeleteParameter', { Name: 'n' }),
    });
    expect(Reason).toContain('Ready: the reply of ssm GetParameter meets FailIf');
    expect([(await resource.delete()).Status, requests.at(-1).action]).toEqual([
      'SUCCESS',
      'AmazonSSM.DeleteParameter',
    ]);
  });
});

describe('a change', () => {
  const thing = (create: object, remove: object, more = {}) => ({
    Create: call('x', 'Put', create),
    Delete: call('x', 'Delete', remove),
    ...more,
  });
  const arn = (name: string) => `arn:aws:x:us-east-1:123456789012:thing/${name}`;
  const first = thing({ Name: 'one', Value: 'v1', Days: '7' }, { Name: 'one', Days: '7' });
  test.each([
    ['of the name', true, first, thing({ Name: 'two', Value: 'v1', Days: '7' }, { Name: 'two', Days: '7' })],
    [
      'of the name in an ARN',
      true,
      thing({ Name: 'one' }, { Arn: arn('one') }),
      thing({ Name: 'two' }, { Arn: arn('two') }),
    ],
    [
      'of the ARN of a name',
      true,
      thing({ Arn: arn('one') }, { Name: 'one' }),
      thing({ Arn: arn('two') }, { Name: 'two' }),
    ],
    ['of a value', false, first, thing({ Name: 'one', Value: 'v2', Days: '7' }, { Name: 'one', Days: '7' })],
    [
      'of an amount that Delete repeats',
      false,
      first,
      thing({ Name: 'one', Value: 'v1', Days: '9' }, { Name: 'one', Days: '9' }),
    ],
    ['of Delete alone', false, first, { ...first, Delete: call('x', 'Delete', { Name: 'mended' }) }],
    [
      'from a name to its ARN',
      false,
      thing({ Id: 'one' }, { Id: 'one' }),
      thing({ Id: arn('one') }, { Id: arn('one') }),
    ],
    [
      'outside ReplaceOn',
      false,
      thing({ Name: 'one', Ip: '1.1' }, { Name: 'one', Ip: '1.1' }),
      thing({ Name: 'one', Ip: '2.2' }, { Name: 'one', Ip: '2.2' }, { ReplaceOn: ['Name'] }),
    ],
  ])('%s replaces: %s', (_, replaces, before, after) => {
    expect(needsReplacement(before, after)).toBe(replaces);
  });

  test("of Region replaces, unless it only spells out the stack's own", () => {
    const inRegion = (Region: string) => ({ Create: { ...first.Create, Region }, Delete: { ...first.Delete, Region } });
    const [own, other] = [process.env.AWS_REGION, 'eu-north-1'].map(inRegion);
    expect([needsReplacement(first, own), needsReplacement(own, first)]).toEqual([false, false]);
    expect(needsReplacement(first, other)).toBe(true);
  });

  test.each([
    ['ssm', undefined, true],
    ['ssm', ['Name'], true],
    ['ssm', [], false],
    ['route-53', undefined, false],
    ['IAM', ['Name'], false],
    ['s3', undefined, false],
  ])('of the Region of %s, with ReplaceOn %j, replaces: %s', (Service, ReplaceOn, replaces) => {
    const [before, after] = ['eu-north-1', 'eu-west-1'].map((Region) => ({
      Create: { ...first.Create, Service, Region },
      Delete: { ...first.Delete, Service, Region },
      ReplaceOn,
    }));
    expect([needsReplacement(before, after), listDroppedDeletes(before, after).length > 0]).toEqual([
      replaces,
      replaces,
    ]);
  });

  const record = (Name: string, Value: string) => ({
    HostedZoneId: 'Z1',
    ChangeBatch: { Changes: [{ ResourceRecordSet: { Name, ResourceRecords: [{ Value }] } }] },
  });
  const repeated = (parameters: object, more = {}) => thing(parameters, parameters, more);
  test.each([
    ['ChangeBatch.Changes.ResourceRecordSet.ResourceRecords.Value', (text: string) => record('www', text)],
    ['secretArn', (text: string) => ({ resourceArn: arn('db'), secretArn: arn(text) })],
    ['RoleARN', (text: string) => ({ StackName: 'shop', RoleARN: arn(text) })],
    ['Tags.Value', (Value: string) => ({ Resources: ['i-1'], Tags: [{ Key: 'team', Value }] })],
    ['UserName', (text: string) => ({ UserName: text === 'one' ? 'Ann' : 'ann' })],
  ])('of %s, which Delete repeats, is refused until ReplaceOn says what names the thing', (key, parameters) => {
    const before = repeated(parameters('one'));
    expect(() => needsReplacement(before, repeated(parameters('two')))).toThrow(`Delete changes in ${key}, `);
    const after = repeated(parameters('two'), { ReplaceOn: [] });
    expect([needsReplacement(before, after), listDroppedDeletes(before, after)]).toEqual([false, []]);
  });

  test.each([
    ['a nested name', (text: string) => record(text, '192.0.2.1')],
    ["an item's key", (S: string) => ({ TableName: 'seeds', Key: { pk: { S } } })],
    ['the only parameter', (Identity: string) => ({ Identity })],
  ])('of %s replaces without ReplaceOn', (_, parameters) => {
    expect(needsReplacement(repeated(parameters('one')), repeated(parameters('two')))).toBe(true);
  });

  const tags = (Resources: string[], ...keys: string[]) => ({ Resources, Tags: keys.map((Key) => ({ Key })) });
  const addresses = (...values: string[]) => ({
    Changes: [{ Name: 'www', Records: values.map((Value) => ({ Value })) }],
  });
  test.each([
    ['an option', { Bucket: 'b', Key: 'k' }, { Bucket: 'b', Key: 'k', ExpectedBucketOwner: '123456789012' }, []],
    ['a name that has a default', { Name: 'rule' }, { Name: 'rule', EventBusName: 'default' }, []],
    ['entries of two lists', tags(['i-1'], 'team'), tags(['i-1', 'i-2'], 'team', 'stage'), ['Resources', 'Tags']],
    ["one of a record's addresses", addresses('1.1'), addresses('1.1', '2.2'), ['Changes']],
  ])('that adds or removes %s in both calls is refused, or made in place', (_, fewer, more, listKeys) => {
    for (const [from, to] of [
      [fewer, more],
      [more, fewer],
    ]) {
      const before = repeated(from);
      expect(() => needsReplacement(before, repeated(to))).toThrow('may cover the same resource');
      if (listKeys.length > 0)
        expect(() => needsReplacement(before, repeated(to, { ReplaceOn: listKeys }))).toThrow('one list at a time');
      const after = repeated(to, { ReplaceOn: [] });
      expect([needsReplacement(before, after), listDroppedDeletes(before, after)]).toEqual([false, []]);
    }
  });

  test('that removes Delete and an optional parameter together is refused, and so is its reverse', () => {
    const before = repeated({ Name: 'rule', EventBusName: 'default' });
    const { Create } = repeated({ Name: 'rule' });
    expect(() => needsReplacement(before, { Create })).toThrow('in a deployment of its own');
    expect(() => needsReplacement({ Create }, before)).toThrow('in a deployment of its own');
    expect(needsReplacement(before, { Create: before.Create })).toBe(false);
    expect(needsReplacement(repeated({ Name: 'other' }), { Create })).toBe(true);
  });

  test('that adds Delete is refused if its rollback would send that Delete for a changed value', () => {
    const { Create } = repeated(record('www', '1.1'));
    expect(needsReplacement({ Create }, repeated(record('www', '1.1')))).toBe(false);
    expect(() => needsReplacement({ Create }, repeated(record('www', '2.2')))).toThrow('Add ReplaceOn');
  });

  test('of the function that both calls invoke, or of a value in one call of a list, is refused', () => {
    const invoking = (FunctionName: string) => ({
      Create: call('lambda', 'Invoke', { FunctionName, Payload: 'add' }),
      Delete: call('lambda', 'Invoke', { FunctionName, Payload: 'drop' }),
    });
    expect(() => needsReplacement(invoking('one'), invoking('two'))).toThrow('Add ReplaceOn');
    const records = (address: string) => {
      const calls = (Action: string) => [record('a', '1.1'), record('b', address)].map((it) => call('x', Action, it));
      return { Create: calls('Put'), Delete: calls('Delete') };
    };
    expect(() => needsReplacement(records('2.2'), records('3.3'))).toThrow('Delete[1] changes in');
  });

  test('that takes one item out of a batch deletes only that item, in place', () => {
    const seeds = (tables: Record<string, string[]>, Force: string) => {
      const batch = (kind: string) =>
        Object.fromEntries(
          Object.entries(tables).map(([table, keys]) => [table, keys.map((S) => ({ [kind]: { S } }))]),
        );
      return thing({ RequestItems: batch('Put') }, { RequestItems: batch('Delete'), Force });
    };
    const [before, after] = [
      seeds({ users: ['ann'], roles: ['a', 'b'] }, 'false'),
      seeds({ users: ['ann'], roles: ['a'] }, 'true'),
    ];
    expect(needsReplacement(before, after)).toBe(false);
    expect(listDroppedDeletes(before, after).map(({ Parameters }) => Parameters.RequestItems)).toEqual([
      { roles: [{ Delete: { S: 'b' } }] },
    ]);
  });

  test('is refused where the old Delete would remove what stays, or a rollback would lose data', () => {
    const forced = thing({ Name: 'one', Value: 'v2' }, { Name: 'one', Days: '7' }, { ReplaceOn: ['Value'] });
    expect(() => needsReplacement(first, forced)).toThrow('Delete of the old one would then remove it');
    expect(() => needsReplacement(first, { ...first, Id: 'Arn' })).toThrow('Id cannot change');
    const tables = (...names: string[]) => ({
      Create: names.map((Name) => call('x', 'CreateTable', { Name })),
      Delete: names.map((Name) => call('x', 'DeleteTable', { Name })),
    });
    expect(() => needsReplacement(tables('one', 'two'), tables('one'))).toThrow(
      'part of what Delete removes, in Delete[1]',
    );
  });
});

describe('seed data whose items share the parts of their keys', () => {
  const [a1, a2, b1, b2] = ['a1', 'a2', 'b1', 'b2'].map(([pk, sk]) => ({ pk: { S: pk }, sk: { N: sk } }));
  const puts = (items: object[], TableName = 't') =>
    items.map((Item) => call('dynamodb', 'PutItem', { TableName, Item }));
  const deletes = (keys: object[], TableName = 't') =>
    keys.map((Key) => call('dynamodb', 'DeleteItem', { TableName, Key }));
  const batch =
    (wrap) =>
    (items: object[], table = 't') => [
      call('dynamodb', 'BatchWriteItem', { RequestItems: { [table]: items.map(wrap) } }),
    ];
  const [batchPut, batchDelete] = [
    batch((Item) => ({ PutRequest: { Item } })),
    batch((Key) => ({ DeleteRequest: { Key } })),
  ];

  test.each([
    ['a list', puts, deletes],
    ['a batch', batchPut, batchDelete],
  ])('in %s, an item is deleted when it leaves both Create and Delete, and a new table replaces', (_, put, remove) => {
    const seeds = (items: object[], table?: string) => ({ Create: put(items, table), Delete: remove(items, table) });
    const [before, after] = [seeds([a1, a2, b1, b2]), seeds([a1, a2, b1])];
    expect(listDroppedDeletes(before, after)).toMatchObject(remove([b2]));
    expect(listDroppedDeletes(before, { ...before, Delete: after.Delete })).toEqual([]);
    expect(listDroppedDeletes(before, { ...before, Create: after.Create })).toEqual([]);
    expect(needsReplacement(before, after)).toBe(false);
    expect(needsReplacement(before, seeds([a1, a2, b1, b2], 'other'))).toBe(true);
  });

  test.each([
    [deletes, true],
    [deletes, false],
    [batchDelete, false],
  ])('a list that fails halfway is undone for exactly the items that it wrote (%#)', (remove, existed) => {
    const undoing = listUndoingDeletes(remove([a1, b2, a2, b1]), puts([a1, b2]), puts([a2, b1]), existed);
    expect(undoing).toEqual(remove([a1, b2]));
  });
});

describe('a Delete that uses the reply of a look-up', () => {
  const named = (...Names: string[]) => ({
    Create: Names.map((Name) => call('x', 'Put', { Name })),
    Delete: [call('x', 'Get', { Names }), call('x', 'Delete', { Ids: '{% Things.Id %}' })],
  });

  test("is not taken for another resource's, and is sent to undo a list that fails halfway", () => {
    const [own, other] = [named('one'), named('two')].map((props) => listCalls(props, 'Delete'));
    expect(subtractDeletes(own, other)).toEqual(own);
    expect(listUndoingDeletes(own, named('one').Create, [call('x', 'Tag', { Tag: 't' })], false)).toEqual(own);
  });

  test('refuses a change of one among the names that are looked up', () => {
    expect(() => needsReplacement(named('one', 'two'), named('one', 'three'))).toThrow(
      'Delete[0] changes what it looks up',
    );
  });
});

describe('the macro', () => {
  const expand = (resources: string, rest = '') =>
    expandLocally(parseTemplate(`${rest}\n${resourcesFrom(resources)}`), {});

  test("gives the manual's job a function under its Condition, and leaves its own result as it is", async () => {
    const job = blockWith('docs/ready-made-types.md', 'StartBuild').replace('  Type:', '  Condition: Builds\n  Type:');
    const rest = 'Parameters: { On: { Type: String, NoEcho: true } }\nConditions: { Builds: !Equals [!Ref On, x] }';
    const once = await expand(`${job}Project: { Type: AWS::CodeBuild::Project }`, rest);
    const { Project: _, ...added } = once.Resources;
    expect(Object.values(added).map(({ Condition }) => Condition)).toEqual(Array(9).fill('Builds'));
    expect(added.Build.DependsOn).toContain('BuildAwsCallPolicy');
    expect(added.BuildAwsCallPolicy.Properties.PolicyDocument.Statement).toEqual([
      {
        Effect: 'Allow',
        Action: ['codebuild:StartBuild', 'codebuild:BatchGetBuilds'],
        Resource: { 'Fn::GetAtt': ['Project', 'Arn'] },
      },
    ]);
    expect(await expandLocally(structuredClone(once), {})).toEqual(once);
  });

  test.each([
    ['Policy: [ssm:PutParameter]', 'Policy: must be a list of IAM statements'],
    ['Policy: [{ Action: ssm:PutParameter }]', 'a statement has no Resource'],
    ['Policy: [], ServiceToken: x', 'remove ServiceToken'],
  ])('refuses %s', async (properties, reason) => {
    await expect(expand(`A: { Type: Custom::AwsCall, Properties: { ${properties} } }`)).rejects.toThrow(reason);
  });
});
