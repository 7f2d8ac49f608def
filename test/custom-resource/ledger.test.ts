import { describe, expect, test, vi } from 'vitest';
import { createFakeService, fail, never, startProvider } from './support/provider.ts';
import { bySqs, contextFor, failureRecord, INVENTED_ID, inOneSecond, STACK_ID } from './support/requests.ts';

const A = { Name: 'a' };

async function setUp(changes = (_service) => ({}), options = {}) {
  const service = createFakeService();
  return {
    ...service,
    aws: await startProvider({ ...service.type, ...changes(service) }, { ledger: true, queue: true, ...options }),
  };
}

/** A `create` that does its work only when it is let go. */
function gated() {
  const [entered, gate] = [Promise.withResolvers(), Promise.withResolvers()];
  const changes = ({ type }) => ({
    async create(input) {
      entered.resolve();
      await gate.promise;
      return type.create(input);
    },
  });
  return { changes, entered: entered.promise, open: gate.resolve };
}

describe('a duplicate', () => {
  test.each(['after', 'during'])(
    '%s the work does it once, and gets the same response at its own URL',
    async (when) => {
      const { changes, entered, open } = gated();
      const { aws, calls } = await setUp(changes);
      const first = aws.request('Create', A);
      const second = aws.request('Create', A, { RequestId: first.RequestId });
      const running = aws.invoke(first);
      await entered;
      const duplicate =
        when === 'during' ? aws.restart().invoke(second) : running.then(() => aws.restart().invoke(second));
      setTimeout(open, 100);
      await Promise.all([running, duplicate]);
      expect(aws.responseTo(second)).toEqual({ ...aws.responseTo(first), Status: 'SUCCESS', Data: { Size: 1 } });
      expect(calls).toEqual(['create a']);
    },
  );

  test('of a Create that comes after the Delete makes nothing', async () => {
    const { aws, live } = await setUp();
    const create = aws.request('Create', A);
    await aws.send(create);
    await aws.delete('a', A);
    await aws.invoke(create);
    expect(live.size).toBe(0);
  });

  test('of a poll does not fork the chain', async () => {
    const ready = vi.fn(({ state = 0 }) => ({ done: state === 3, state: state + 1, retryInSeconds: 10 }));
    const { aws } = await setUp(() => ({ ready }));
    const request = aws.request('Create', A);
    await aws.invoke(request);
    aws.messages.push(aws.messages[0]);
    await aws.drain();
    expect(aws.responseTo(request).Status).toBe('SUCCESS');
    expect(ready).toHaveBeenCalledTimes(4);
  });
});

test('an old failure does not poison a retry with the same RequestId', async () => {
  let tries = 0;
  const { aws } = await setUp(({ type }) => ({ create: (input) => (tries++ ? type.create(input) : fail('busy')) }));
  const { RequestId, PhysicalResourceId, Status } = await aws.create(A);
  expect(Status).toBe('FAILED');
  await aws.delete(PhysicalResourceId, A);
  expect(await aws.create(A, { RequestId })).toMatchObject({ Status: 'SUCCESS', PhysicalResourceId: 'a' });
});

describe('after a crash in create', () => {
  /** Leaves the bucket as it was at the moment when `create` had done its work. */
  async function crashed() {
    let atCrash: [string, object][];
    const set = await setUp(({ type }) => ({
      create(input) {
        const made = type.create(input);
        atCrash ??= [...set.aws.store.objects];
        return made;
      },
    }));
    const { aws } = set;
    const [request, context] = [aws.request('Create', A), contextFor()];
    await aws.invoke(request, context);
    aws.store.objects.clear();
    for (const [key, object] of atCrash) aws.store.objects.set(key, object);
    aws.puts.length = 0;
    return { ...set, request, invocationId: context.awsRequestId };
  }

  test('a retry knows its own work, and the Delete removes it', async () => {
    const { aws, request, calls } = await crashed();
    aws.skip(60);
    expect(await aws.restart().send(request)).toMatchObject({ Status: 'SUCCESS', PhysicalResourceId: 'a' });
    await aws.delete('a', A);
    expect(calls).toEqual(['create a', 'update a', 'delete a']);
  });

  test("the Delete that follows rescue's response finds the work and removes it", async () => {
    const { aws, request, live, invocationId } = await crashed();
    await aws.rescue(failureRecord(request, { errorType: 'Runtime.OutOfMemory' }, invocationId));
    const { Status, PhysicalResourceId } = aws.responseTo(request);
    expect(Status).toBe('FAILED');
    expect((await aws.delete(PhysicalResourceId, A)).Status).toBe('SUCCESS');
    expect(live.size).toBe(0);
  });
});

