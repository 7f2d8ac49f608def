import { randomUUID } from 'node:crypto';
import { CloudFormationClient, DescribeStacksCommand } from '@aws-sdk/client-cloudformation';
import { mockClient } from 'aws-sdk-client-mock';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { createProvider, fromCdkHandlers } from '../../lib/index.ts';
import { createFakeService, startProvider } from './support/provider.ts';
import { contextFor } from './support/requests.ts';

const LOG_STREAM = '2026/01/31/[$LATEST]0f8fad5bd9cb469fa16570867728950e';
const UUID = '7c9e6679-7425-40de-944b-e07fc1f90ae7';
const [A1, A2, B1] = [
  { Name: 'a', Size: '1' },
  { Name: 'a', Size: '2' },
  { Name: 'b', Size: '1' },
];
const refusal = { Status: 'FAILED', Reason: expect.stringContaining('migrateId: ({ props }) => props.Name') };
const migrateId = ({ props }) => props.Name;

/** The service has the resource `a`, which an earlier provider created. */
function createMigratedService() {
  const service = createFakeService();
  service.live.set('a', { Size: 1 });
  const { schema, create } = service.type;
  const literalPort = { schema, create, delete: ({ props }) => service.live.delete(props.Name) };
  return { ...service, literalPort };
}

