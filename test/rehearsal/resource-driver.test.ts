import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { mock } from 'node:test';
import {
  DeleteParameterCommand,
  GetParameterCommand,
  ParameterNotFound,
  PutParameterCommand,
  SSMClient,
} from '@aws-sdk/client-ssm';
import { mockClient } from 'aws-sdk-client-mock';
import { expect, onTestFinished, test, vi } from 'vitest';
import { packagePath } from '../../lib/platform/index.ts';
import { driveResource } from '../../lib/rehearsal/public.ts';
import { handler } from '../../templates/examples/provider/provider.ts';
import { createFakeService, fail } from '../custom-resource/support/provider.ts';
import { folderWith, run } from '../support/cli.ts';
import { blockWith } from '../support/docs.ts';
import { linkPackage } from '../support/project.ts';

function start(hooks = {}, options = {}) {
  const service = createFakeService();
  return { ...service, thing: driveResource({ type: 'Custom::Thing', ...service.type, ...hooks }, options) };
}

test("the manual's first type is driven against aws-sdk-client-mock", async () => {
  const ssm = mockClient(SSMClient);
  onTestFinished(() => ssm.restore());
  ssm.on(GetParameterCommand).rejects(new ParameterNotFound({ message: '', $metadata: {} }));
  ssm.on(PutParameterCommand).resolves({ Version: 1 });
  ssm.on(DeleteParameterCommand).resolves({});
  const parameter = driveResource(handler[Symbol.for('stackhand.resources')][0]);
  expect(await parameter.create({ Name: '/a', Value: 'first-secret' })).toMatchObject({
    status: 'CREATE_COMPLETE',
    id: '/a',
    data: { Version: 1 },
  });
  expect((await parameter.update({ Name: '/a', Value: 'second-secret' }, { rollBack: true })).status).toBe(
    'UPDATE_ROLLBACK_COMPLETE',
  );
  expect(await parameter.delete()).toMatchObject({ status: 'DELETE_COMPLETE', id: undefined });
  const values = ssm.commandCalls(PutParameterCommand).map(({ args }) => args[0].input.Value);
  expect(values).toEqual(['first-secret', 'second-secret', 'first-secret']);
  expect(ssm.commandCalls(DeleteParameterCommand)).toHaveLength(1);
  expect(parameter.logs).toContainEqual(expect.objectContaining({ requestType: 'Delete' }));
});

test("the manual's example runs as it stands, from the package's entry points", async () => {
  const cwd = folderWith({
    'package.json': '{"type":"module"}',
    'provider.ts': blockWith('docs/custom-resources.md', 'const secureParameter').replace(
      'const secureParameter',
      'export $&',
    ),
    'example.ts': blockWith('docs/custom-resources.md', 'driveResource(secureParameter)'),
  });
  linkPackage(cwd);
  for (const name of ['@aws-sdk', 'aws-sdk-client-mock'])
    symlinkSync(packagePath('node_modules', name), join(cwd, 'node_modules', name));
  expect(await run(process.execPath, ['example.ts'], { cwd })).toMatchObject({ code: 0, stdout: '' });
});

test.each([true, false])('a replacement is cleaned up, or rolled back (ledger: %s)', async (ledger) => {
  const { thing, calls } = start({}, { ledger });
  const { exchanges } = await thing.create({ Name: 'a', Size: 2 });
  expect(exchanges[0].request.ResourceProperties.Size).toBe('2');
  expect(await thing.update({ Name: 'b' }, { rollBack: true })).toMatchObject({
    id: 'a',
    data: { Size: 2 },
    failures: [],
  });
  expect(await thing.update({ Name: 'c' })).toMatchObject({ status: 'UPDATE_COMPLETE', id: 'c' });
  expect(calls).toEqual(['create a', 'create b', 'delete b', 'create c', 'delete a']);
});

