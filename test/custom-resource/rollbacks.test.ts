import { CloudFormationClient, DescribeStacksCommand } from '@aws-sdk/client-cloudformation';
import { GetSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { mockClient } from 'aws-sdk-client-mock';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { createFakeService, fail, never, startProvider } from './support/provider.ts';
import { STACK_ID } from './support/requests.ts';

const [A, B] = [{ Name: 'a' }, { Name: 'b' }];
/** What an earlier release of the type took. */
const LEGACY = { Title: 'a' };
const passed = { Status: 'SUCCESS', PhysicalResourceId: 'a' };
const failed = { Status: 'FAILED', PhysicalResourceId: 'a' };

/** The resource `a` exists. Every request reaches a cold start. */
async function setUp({ ledger = false, describable = true }, changes = (_service) => ({})) {
  const service = createFakeService();
  service.live.set('a', { Size: 1 });
  const aws = await startProvider({ ...service.type, ...changes(service) }, { ledger });
  const cloudFormation = mockClient(CloudFormationClient);
  onTestFinished(() => cloudFormation.restore());
  vi.stubEnv('AWS_LAMBDA_FUNCTION_NAME', 'things');
  const during =
    (StackStatus: string) =>
    (from: object, to: object, id = 'a') => {
      cloudFormation
        .on(DescribeStacksCommand, { StackName: STACK_ID })
        .callsFake(async () => (describable ? { Stacks: [{ StackStatus }] } : fail('Access denied')));
      return aws.restart().update(id, from, to);
    };
  const [update, rollBack] = [during('UPDATE_IN_PROGRESS'), during('UPDATE_ROLLBACK_IN_PROGRESS')];
  return { ...service, aws, cloudFormation, update, rollBack };
}

const strictUpdate = ({ type }) => ({ update: (input) => input.oldProps.Name.trim() && type.update(input) });

describe.each([
  ['with the ledger', { ledger: true, describable: false }],
  ['without the ledger, by describing the stack', {}],
])('%s', (_, wiring) => {
  test('a rollback to an older schema passes, and creates nothing', async () => {
    const { update, rollBack, calls } = await setUp(wiring);
    expect(await update(LEGACY, A)).toMatchObject(passed);
    expect(await rollBack(A, LEGACY)).toMatchObject(passed);
    expect(calls).toEqual(['update a', 'update a']);
  });

  test('the same change, made by the user, is refused', async () => {
    const { update, calls } = await setUp(wiring);
    expect(await update(A, LEGACY)).toMatchObject({ ...failed, Reason: expect.stringContaining('Name is required') });
    expect(calls).toEqual([]);
  });

  test('invalid properties roll back to an older schema that the service refuses', async () => {
    const { update, rollBack } = await setUp(wiring, () => ({ update: () => fail('Name is missing') }));
    expect(await update(LEGACY, { Nmae: 'a' })).toMatchObject(failed);
    expect(await rollBack({ Nmae: 'a' }, LEGACY)).toMatchObject(passed);
  });

  test.each([
    ['ready', { ready: ({ props }) => ({ done: Boolean(props.Name.trim()) }) }],
    ['find', { update: undefined, find: ({ props }) => ({ id: props.Name.trim() }) }],
    ['replaceOn', { replaceOn: ({ props }) => props.Name.trim() !== 'a' }],
    ['prepare', { prepare: ({ props }) => ({ Name: props.Name.trim() }) }],
  ])('a rollback to an older schema passes when %s trips over it', async (_, changes) => {
    const { update, rollBack } = await setUp(wiring, () => changes);
    expect(await update(LEGACY, A)).toMatchObject(passed);
    expect(await rollBack(A, LEGACY)).toMatchObject(passed);
  });

  test.each([
    ['keeping its name', { update: undefined, read: undefined }, { ...A, Size: '2' }],
    ['lack of find, or by the service', { find: undefined, create: () => fail('quota') }, B],
  ])('a replacement that was refused for %s rolls back', async (_, changes, next) => {
    const { update, rollBack, live } = await setUp(wiring, () => changes);
    expect(await update(A, next)).toMatchObject(failed);
    expect(await rollBack(next, A)).toMatchObject(passed);
    expect([...live]).toEqual([['a', { Size: 1 }]]);
  });

  test('an Update from an older schema fails if update cannot handle that', async () => {
    const { update } = await setUp(wiring, strictUpdate);
    expect(await update(LEGACY, A)).toMatchObject(failed);
  });

  describe('a secret that cannot be resolved', () => {
    const [OLD, NEW] = [
      { ...A, Key: '{{resolve:secretsmanager:old}}' },
      { ...A, Key: 'literal' },
    ];
    async function withoutTheSecret() {
      const secrets = mockClient(SecretsManagerClient);
      secrets.on(GetSecretValueCommand).rejects(new Error('Rate exceeded'));
      onTestFinished(() => secrets.restore());
      const keys = [];
      const schema = { properties: { Name: {}, Key: { writeOnly: true } }, additionalProperties: false };
      return { keys, ...(await setUp(wiring, () => ({ schema, update: ({ props }) => void keys.push(props.Key) }))) };
    }

    test('is never stored as its reference', async () => {
      const { update, rollBack, keys } = await withoutTheSecret();
      expect(await update(OLD, NEW)).toMatchObject(passed);
      expect(await rollBack(NEW, OLD)).toMatchObject({ ...failed, Reason: expect.stringContaining('Rate exceeded') });
      expect(keys).toEqual(['literal']);
    });

    test('does not wedge a rollback that has nothing to undo', async () => {
      const { update, rollBack, keys } = await withoutTheSecret();
      const next = { ...OLD, Name: 'b' };
      expect(await update(OLD, next)).toMatchObject(failed);
      expect(await rollBack(next, OLD)).toMatchObject(passed);
      expect(keys).toEqual([]);
    });
  });
});

test('a finished replacement rolls back to an original of an older schema', async () => {
  const { update, rollBack, calls } = await setUp({ ledger: true });
  expect(await update(LEGACY, B)).toMatchObject({ PhysicalResourceId: 'b' });
  expect(await rollBack(B, LEGACY, 'b')).toMatchObject(passed);
  expect(calls).toEqual(['create b', 'update a']);
});

describe('without the ledger or permission to describe the stack', () => {
  test.each([
    ['update trips over them', strictUpdate],
    ['the type has no find', () => ({ find: undefined })],
  ])('invalid properties roll back, with all attributes, when %s', async (_, changes) => {
    const { update, rollBack } = await setUp({ describable: false }, changes);
    expect(await update(A, { Nmae: 'a' })).toMatchObject(failed);
    expect(await rollBack({ Nmae: 'a' }, A)).toMatchObject({ ...passed, Data: { Size: 1 } });
  });

  test('the log of a rollback that is refused names the cure', async () => {
    const { rollBack, aws } = await setUp({ describable: false });
    expect(await rollBack(A, LEGACY)).toMatchObject(failed);
    expect(aws.logs.join()).toContain('allow cloudformation:DescribeStacks');
  });
});

test('an Update that is not refused describes nothing', async () => {
  const { update, cloudFormation } = await setUp({});
  expect(await update(A, { ...A, Size: '2' })).toMatchObject(passed);
  expect(await update(A, B)).toMatchObject({ Status: 'SUCCESS' });
  expect(cloudFormation.calls()).toEqual([]);
});

describe('the stack is deleted just after the rollback of a cancelled replacement', () => {
  /** CloudFormation never learns of `b`, and the queued clean-up has not been delivered when the Delete of `a` comes. */
  async function deleteAtOnce(deleteB?: () => unknown) {
    const { type, live } = createFakeService();
    const responsesBefore: number[] = [];
    const remove = (input) => {
      if (input.id !== 'b') return type.delete(input);
      responsesBefore.push(aws.responsesTo(request).length);
      return deleteB && responsesBefore.length === 1 ? deleteB() : type.delete(input);
    };
    const aws = await startProvider({ ...type, delete: remove }, { ledger: true, queue: true, timeoutMs: 3000 });
    await aws.create(A);
    await aws.invoke(aws.request('Update', B, { PhysicalResourceId: 'a', OldResourceProperties: A }));
    await aws.invoke(aws.request('Update', A, { PhysicalResourceId: 'a', OldResourceProperties: B }));
    expect([...live.keys()]).toEqual(['a', 'b']);
    const request = aws.request('Delete', A, { PhysicalResourceId: 'a' });
    await aws.invoke(request);
    expect([aws.responseTo(request), live.size]).toMatchObject([passed, 0]);
    return { responsesBefore, aws };
  }

  test("the replacement is deleted before the response, after which the provider's own role may go", async () => {
    expect((await deleteAtOnce()).responsesBefore).toEqual([0]);
  });

  test.each([
    ['fails', () => fail('in use')],
    ['hangs', never],
  ])('if that %s, the Delete succeeds, and the replacement is tried again after the response', async (_, deleteB) => {
    expect((await deleteAtOnce(deleteB)).responsesBefore).toEqual([0, 1]);
  });

  test('a delete hook that ends after the invocation does not block the next request', async () => {
    const hook = Promise.withResolvers<void>();
    const { aws } = await deleteAtOnce(() => hook.promise);
    hook.resolve();
    await new Promise((resolve) => setTimeout(resolve, 50));
    const request = aws.request('Create', A);
    await aws.invoke(request);
    expect(aws.responseTo(request)).toMatchObject(passed);
  });
});