describe('a cancelled Create is cleaned up', () => {
  test('when it finishes after its Delete', async () => {
    const { changes, entered, open } = gated();
    const { aws, calls } = await setUp(changes);
    const running = aws.invoke(aws.request('Create', A));
    await entered;
    const remove = aws.request('Delete', A, { PhysicalResourceId: INVENTED_ID });
    await aws.restart().invoke(remove);
    expect(aws.responseTo(remove).Status).toBe('SUCCESS');
    open();
    await running;
    expect(calls).toEqual(['create a', 'delete a']);
  });

  test('when its response crossed the cancellation', async () => {
    const { aws, calls } = await setUp();
    await aws.create(A);
    await aws.delete(INVENTED_ID, A);
    expect(calls).toEqual(['create a', 'delete a']);
  });

  test('when an earlier Create was retained, whose resource stays', async () => {
    const { aws, calls } = await setUp();
    await aws.create({ Name: 'retained' });
    await aws.create(A);
    await aws.delete(INVENTED_ID, A);
    expect(calls).toEqual(['create retained', 'create a', 'delete a']);
  });

  test('when it arrives after its Delete, and the latest Create was retained', async () => {
    const { aws, calls } = await setUp();
    await aws.create({ Name: 'retained' });
    const create = aws.request('Create', A);
    await aws.delete(INVENTED_ID, A);
    expect((await aws.send(create)).Status).toBe('FAILED');
    expect(calls).toEqual(['create retained']);
  });

  test('when it arrives after its Delete, and an earlier Create failed and got no Delete, as under Retain', async () => {
    const { aws, calls, live } = await setUp();
    live.set('taken', { Size: 9 });
    await aws.create({ Name: 'taken' });
    const [create, deletion] = inOneSecond(
      aws.request('Create', A),
      aws.request('Delete', A, { PhysicalResourceId: INVENTED_ID }),
    );
    expect((await aws.send(deletion)).Status).toBe('SUCCESS');
    expect((await aws.send(create)).Status).toBe('FAILED');
    expect(calls).toEqual([]);
  });

  test("when the random part of CloudFormation's id happens to be all digits", async () => {
    const { aws, calls } = await setUp();
    await aws.create(A);
    await aws.delete('app-Thing-402817465093', A);
    expect(calls).toEqual(['create a', 'delete a']);
  });

  test('when it arrives after its Delete', async () => {
    const { aws, calls } = await setUp();
    const create = aws.request('Create', A);
    await aws.delete(INVENTED_ID, A);
    expect((await aws.send(create)).Status).toBe('FAILED');
    expect(calls).toEqual([]);
  });

  test('when it ignored its signal, and finishes after the response', async () => {
    const { changes, open } = gated();
    const { aws, calls } = await setUp(changes, { timeoutMs: 1500, queue: false });
    const { PhysicalResourceId } = await aws.create(A);
    await aws.delete(PhysicalResourceId, A);
    open();
    await vi.waitFor(() => expect(calls).toEqual(['create a', 'delete a']), 10_000);
  });

  test('when it is waiting, and its polls stop', async () => {
    const ready = vi.fn(() => ({ done: false, retryInSeconds: 30 }));
    const { aws, calls } = await setUp(() => ({ ready }));
    await aws.invoke(aws.request('Create', A));
    expect((await aws.delete(INVENTED_ID, A)).Status).toBe('SUCCESS');
    expect(calls).toEqual(['create a', 'delete a']);
    expect(ready).toHaveBeenCalledOnce();
  });
});