test('a failure is rolled back, and one of the rollback or the Delete shows in the status', async () => {
  const { thing } = start({ update: () => fail('frozen'), delete: () => fail('in use') });
  expect(await thing.create({})).toMatchObject({
    status: 'ROLLBACK_COMPLETE',
    id: undefined,
    failures: ['Invalid properties: Name is required'],
  });
  await thing.create({ Name: 'a' });
  expect(await thing.update({ Name: 'a', Size: 'x' })).toMatchObject({ status: 'UPDATE_ROLLBACK_COMPLETE' });
  expect(await thing.update({ Name: 'a', Size: 2 })).toMatchObject({
    status: 'UPDATE_ROLLBACK_FAILED',
    failures: ['frozen', 'frozen'],
  });
  expect(await thing.delete()).toMatchObject({ status: 'DELETE_FAILED', id: 'a' });
});

test('waits take no time, and end at ServiceTimeout', async () => {
  const { thing, live } = start({ ready: ({ state = 0 }) => ({ done: state === 20, state: state + 1 }) });
  expect(await thing.create({ Name: 'a', ServiceTimeout: 60 })).toMatchObject({
    status: 'ROLLBACK_COMPLETE',
    failures: ['The wait did not end within ServiceTimeout (60 s)'],
  });
  expect(live.size).toBe(0);
  expect((await thing.create({ Name: 'a' })).status).toBe('CREATE_COMPLETE');
});

test('a rollback restores what was adopted, and a Delete leaves it', async () => {
  const { thing, live } = start({ adopt: true });
  live.set('a', { Size: 9 });
  await thing.create({ Name: 'a' }, { rollBack: true });
  expect(live.get('a')).toEqual({ Size: 9 });
  await thing.create({ Name: 'a' });
  await thing.delete();
  expect(live.get('a')).toEqual({ Size: 1 });
});

test('it starts from a resource of an earlier provider', async () => {
  const existing = { id: 'test_Resource_X7K2M9QA', props: { Name: 'a' } };
  const { thing, calls } = start({ migrateId: ({ props }) => props.Name }, { existing });
  expect(await thing.update({ Name: 'a', Size: 2 })).toMatchObject({ status: 'UPDATE_COMPLETE', id: existing.id });
  expect(calls).toEqual(['update a']);
});

test('misuse is an error that says what to do', async () => {
  expect(() => driveResource(handler)).toThrow('takes a type');
  expect(() => start({}, { leger: false })).toThrow('did you mean ledger?');
  expect(() => start({ udpate() {} })).toThrow('did you mean update?');
  expect(() => start({}, { existing: { id: 'a' } })).toThrow('{ id, props }');
  const { thing } = start();
  await expect(thing.create({ Name: 'a' }, { rollback: true })).rejects.toThrow('did you mean rollBack?');
  await expect(thing.delete()).rejects.toThrow('call create first');
  await thing.create({ Name: 'a' });
  await expect(thing.create({ Name: 'a' })).rejects.toThrow('exists already');
  await expect(thing.update({ Name: 'a' })).rejects.toThrow('No updates');
  await expect(thing.update({ Name: 'b' }, { rollback: true })).rejects.toThrow('did you mean rollBack?');
});

test.each([
  ['vitest', () => vi.useFakeTimers(), () => vi.useRealTimers()],
  ['node:test', () => mock.timers.enable(), () => mock.timers.reset()],
])('a test may freeze time with the fake timers of %s', async (_, freeze, restore) => {
  const { thing } = start({ ready: ({ state = 0 }) => ({ done: state === 2, state: state + 1 }) });
  freeze();
  onTestFinished(restore);
  const deployments = [
    await thing.create({ Name: 'a' }),
    await thing.update({ Name: 'b' }, { rollBack: true }),
    await thing.delete(),
  ];
  expect(deployments.map(({ status }) => status)).toEqual([
    'CREATE_COMPLETE',
    'UPDATE_ROLLBACK_COMPLETE',
    'DELETE_COMPLETE',
  ]);
});
