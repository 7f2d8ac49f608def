import { describe, expect, it } from 'vitest';
import { allow, arn, arnOf, failure, lambda, queue, startAccount, useAccount } from './support.ts';

const aws = useAccount();

const THROWS = "async ({ fine }) => { console.log(Date.now()); if (!fine) throw new Error('broken'); return 'done' }";
const SLEEPS = '({ seconds = 10 }) => new Promise((resolve) => setTimeout(resolve, seconds * 1000))';

/** The function `Fn`, whose outcomes go to the queues `failures` and `successes`. */
function withDestinations(source, settings = {}, properties = {}) {
  const DestinationConfig = {
    OnFailure: { Destination: arnOf('Failures') },
    OnSuccess: { Destination: arnOf('Successes') },
  };
  return {
    ...lambda('Fn', source, { statements: [allow(['sqs:SendMessage', 'lambda:InvokeFunction'])], ...properties }),
    Failures: queue('failures'),
    Successes: queue('successes'),
    Config: {
      Type: 'AWS::Lambda::EventInvokeConfig',
      Properties: { FunctionName: { Ref: 'Fn' }, Qualifier: '$LATEST', DestinationConfig, ...settings },
    },
  };
}

describe('asynchronous invocation', () => {
  it('tries twice more, after one minute and then two, under one request id', async () => {
    await aws.deploy(withDestinations(THROWS));
    await aws.send('Fn', { order: 1 });
    await aws.rehearsal.settle(600);
    const times = aws.rehearsal.logs.map(({ text }) => Number(text)).filter(Boolean);
    expect(times.map((time) => Math.floor((time - times[0]) / 60_000))).toEqual([0, 1, 3]);
    expect(new Set(aws.rehearsal.invocations.map(({ requestId }) => requestId)).size).toBe(1);
    expect(await aws.drain('failures')).toMatchObject([
      {
        requestContext: { condition: 'RetriesExhausted', approximateInvokeCount: 3 },
        requestPayload: { order: 1 },
        responseContext: { functionError: 'Unhandled' },
        responsePayload: { errorMessage: 'broken' },
      },
    ]);
    expect(await aws.drain('successes')).toEqual([]);
  });

  it('sends a result to the success destination', async () => {
    await aws.deploy(withDestinations(THROWS));
    await aws.send('Fn', { fine: true });
    await aws.rehearsal.settle();
    expect(await aws.drain('successes')).toMatchObject([
      { requestContext: { condition: 'Success' }, responsePayload: 'done' },
    ]);
  });

  it('hands a timeout to a function that is the destination, and the bare event to the dead-letter queue', async () => {
    const DestinationConfig = { OnFailure: { Destination: arnOf('Rescue') } };
    await aws.deploy({
      ...withDestinations(
        SLEEPS,
        { MaximumRetryAttempts: 0, DestinationConfig },
        { DeadLetterConfig: { TargetArn: arnOf('Failures') } },
      ),
      ...lambda('Rescue', 'async () => {}'),
    });
    await aws.send('Fn', { seconds: 31 });
    await aws.rehearsal.settle();
    expect(aws.rehearsal.invocations).toMatchObject([
      { function: 'Fn', outcome: 'timed out' },
      { function: 'Rescue', event: { responsePayload: { errorType: 'Sandbox.Timedout' } } },
    ]);
    expect(await aws.drain('failures')).toEqual([{ seconds: 31 }]);
  });

  it('gives up on an event that is too old', async () => {
    await aws.deploy(withDestinations(THROWS, { MaximumEventAgeInSeconds: 120 }));
    await aws.send('Fn');
    await aws.rehearsal.settle(600);
    expect(await aws.drain('failures')).toMatchObject([
      { requestContext: { condition: 'EventAgeExceeded', approximateInvokeCount: 2 } },
    ]);
  });

  it.each([
    ['$LATEST', 'Fn'],
    ['live', 'Fn:live'],
  ])('applies the config of %s to that qualifier alone', async (Qualifier, configured) => {
    const Live = {
      Type: 'AWS::Lambda::Alias',
      Properties: { FunctionName: { Ref: 'Fn' }, FunctionVersion: '$LATEST', Name: 'live' },
    };
    const { Config, ...others } = withDestinations(THROWS, { Qualifier });
    await aws.deploy({ ...others, Live, Config: { ...Config, DependsOn: 'Live' } });
    for (const target of ['Fn', 'Fn:live']) await aws.send(target, { target });
    await aws.rehearsal.settle(600);
    expect(await aws.drain('failures')).toMatchObject([
      {
        requestPayload: { target: configured },
        requestContext: { functionArn: expect.stringContaining(`:Fn:${Qualifier}`) },
      },
    ]);
  });

  it('refuses a second config for a qualifier', async () => {
    const resources = withDestinations(THROWS);
    expect(await aws.refusal({ ...resources, Second: { ...resources.Config, DependsOn: 'Config' } })).toMatch(
      /^Second: .*already has an EventInvokeConfig for the qualifier \$LATEST/,
    );
  });

  it('refuses a destination that the role cannot reach', async () => {
    expect(await aws.refusal(withDestinations(THROWS, {}, { statements: [] }))).toMatch(/^Config: .*sqs:SendMessage/);
  });
});