test("a rollback stops the Update's polls", async () => {
  const ready = vi.fn(({ props }) => ({ done: props.Size === 1, retryInSeconds: 30 }));
  const { aws, live } = await setUp(() => ({ ready }));
  await aws.create(A);
  await aws.invoke(aws.request('Update', { ...A, Size: '2' }, { PhysicalResourceId: 'a', OldResourceProperties: A }));
  expect((await aws.update('a', { ...A, Size: '2' }, A)).Status).toBe('SUCCESS');
  expect(ready.mock.calls.map(([{ props }]) => props.Size)).toEqual([1, 2, 1]);
  expect(live.get('a')).toEqual({ Size: 1 });
});

test('going back to an earlier name is no rollback, so it can itself be rolled back', async () => {
  const { aws, live } = await setUp();
  const B = { Name: 'b' };
  await aws.create(A);
  await aws.update('a', A, B);
  await aws.delete('a', A);
  await aws.update('b', B, A);
  expect(await aws.update('a', A, B)).toMatchObject({ Status: 'SUCCESS', PhysicalResourceId: 'b' });
  await aws.delete('a', A);
  await aws.delete('b', B);
  expect(live.size).toBe(0);
});

test('nothing is written after a response, when CloudFormation may have deleted the permissions', async () => {
  const { aws } = await setUp();
  const { put } = aws.store;
  const responsesAtWrite = [];
  vi.spyOn(aws.store, 'put').mockImplementation((...args) => {
    responsesAtWrite.push(aws.puts.length);
    return put(...args);
  });
  const B = { ...A, Size: '2' };
  for (const send of [() => aws.create(A), () => aws.update('a', A, B), () => aws.delete('a', B)]) {
    const earlierResponses = aws.puts.length;
    expect((await send()).Status).toBe('SUCCESS');
    expect(new Set(responsesAtWrite.splice(0))).toEqual(new Set([earlierResponses]));
  }
});

test('a delete hook that ends while its time-out is being recorded is not called again', async () => {
  const hook = Promise.withResolvers();
  const changes = ({ type }) => ({ delete: (input) => hook.promise.then(() => type.delete(input)) });
  const { aws, calls } = await setUp(changes);
  await aws.create(A);
  const { put } = aws.store;
  vi.spyOn(aws.store, 'put').mockImplementation(async (...write) => {
    if (aws.logs.join().includes('the request failed')) hook.resolve();
    await new Promise((resolve) => setImmediate(resolve));
    return put(...write);
  });
  const request = aws.request('Delete', A, { PhysicalResourceId: 'a' });
  await aws.invoke(request, contextFor(1000));
  expect(aws.responseTo(request).Status).toBe('FAILED');
  expect((await aws.delete('a', A)).Status).toBe('SUCCESS');
  expect(calls).toEqual(['create a', 'delete a']);
});

test('a Delete spares what another logical id began to hold just after the holders were read', async () => {
  const { aws, live } = await setUp(() => ({ find: undefined }));
  await aws.create(A);
  const { get } = aws.store;
  const spy = vi.spyOn(aws.store, 'get').mockImplementation(async (key) => {
    const object = await get(key);
    if (!key.startsWith('ledger/holders/')) return object;
    spy.mockRestore();
    await aws.create(A, { LogicalResourceId: 'Renamed' });
    return object;
  });
  expect((await aws.delete('a', A)).Reason).toBe('a is not deleted, since Renamed now holds it');
  expect([...live.keys()]).toEqual(['a']);
});

