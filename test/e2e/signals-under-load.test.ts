import { S3Client } from '@aws-sdk/client-s3';
import { GetSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { afterAll, expect, test } from 'vitest';
import { createLog } from '../../lib/aws/log.ts';
import { s3StateStore } from '../../lib/aws/s3-state-store.ts';
import { rehearse } from '../../lib/rehearsal/index.ts';
import { answerRequest } from '../../lib/signal/endpoint.ts';
import { createKeyring } from '../../lib/signal/keyring.ts';
import {
  conditionResource,
  handleResource,
  put,
  senderIds,
  signalAll,
  urlOf,
  waitTemplate,
} from '../support/signals.ts';

const rehearsal = await rehearse({ install: { parts: ['signals'] }, concurrency: 10 });
afterAll(() => rehearsal.close());

test('1,000 senders, 100 at a time, are each counted once in spite of repeats, S3 faults and kills', async () => {
  const stack = await rehearsal.deploy({ template: waitTemplate({ Count: 1000, Timeout: 'PT30M' }), wait: false });
  const url = await urlOf(stack);
  await stack.reached('Ready', 'CREATE_IN_PROGRESS');
  await rehearsal.advance(5);
  const writes = { action: 's3:PutObject', function: 'stackhand-signal' };
  const faults = [
    rehearsal.inject({ kind: 'error', ...writes, status: 409, code: 'ConditionalRequestConflict', rate: 0.05 }),
    rehearsal.inject({ kind: 'error', ...writes, applied: true, rate: 0.03 }),
    rehearsal.inject({ kind: 'error', action: 's3:*', resource: '*/signals/*', rate: 0.03 }),
    rehearsal.inject({ kind: 'kill', function: writes.function, before: writes.action, rate: 0.01, times: 3 }),
    rehearsal.inject({ kind: 'kill', function: writes.function, after: writes.action, rate: 0.01, times: 3 }),
    rehearsal.inject({ kind: 'kill', function: 'stackhand-waits', after: 's3:ListBucket', times: 1 }),
  ];
  const [last, ...others] = senderIds(1000);

  await signalAll(
    url,
    others.flatMap((id, index) => (index % 5 === 0 ? [id, id] : id)),
    100,
  );
  // Long enough for the poll that was killed to come back. A sender counted twice would let the wait pass now.
  await rehearsal.advance(60);
  expect(stack.resource('Ready').status).toBe('CREATE_IN_PROGRESS');
  await signalAll(url, [last], 1);
  await stack.finished();
  for (const fault of faults) fault.remove();

  expect([stack.status, stack.resource('Ready').attributes]).toEqual([
    'CREATE_COMPLETE',
    { Count: '1000', Data: '{}' },
  ]);
  const { succeeded } = await (await fetch(url)).json();
  expect(succeeded.toSorted()).toEqual(senderIds(1000).toSorted());
  expect(faults.map(({ strikes }) => strikes)).not.toContain(0);
});

// Above, the quota lets ten executions overlap. A hundred would be a hundred processes, so here they share this one.
test('100 executions that write at the same moment lose no signal', async () => {
  const stack = await rehearsal.deploy({ template: waitTemplate({ Count: 300, Timeout: 'PT30M' }), wait: false });
  const url = await urlOf(stack);
  const rawPath = url.slice(url.indexOf('/handle-'));
  const key = new GetSecretValueCommand({ SecretId: 'stackhand/signal-key' });
  const { SecretString } = await new SecretsManagerClient(rehearsal.clientConfig).send(key);
  const requestHandler = { httpAgent: { maxSockets: 100 } };
  const s3 = new S3Client({ ...rehearsal.clientConfig, forcePathStyle: true, requestHandler });
  const services = {
    store: s3StateStore(await rehearsal.exported('stackhand-state-bucket'), s3),
    keyring: async () => createKeyring(SecretString),
    now: rehearsal.now,
    log: createLog({ write() {} }),
  };
  const firstCall = rehearsal.calls.length;

  const pending = senderIds(300).values();
  async function sender() {
    for (const UniqueId of pending) {
      const body = JSON.stringify({ Status: 'SUCCESS', UniqueId });
      const answer = await answerRequest(services, { rawPath, requestContext: { http: { method: 'PUT' } }, body });
      expect(answer).toMatchObject({ statusCode: 200 });
    }
  }
  await Promise.all(Array.from({ length: 100 }, sender));

  expect((await stack.finished()).resource('Ready').attributes.Count).toBe('300');
  const lostRaces = rehearsal.calls.slice(firstCall).filter(({ status }) => status === 412);
  expect(lostRaces).not.toHaveLength(0);
});

test('20 waits at once starve neither signals nor other stacks under a concurrency of 10', async () => {
  const numbers = Array.from({ length: 20 }, (_, index) => index);
  const pairs = numbers.flatMap((n) => [
    [`Handle${n}`, handleResource()],
    [`Ready${n}`, conditionResource({}, `Handle${n}`)],
  ]);
  const stack = await rehearsal.deploy({ template: { Resources: Object.fromEntries(pairs) }, wait: false });
  const urls = await Promise.all(numbers.map((n) => urlOf(stack, `Handle${n}`)));
  await rehearsal.advance(10);
  expect(numbers.map((n) => stack.resource(`Ready${n}`).status)).toEqual(Array(20).fill('CREATE_IN_PROGRESS'));

  const other = await rehearsal.deploy({ template: waitTemplate({ Count: 0 }) });
  expect([other.status, stack.status]).toEqual(['CREATE_COMPLETE', 'CREATE_IN_PROGRESS']);
  // As with cfn-signal, a 429 is not tried again.
  for (let next = 0; next < 20; next += 5) {
    expect(await Promise.all(urls.slice(next, next + 5).map((url) => put(url, 'a')))).toEqual(Array(5).fill(200));
  }
  expect((await stack.finished()).status).toBe('CREATE_COMPLETE');
  expect(rehearsal.invocations.map((invocation) => invocation.function)).not.toContain('stackhand-rescue');
});