describe('concurrency', () => {
  it("throttles a caller at the account's limit, and queues events until there is capacity", async () => {
    await using small = await startAccount({ concurrency: 2 });
    await small.deploy(lambda('Fn', SLEEPS, { Timeout: 900 }));
    for (let sent = 0; sent < 5; sent++) await small.send('Fn', { seconds: 600 });
    expect(small.outcomes()).toEqual(['running', 'running']);
    expect((await failure(small.lambda.invoke({ FunctionName: 'Fn' }))).name).toBe('TooManyRequestsException');
    const start = small.rehearsal.now();
    await small.rehearsal.settle();
    expect(small.outcomes()).toEqual(Array(5).fill('returned'));
    expect(Math.round((small.rehearsal.now() - start) / 600_000)).toBe(3);
  });

  it('lets a new account reserve nothing', async () => {
    expect(await aws.refusal(lambda('Fn', SLEEPS, { ReservedConcurrentExecutions: 1 }))).toContain(
      'minimum value of [10]',
    );
  });

  it('holds a function to what it has reserved', async () => {
    await using large = await startAccount({ concurrency: 1000 });
    await large.deploy(lambda('Fn', SLEEPS, { ReservedConcurrentExecutions: 1 }));
    await Promise.all([large.send('Fn'), large.send('Fn')]);
    expect(large.outcomes()).toEqual(['running']);
  });

  it('sends events straight to the destination when zero is reserved', async () => {
    await aws.deploy(withDestinations(THROWS, {}, { ReservedConcurrentExecutions: 0 }));
    await aws.send('Fn');
    await aws.rehearsal.settle();
    expect(aws.outcomes()).toEqual(['dropped']);
    expect(await aws.drain('failures')).toMatchObject([{ requestContext: { condition: 'ZeroReservedConcurrency' } }]);
  });
});

const mapping = (more = {}) => ({
  Type: 'AWS::Lambda::EventSourceMapping',
  Properties: { FunctionName: { Ref: 'Fn' }, EventSourceArn: arnOf('Work'), ...more },
});

describe('recursion detection', () => {
  const loop = (properties = {}) => ({
    ...lambda(
      'Fn',
      `const sqs = new (require('@aws-sdk/client-sqs').SQS)();
      exports.handler = async ({ Records: [{ body }] }) => {
        if (body < 20) await sqs.sendMessage({ QueueUrl: process.env.QUEUE, MessageBody: String(+body + 1), DelaySeconds: 30 });
      }`,
      { statements: [allow('sqs:*')], Environment: { Variables: { QUEUE: { Ref: 'Work' } } }, ...properties },
    ),
    Dead: queue('dead'),
    Work: queue('work', { RedrivePolicy: { deadLetterTargetArn: arnOf('Dead'), maxReceiveCount: 1 } }),
    Mapping: mapping(),
  });

  async function countInvocations(resources) {
    await aws.deploy(resources);
    await aws.sqs.sendMessage({ QueueUrl: aws.url('work'), MessageBody: '1' });
    await aws.rehearsal.settle(3600);
    return aws.outcomes().filter((outcome) => outcome === 'returned').length;
  }

  it('stops a loop through a queue after 16 invocations, and says how to opt out', async () => {
    expect(await countInvocations(loop())).toBe(16);
    expect(await aws.drain('dead')).toEqual(['17']);
    expect(aws.notices('dropped')).toEqual([expect.stringContaining('RecursiveLoop: Allow')]);
  });

  it('lets a function that has opted out go on', async () => {
    expect(await countInvocations(loop({ RecursiveLoop: 'Allow' }))).toBe(20);
  });

  it('stops a function that invokes itself', async () => {
    const source = `const lambda = new (require('@aws-sdk/client-lambda').Lambda)();
      exports.handler = async () => void await lambda.invoke({ FunctionName: 'Fn', InvocationType: 'Event' })`;
    await using single = await startAccount({ concurrency: 1 });
    await single.deploy(withDestinations(source));
    await single.send('Fn');
    await single.rehearsal.settle();
    expect(single.outcomes()).toEqual([...Array(16).fill('returned'), 'dropped']);
    expect(await single.drain('failures')).toHaveLength(1);
  });
});