test('a Delete skips what a renamed logical id now holds, and the last holder deletes it', async () => {
  const { aws, live } = await setUp(() => ({ find: undefined }));
  await aws.create(A);
  await aws.create(A, { LogicalResourceId: 'Renamed' });
  expect(await aws.delete('a', A)).toMatchObject({
    Status: 'SUCCESS',
    Reason: 'a is not deleted, since Renamed now holds it',
  });
  expect(live.size).toBe(1);
  await aws.delete('a', A, { LogicalResourceId: 'Renamed' });
  expect(live.size).toBe(0);
});

test.each([
  ['is refused', () => fail('Access Denied'), 'The ledger cannot be used: Access Denied'],
  ['never replies', never, 'The ledger cannot be used: S3 did not reply in time'],
  ['is of a later release', () => ({ body: '{"version":2}', etag: '"1"' }), 'has format 2, and this release reads 1'],
])('when the ledger %s, the request fails and nothing is made', async (_, get, reason) => {
  const { aws, calls } = await setUp(undefined, { timeoutMs: 2500 });
  aws.store.get = get;
  expect((await aws.create(A)).Reason).toContain(reason);
  expect(calls).toEqual([]);
});

test('a request reads its record once, however often it writes it', async () => {
  const { aws } = await setUp();
  const get = vi.spyOn(aws.store, 'get');
  const reads = () => get.mock.calls.splice(0).filter(([key]) => key.startsWith('ledger/resources/')).length;
  await aws.create(A);
  const created = reads();
  await aws.update('a', A, { ...A, Size: '2' });
  const updated = reads();
  await aws.delete('a', { ...A, Size: '2' });
  expect([created, updated, reads()]).toEqual([1, 1, 1]);
});

describe('read', () => {
  const ask = {
    stackhand: 1,
    action: 'read',
    stackId: STACK_ID,
    logicalId: 'Thing',
    type: 'Custom::Thing',
    physicalId: 'a',
  };

  test('compares the live properties with those applied, defaults included', async () => {
    const { aws, live } = await setUp();
    await aws.create(A);
    expect(await aws.invoke(ask)).toEqual({ stackhand: 1, status: 'IN_SYNC', differences: [] });
    live.set('a', { Size: 4 });
    expect(await aws.invoke(ask)).toMatchObject({
      status: 'MODIFIED',
      differences: [{ path: '/Size', kind: 'NOT_EQUAL', expected: '1', actual: '4' }],
    });
    live.clear();
    expect((await aws.invoke(ask)).status).toBe('DELETED');
  });

  test('shows no secret', async () => {
    const schema = { properties: { Key: { writeOnly: true } } };
    const { aws } = await setUp(() => ({ schema, replaceOn: [], read: () => ({ Key: 'rotated' }) }));
    await aws.create({ ...A, Key: 'original' });
    expect((await aws.invoke(ask)).differences).toMatchObject([{ expected: '****', actual: '****' }]);
  });

  test.each([
    [undefined, 'UNSUPPORTED'],
    [() => fail('throttled'), 'NOT_CHECKED'],
  ])('that is absent or throws gives a reason: %#', async (read, status) => {
    const { aws } = await setUp(() => ({ read }));
    await aws.create(A);
    expect(await aws.invoke(ask)).toMatchObject({ status, reason: expect.stringMatching(/no read hook|throttled/) });
  });
});