describe.each([
  ['with the ledger', true],
  ['without the ledger', false],
])('%s', (_title, ledger) => {
  describe.each([LOG_STREAM, '2026/01/31/things[7]0f8fad5bd9cb469fa16570867728950e', 'app_Thing_X7K2M9QA', UUID])(
    'the id %s',
    (id) => {
      test('is refused without the hook, and the rollback succeeds with its attributes', async () => {
        const { type, live } = createMigratedService();
        const provider = await startProvider(type, { ledger });
        for (const to of [A2, B1]) {
          expect(await provider.update(id, A1, to)).toMatchObject({ ...refusal, PhysicalResourceId: id });
          const rollback = await provider.update(id, to, A1);
          expect(rollback.Data).toEqual({ Size: 1 });
          expect(rollback).toMatchObject({ Status: 'SUCCESS', PhysicalResourceId: id });
        }
        expect(await provider.delete(id, A1)).toMatchObject(refusal);
        expect([...live]).toEqual([['a', { Size: 1 }]]);
      });

      test('is kept by CloudFormation and mapped for the hooks, through updates, rollbacks and a replacement', async () => {
        const { type, live, calls } = createMigratedService();
        const provider = await startProvider({ ...type, migrateId }, { ledger });
        const kept = { Status: 'SUCCESS', PhysicalResourceId: id };
        expect(await provider.update(id, A1, A2)).toMatchObject({ ...kept, Data: { Size: 2 } });
        expect(await provider.update(id, A2, A1)).toMatchObject({ ...kept, Data: { Size: 1 } });
        const invalid = { Name: 'c', Size: 'big' };
        expect(await provider.update(id, A1, invalid)).toMatchObject({ Status: 'FAILED', PhysicalResourceId: id });
        expect(await provider.update(id, invalid, A1)).toMatchObject(kept);
        expect(await provider.update(id, A1, B1)).toMatchObject({ Status: 'SUCCESS', PhysicalResourceId: 'b' });
        expect(await provider.restart().delete(id, A1)).toMatchObject(kept);
        expect([...live.keys()]).toEqual(['b']);
        expect(calls.filter((call) => call !== 'update a')).toEqual(['create b', 'delete a']);
      });
    },
  );

  test('a literal port is refused before it calls a hook', async () => {
    const { literalPort, live, calls } = createMigratedService();
    const provider = await startProvider(literalPort, { ledger });
    expect(await provider.update(LOG_STREAM, A1, A2)).toMatchObject(refusal);
    expect(await provider.update(LOG_STREAM, A2, A1)).toMatchObject({
      Status: 'SUCCESS',
      PhysicalResourceId: LOG_STREAM,
    });
    expect(await provider.delete(LOG_STREAM, A1)).toMatchObject(refusal);
    expect([calls, live.size]).toEqual([[], 1]);
  });

  test('the rollback of a refusal calls an update that goes by properties, and none that goes by id', async () => {
    const { type, calls } = createMigratedService();
    const provider = await startProvider({ ...type, find: undefined }, { ledger });
    await provider.update(LOG_STREAM, A1, A2);
    expect(await provider.update(LOG_STREAM, A2, A1)).toMatchObject({ Status: 'SUCCESS' });
    expect(calls).toEqual([]);
    const update = ({ props }) => ({ data: { Size: props.Size } });
    provider.handler = createProvider([{ type: 'Custom::Thing', ...type, find: undefined, update }]);
    await provider.update(LOG_STREAM, A1, A2);
    expect((await provider.update(LOG_STREAM, A2, A1)).Data).toEqual({ Size: 1 });
  });

  test('a Delete that was refused succeeds once the code has the hook', async () => {
    const { type, live } = createMigratedService();
    const provider = await startProvider(type, { ledger });
    expect(await provider.delete(LOG_STREAM, A1)).toMatchObject(refusal);
    provider.handler = createProvider([{ type: 'Custom::Thing', ...type, migrateId }]);
    expect([(await provider.delete(LOG_STREAM, A1)).Status, live.size]).toEqual(['SUCCESS', 0]);
  });

  test("a type takes one resource over from the CDK's handlers: update, rollback, delete", async () => {
    const { type, calls } = createMigratedService();
    const onEvent = vi.fn();
    const provider = await startProvider({}, { ledger, createHandler: () => fromCdkHandlers({ onEvent }) });
    const { PhysicalResourceId: id } = await provider.create(A1);
    provider.handler = fromCdkHandlers({ onEvent }, [{ type: 'Custom::Thing', ...type, migrateId }]);
    const kept = { Status: 'SUCCESS', PhysicalResourceId: id };
    expect(await provider.update(id, A1, A2)).toMatchObject({ ...kept, Data: { Size: 2 } });
    expect(await provider.update(id, A2, A1)).toMatchObject({ ...kept, Data: { Size: 1 } });
    expect(await provider.delete(id, A1)).toMatchObject(kept);
    expect([calls, onEvent.mock.calls.length]).toEqual([['update a', 'update a', 'delete a'], 1]);
  });

  test('a hook that returns nothing is refused, unless the id looks like no framework’s', async () => {
    const { type, calls } = createMigratedService();
    const hook = vi.fn();
    const provider = await startProvider({ ...type, find: undefined, migrateId: hook }, { ledger });
    expect((await provider.delete(LOG_STREAM, A1)).Reason).toContain('must return the real id');
    expect(await provider.delete('a', A1)).toMatchObject({ Status: 'SUCCESS' });
    expect(hook.mock.calls.map(([{ issuer }]) => issuer)).toEqual(['cfn-response', undefined]);
    expect(calls).toEqual(['delete a']);
  });

  test("a Delete has nothing to do for the CDK's marker", async () => {
    const { type, calls } = createMigratedService();
    const provider = await startProvider(type, { ledger });
    expect((await provider.delete('AWSCDK::CustomResourceProviderFramework::CREATE_FAILED', A1)).Status).toBe(
      'SUCCESS',
    );
    expect(calls).toEqual([]);
  });

  test('a find that sees nothing, as one that goes by a tag does, confirms no id', async () => {
    const { type, calls } = createMigratedService();
    const provider = await startProvider({ ...type, find: () => undefined }, { ledger });
    expect(await provider.delete(LOG_STREAM, A1)).toMatchObject(refusal);
    expect(calls).toEqual([]);
    // The type may have issued the UUID, for a resource that someone has deleted since.
    expect(await provider.delete(UUID, A1)).toMatchObject({ ...refusal, Status: 'SUCCESS' });
    expect(provider.logs.join()).toContain('may be left behind');
  });

  test.each([{ find: () => ({ id: UUID }) }, { find: undefined, migrateId: ({ id }) => id }])(
    "a UUID of the type's own works if find or migrateId confirms it: %#",
    async (hooks) => {
      const { type, calls } = createFakeService();
      const provider = await startProvider({ ...type, ...hooks }, { ledger });
      const responses = [await provider.update(UUID, A1, A2), await provider.delete(UUID, A2)];
      expect(responses.map(({ Status, Reason }) => Reason ?? Status)).toEqual(['SUCCESS', 'SUCCESS']);
      expect(calls).toEqual([`update ${UUID}`, `delete ${UUID}`]);
    },
  );

  test('a UUID that nothing confirms is refused with the ledger, and goes ahead with a warning without it', async () => {
    const { type, calls } = createMigratedService();
    const provider = await startProvider({ ...type, find: undefined }, { ledger });
    const expected = { ...refusal, Status: ledger ? 'FAILED' : 'SUCCESS' };
    expect(await provider.update(UUID, A1, A2)).toMatchObject(expected);
    expect(await provider.update(UUID, A2, A1)).toMatchObject({ Status: 'SUCCESS', PhysicalResourceId: UUID });
    expect(await provider.delete(UUID, A1)).toMatchObject(expected);
    expect(calls).toHaveLength(ledger ? 0 : 3);
  });

  test.each([
    ['app-ProviderframeworkonEvent83C1D0A7-Zk3pQ9xWm2Lb', 'FAILED'],
    ['production-orders-databas-DatabaseUserProviderframe-Zk3pQ9xWm2Lb', 'FAILED'],
    ['production-orders-CustomDatabaseCustomResourceProvi-Zk3pQ9xWm2Lb', 'FAILED'],
    ['app-CustomResourceProvider-Zk3pQ9xWm2Lb', 'SUCCESS'],
    ['app-Mainframe-Zk3pQ9xWm2Lb', 'SUCCESS'],
  ])("a UUID is refused only if the CDK generated the function's name: %s", async (functionName, Status) => {
    const provider = await startProvider({ ...createMigratedService().type, find: () => undefined }, { ledger });
    const request = provider.request('Delete', A1, { PhysicalResourceId: UUID });
    await provider.invoke(request, { ...contextFor(), functionName });
    expect(provider.responseTo(request)).toMatchObject({ ...refusal, Status });
  });

  test.each(['replacesCdkProvider', 'fromCdkHandlers'])('a UUID is refused under %s, in any function', async (sign) => {
    const { type, calls } = createMigratedService();
    const ported = { type: 'Custom::Thing', ...type, find: () => undefined };
    const provider = await startProvider(ported, { ledger });
    if (sign === 'fromCdkHandlers') provider.handler = fromCdkHandlers({ onEvent() {} }, [ported]);
    else vi.stubEnv('STACKHAND_REPLACES_CDK_PROVIDER', 'true');
    expect(await provider.update(UUID, A1, B1)).toMatchObject(refusal);
    expect(await provider.update(UUID, B1, A1)).toMatchObject({ Status: 'SUCCESS', PhysicalResourceId: UUID });
    expect(await provider.delete(UUID, A1)).toMatchObject(refusal);
    expect(calls).toEqual([]);
  });

  test('a type that deletes nothing needs no hook', async () => {
    const provider = await startProvider({ create: () => ({ id: 'new' }) }, { ledger });
    expect(await provider.update(LOG_STREAM, A1, A2)).toMatchObject({ Status: 'SUCCESS', PhysicalResourceId: 'new' });
    expect(await provider.delete(LOG_STREAM, A1)).toMatchObject({ Status: 'SUCCESS' });
  });
});

