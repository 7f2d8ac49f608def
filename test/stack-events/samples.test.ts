import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { packagePath } from '../../lib/platform/package-root.ts';
import { createConsumer } from '../../lib/stack-events/consumer.ts';
import { USER } from './support/account.ts';
import { pipeline } from './support/pipeline.ts';

const failure = { stack: 'shop', status: 'ROLLBACK_COMPLETE', cause: { path: 'Orders' } };
const own = { scope: 'stack', status: 'ROLLBACK_COMPLETE' };
const row = { scope: 'resource', logicalId: 'Orders', reason: 'Subscriber limit exceeded' };

/** The reports and the single events that each gives. */
const EXPECTED = {
  'sns-stack.json': [[failure], [own]],
  'sns-wrapped.json': [[failure], [own]],
  'sns-resource.json': [[], [row]],
  'eventbridge-stack.json': [[failure], [own]],
  'eventbridge-resource.json': [[], [row]],
  'eventbridge-stack-set.json': [
    [{ stack: 'baseline', failedInstances: [{ region: 'eu-west-1' }] }],
    [{ scope: 'stack-set' }],
  ],
  'recheck.json': [[failure], []],
};

test.each(readdirSync(packagePath('events/stack-events')))('the sample %s', async (file) => {
  const { account, options, reports, deadLetters } = pipeline();
  const stack = account.stack('shop');
  const at = (time: string) => ({ Timestamp: new Date(`2026-11-01T${time}Z`) });
  stack.status('CREATE_IN_PROGRESS', USER, at('09:00:00.000'));
  stack.row('Orders', 'CREATE_FAILED', 'Subscriber limit exceeded', at('09:05:00.000'));
  stack.status('ROLLBACK_IN_PROGRESS', undefined, at('09:05:01.000'));
  stack.status('ROLLBACK_COMPLETE', undefined, at('09:05:20.619'));
  Object.assign(account.answers, {
    DescribeStackSet: () => ({}),
    DescribeStackSetOperation: () => ({ StackSetOperation: { Action: 'UPDATE', Status: 'FAILED' } }),
    ListStackSetOperationResults: () => ({
      Summaries: [{ Account: '111122223333', Region: 'eu-west-1', Status: 'FAILED' }],
    }),
  });

  const singles = [];
  const consumer = createConsumer({
    ...options,
    singleEvents: async ({ Message }) => void singles.push(JSON.parse(Message)),
  });
  const sample = readFileSync(packagePath('events/stack-events', file), 'utf8').replace(
    /arn:[\w:-]+:stack\/shop\/[\w-]+/g,
    stack.id,
  );
  expect(await consumer(JSON.parse(sample), { getRemainingTimeInMillis: () => 90_000 })).toEqual({
    batchItemFailures: [],
  });
  expect([reports, singles]).toMatchObject(EXPECTED[file]);
  expect(deadLetters).toEqual([]);
});