describe('rescue', () => {
  test('prefers the recorded response', async () => {
    const { aws } = await setUp(undefined, { reply: (_, index) => [index === 0 ? 403 : 200] });
    const request = aws.request('Create', A);
    const { name, message } = await aws.invoke(request).catch((error) => error);
    await aws.rescue(failureRecord(request, { errorType: name, errorMessage: message }));
    const [refused, rescued] = aws.responsesTo(request);
    expect(rescued).toEqual({ ...refused, Status: 'SUCCESS', Data: { Size: 1 } });
  });

  test('without the ledger keeps the id of a response that was not delivered, so that the resource is deleted', async () => {
    const { aws } = await setUp(undefined, { ledger: false, reply: (_, index) => [index === 0 ? 403 : 200] });
    const request = aws.request('Create', A);
    const { message } = await aws.invoke(request).catch((error) => error);
    await aws.rescue(failureRecord(request, { errorMessage: message }));
    expect(aws.responsesTo(request)[1]).toMatchObject({ Status: 'FAILED', PhysicalResourceId: 'a' });
  });

  test.each([true, false])('responds for a dead poll, with its id and last status (ledger: %s)', async (ledger) => {
    const ready = () => ({ done: false, status: 'COPYING', retryInSeconds: 30 });
    const { aws } = await setUp(() => ({ ready }), { ledger });
    const request = aws.request('Create', A);
    await aws.invoke(request);
    expect(await aws.rescue(bySqs(aws.messages[0].body))).toEqual({ batchItemFailures: [] });
    expect(aws.responseTo(request)).toMatchObject({
      Status: 'FAILED',
      PhysicalResourceId: 'a',
      Reason: expect.stringMatching(/things did not answer: .*dead-letter queue. Last status: COPYING/),
    });
  });

  test('lets the rollback of an Update pass when the provider never began it', async () => {
    const { aws } = await setUp();
    await aws.create(A);
    const big = { ...A, Size: '2' };
    const update = aws.request('Update', big, { PhysicalResourceId: 'a', OldResourceProperties: A });
    const reverse = aws.request('Update', A, { PhysicalResourceId: 'a', OldResourceProperties: big });
    for (const request of [update, reverse]) await aws.rescue(failureRecord(request, { errorMessage: 'no module' }));
    expect(aws.responseTo(update)).toMatchObject({ Status: 'FAILED', PhysicalResourceId: 'a' });
    expect(aws.responseTo(reverse)).toMatchObject({ Status: 'SUCCESS', PhysicalResourceId: 'a', Data: { Size: 1 } });
  });

  test('leaves the response of a provider that threw after sending it, and forgets the request', async () => {
    const { aws } = await setUp(undefined, { reply: ({ headers }) => [headers['if-none-match'] === '*' ? 412 : 200] });
    const request = aws.request('Create', A);
    await aws.rescue(failureRecord(request, { errorMessage: 'raised' }));
    expect(aws.puts.map(({ headers }) => headers['if-none-match'])).toEqual(['*']);
    await aws.invoke(request);
    expect(aws.responsesTo(request)[1].Status).toBe('SUCCESS');
  });

  test.each([400, 403, 501])('sends its response without the condition if S3 refuses that with %d', async (status) => {
    const { aws } = await setUp(undefined, { reply: ({ headers }) => [headers['if-none-match'] ? status : 200] });
    await aws.rescue(failureRecord(aws.request('Create', A)));
    expect(aws.puts.map(({ headers }) => headers['if-none-match'])).toEqual(['*', undefined]);
  });

  test.each([
    [true, 'SUCCESS'],
    [false, 'FAILED'],
  ])("passes the Delete of an id like CloudFormation's only if it saw the Create: %s", async (sawCreate, status) => {
    const { aws } = await setUp();
    if (sawCreate) await aws.rescue(failureRecord(aws.request('Create', A)));
    const request = aws.request('Delete', A, { PhysicalResourceId: INVENTED_ID });
    await aws.rescue(failureRecord(request));
    expect(aws.responseTo(request).Status).toBe(status);
  });

  test('repeats no property that the error quotes', async () => {
    const { aws } = await setUp();
    const request = aws.request('Create', { Password: 'hunter2hunter2' });
    await aws.rescue(failureRecord(request, { errorMessage: 'bad hunter2hunter2' }));
    expect(aws.responseTo(request).Reason).toBe('The provider things did not answer: bad ****');
  });
});