describe('SQS batches', () => {
  const consumer = (source, more = {}, work = {}) => ({
    ...lambda('Fn', source, { statements: [allow('sqs:*')] }),
    Dead: queue('dead'),
    Work: queue('work', { RedrivePolicy: { deadLetterTargetArn: arnOf('Dead'), maxReceiveCount: 2 }, ...work }),
    Mapping: mapping(more),
  });
  const reporting = (id) =>
    `async ({ Records }) => ({ batchItemFailures: Records.filter((r) => r.body === 'bad').map((r) => ({ itemIdentifier: ${id} })) })`;
  const PARTIAL = { FunctionResponseTypes: ['ReportBatchItemFailures'] };

  async function batches(resources, bodies) {
    await aws.deploy(resources);
    const Entries = bodies.map((MessageBody, at) => ({ Id: `m${at}`, MessageBody }));
    await aws.sqs.sendMessageBatch({ QueueUrl: aws.url('work'), Entries });
    await aws.rehearsal.settle(600);
    return aws.rehearsal.invocations.map(({ event }) => event.Records.map(({ body }) => body).join());
  }

  it.each([
    ['only what it reports', reporting('r.messageId'), PARTIAL, ['a,bad', 'bad'], ['bad']],
    ['nothing, if the mapping takes no reports', reporting('r.messageId'), {}, ['a,bad'], []],
    ['everything, if the report names a stranger', reporting("'other'"), PARTIAL, ['a,bad', 'a,bad'], ['a', 'bad']],
    ['everything, if it throws', 'async () => { throw 1 }', PARTIAL, ['a,bad', 'a,bad'], ['a', 'bad']],
  ])('gives a function again %s', async (_, source, more, expected, dead) => {
    const seen = await batches(consumer(source, more), ['a', 'bad']);
    expect(seen).toEqual(expected);
    expect(await aws.drain('dead')).toEqual(dead);
  });

  it('keeps to the batch size and the filter', async () => {
    const FilterCriteria = { Filters: [{ Pattern: '{"body":[{"prefix":"keep"}]}' }] };
    const resources = consumer('async () => {}', { BatchSize: 2, FilterCriteria });
    expect(await batches(resources, ['keep1', 'keep2', 'keep3', 'drop'])).toEqual(['keep1,keep2', 'keep3']);
    expect(await aws.drain('work')).toEqual([]);
  });

  it('collects messages for the length of the window', async () => {
    await aws.deploy(consumer('async () => {}', { MaximumBatchingWindowInSeconds: 100 }));
    await aws.sqs.sendMessage({ QueueUrl: aws.url('work'), MessageBody: 'first' });
    await aws.sqs.sendMessage({ QueueUrl: aws.url('work'), MessageBody: 'second', DelaySeconds: 50 });
    await aws.rehearsal.settle(600);
    const eventSourceARN = arn('sqs', 'work');
    expect(aws.rehearsal.invocations).toMatchObject([
      { event: { Records: [{ body: 'first', eventSourceARN }, { body: 'second' }] } },
    ]);
  });

  it('refuses a queue whose visibility timeout is shorter than the function', async () => {
    expect(await aws.refusal(consumer('async () => {}', {}, { VisibilityTimeout: 5 }))).toContain(
      'less than Function timeout',
    );
  });
});