describe('the ledger', () => {
  const ledger = true;

  test('lets a create that overwrites keep the old id, so that no clean-up follows', async () => {
    const { literalPort, live } = createMigratedService();
    const provider = await startProvider({ ...literalPort, migrateId }, { ledger });
    for (const [from, to] of [
      [A1, A2],
      [A2, A1],
    ]) {
      expect(await provider.update(LOG_STREAM, from, to)).toMatchObject({
        Status: 'SUCCESS',
        PhysicalResourceId: LOG_STREAM,
      });
      expect(live.get('a')).toEqual({ Size: Number(to.Size) });
    }
    await provider.delete(LOG_STREAM, A1);
    expect(live.size).toBe(0);
  });

  test.each(['Thing', 'my-setting', '1767139200000'])(
    'keeps the made-up id %s when create overwrites the resource, and gives delete the real one',
    async (id) => {
      const { type, live } = createMigratedService();
      const provider = await startProvider({ ...type, find: undefined, update: undefined }, { ledger });
      const kept = { Status: 'SUCCESS', PhysicalResourceId: id };
      expect(await provider.update(id, A1, A2)).toMatchObject({ ...kept, Data: { Size: 2 } });
      expect(await provider.restart().update(id, A2, A1)).toMatchObject({ ...kept, Data: { Size: 1 } });
      expect((await provider.delete(id, { Name: 'c' }, { LogicalResourceId: 'Other' })).Reason).toBeUndefined();
      expect(await provider.update(id, A1, B1)).toMatchObject({ Status: 'SUCCESS', PhysicalResourceId: 'b' });
      await provider.delete(id, A1);
      expect([...live.keys()]).toEqual(['b']);
    },
  );

  test('refuses a made-up id for which find gives another, until the code has the hook', async () => {
    const { type, live, calls } = createMigratedService();
    const provider = await startProvider(type, { ledger });
    expect(await provider.update('Thing', A1, A2)).toMatchObject(refusal);
    expect(await provider.update('Thing', A2, A1)).toMatchObject({ Status: 'SUCCESS', Data: { Size: 1 } });
    expect(await provider.delete('Thing', A1)).toMatchObject(refusal);
    expect(calls.filter((call) => call !== 'update a')).toEqual([]);
    provider.handler = createProvider([{ type: 'Custom::Thing', ...type, migrateId }]);
    expect([(await provider.delete('Thing', A1)).Status, live.size]).toEqual(['SUCCESS', 0]);
  });

  test('only warns of an id that find cannot see, and deletes it once find gives its replacement', async () => {
    let found: { id: string } | undefined;
    const remove = vi.fn();
    const create = () => (found = { id: 'key-2' });
    const provider = await startProvider({ create, find: () => found, delete: remove }, { ledger });
    await provider.update('key-1', A1, A2);
    expect(provider.logs.join()).toContain('did not issue the id key-1');
    await provider.delete('key-1', A1);
    expect(remove.mock.calls.map(([{ id }]) => id)).toEqual(['key-1']);
  });

  test('refuses a Delete that it would skip for another logical id with the same constant id', async () => {
    const { literalPort, live } = createMigratedService();
    const type = { type: 'Custom::Thing', ...literalPort, update() {} };
    const provider = await startProvider(type, { ledger });
    await provider.update('constant', B1, { ...B1, Size: '2' }, { LogicalResourceId: 'Other' });
    expect(await provider.delete('constant', A1)).toMatchObject(refusal);
    provider.handler = createProvider([{ ...type, migrateId }]);
    expect([(await provider.delete('constant', A1)).Status, live.size]).toEqual(['SUCCESS', 0]);
  });

  test('replaces a resource whose own id came from another property', async () => {
    const create = ({ props }) => ({ id: props.Alias ?? props.Name });
    const provider = await startProvider({ create, delete() {} }, { ledger });
    expect((await provider.update('x', { Name: 'a', Alias: 'x' }, { Name: 'a' })).PhysicalResourceId).toBe('a');
  });

  test('replaces a resource whose own id had a part that the Update removes', async () => {
    const create = ({ props }) => ({ id: props.Version ? `${props.Name}:${props.Version}` : props.Name });
    const provider = await startProvider({ create, delete() {} }, { ledger });
    expect((await provider.update('a:7', { Name: 'a', Version: '7' }, { Name: 'a' })).PhysicalResourceId).toBe('a');
  });

  test('keeps a made-up id that only happens to contain a value which the Update removes', async () => {
    const provider = await startProvider({ create: ({ props }) => ({ id: props.Name }), delete() {} }, { ledger });
    const id = 'arn:aws:ssm:us-east-1:123456789012:parameter/shop';
    expect((await provider.update(id, { Name: 'shop', Size: '1' }, { Name: 'shop' })).PhysicalResourceId).toBe(id);
  });

  test('deletes the replaced resource by its own id, if create first names the new one by an unchanged property', async () => {
    const deleted: string[] = [];
    async function create({ props, created }) {
      await created(props.Name);
      return { id: 'key-2' };
    }
    const provider = await startProvider({ create, delete: ({ id }) => void deleted.push(id) }, { ledger });
    expect((await provider.update('key-1', A1, A2)).PhysicalResourceId).toBe('key-2');
    await provider.delete('key-1', A1);
    await provider.delete('a', A1, { LogicalResourceId: 'Other' });
    expect(deleted).toEqual(['key-1', 'a']);
  });

  test('holds the mapped id: a shared log stream spares nothing, and a renamed logical id loses nothing', async () => {
    const { type, live } = createMigratedService();
    live.set('b', { Size: 1 });
    const provider = await startProvider({ ...type, find: undefined, migrateId }, { ledger });
    await provider.update(LOG_STREAM, A1, A2);
    await provider.update(LOG_STREAM, B1, { ...B1, Size: '2' }, { LogicalResourceId: 'Other' });
    await provider.create(A2, { LogicalResourceId: 'Renamed' });
    expect((await provider.delete(LOG_STREAM, A2)).Reason).toContain('Renamed now holds it');
    await provider.delete(LOG_STREAM, { ...B1, Size: '2' }, { LogicalResourceId: 'Other' });
    expect([...live.keys()]).toEqual(['a']);
  });

  test('gives a drift check the mapped id', async () => {
    const provider = await startProvider({ ...createMigratedService().type, migrateId }, { ledger });
    await provider.update(LOG_STREAM, A1, A2);
    const { StackId: stackId } = provider.request('Read');
    const read = {
      stackhand: 1,
      action: 'read',
      stackId,
      logicalId: 'Thing',
      type: 'Custom::Thing',
      physicalId: LOG_STREAM,
    };
    expect(await provider.invoke(read)).toMatchObject({ status: 'IN_SYNC' });
  });

  test.each(['Update', 'Delete'])(
    "maps the id of a %s by CloudFormation's properties, if the old provider has changed them since a rescue",
    async (requestType) => {
      const { type, calls } = createFakeService();
      const provider = await startProvider({ ...type, find: undefined, migrateId }, { ledger });
      const requestPayload = provider.request('Update', B1, { PhysicalResourceId: UUID, OldResourceProperties: A1 });
      await provider.rescue({ requestPayload, requestContext: { functionArn: requestPayload.ServiceToken } });
      expect(provider.responseTo(requestPayload).Status).toBe('FAILED');
      // The old provider has since rolled that Update back, and applied it at the second attempt.
      if (requestType === 'Update') await provider.update(UUID, B1, { ...B1, Size: '2' });
      else await provider.delete(UUID, B1);
      expect(calls).toEqual([`${requestType.toLowerCase()} b`]);
    },
  );

  test.each([
    ['UPDATE_IN_PROGRESS', ['create a']],
    ['UPDATE_ROLLBACK_IN_PROGRESS', []],
  ])(
    'takes a return to the properties before a rescue for what the stack says it is: %s',
    async (StackStatus, expected) => {
      const { literalPort, calls } = createMigratedService();
      const provider = await startProvider({ ...literalPort, migrateId }, { ledger });
      const cloudFormation = mockClient(CloudFormationClient);
      onTestFinished(() => cloudFormation.restore());
      cloudFormation.on(DescribeStacksCommand).resolves({ Stacks: [{ StackStatus }] });
      vi.stubEnv('AWS_LAMBDA_FUNCTION_NAME', 'things');
      const requestPayload = provider.request('Update', A2, { PhysicalResourceId: UUID, OldResourceProperties: A1 });
      await provider.rescue({ requestPayload, requestContext: { functionArn: requestPayload.ServiceToken } });
      expect(await provider.update(UUID, A2, A1)).toMatchObject({ Status: 'SUCCESS', PhysicalResourceId: UUID });
      expect(calls).toEqual(expected);
    },
  );

  test("lets a type keep ids of its own that look like another framework's", async () => {
    const deleted = [];
    const create = ({ props }) => ({ id: props.Size === '1' ? LOG_STREAM : randomUUID() });
    const provider = await startProvider({ create, delete: ({ id }) => deleted.push(id) }, { ledger });
    const { PhysicalResourceId: uuid } = await provider.create(A2);
    await provider.delete(uuid, A2);
    const other = { LogicalResourceId: 'Other' };
    await provider.create(A1, other);
    await provider.delete(LOG_STREAM, A1, other);
    await provider.delete(LOG_STREAM, A1, other);
    expect(deleted).toEqual([uuid, LOG_STREAM]);
  });

  test('refuses an id that the old provider issued after the swap was undone', async () => {
    const provider = await startProvider(createFakeService().type, { ledger });
    await provider.create(A1);
    expect(await provider.delete(LOG_STREAM, A1)).toMatchObject(refusal);
  });

  test('remembers that fromCdkHandlers issued a UUID', async () => {
    const provider = await startProvider({}, { ledger, createHandler: () => fromCdkHandlers({ onEvent() {} }) });
    const { PhysicalResourceId: id } = await provider.create(A1);
    provider.handler = createProvider([{ type: 'Custom::Thing', ...createMigratedService().literalPort }]);
    expect(await provider.update(id, A1, A2)).toMatchObject(refusal);
  });
});
