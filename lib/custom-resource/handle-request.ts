// One request, from its arrival to its response: take the lease, run the hooks, record the response, send it, clean up.
// docs/architecture.md draws this sequence.

import { messageOf } from '../aws/index.ts';
import { cleanUp, cleanUpAfterTimeout, scheduleCleanup } from './cleanup.ts';
import {
  awaitBeforeResponse,
  createRequestContext,
  enqueueContinuation,
  getCallDeadline,
  type ProviderInvocation,
  type RequestContext,
  type ResourceProvider,
  releaseLease,
} from './context.ts';
import { awaitReply } from './deadline.ts';
import { prefetchHolders } from './lifecycle/holds.ts';
import { runHooks } from './lifecycle/run-hooks.ts';
import type { InProgress } from './lifecycle/wait.ts';
import { getServiceDeadline } from './protocol/request.ts';
import { checkResponseUrl, sendResponse, trimReason } from './protocol/response.ts';
import type { IdempotencyResult } from './state/arrival.ts';
import type { ProviderMessage } from './state/codec.ts';
import { encryptForMessage, type Ledger, openMessageLedger, openSharedLedger, rememberUpdate } from './state/ledger.ts';
import { type CfnResponse, getRequestRecord, hasOrphans, isPending, type ResourceRecord } from './state/record.ts';
import { buildFailureResponse, type FinalResult, recordResponse } from './state/transitions.ts';

/** Long enough for the lease of a crashed invocation to expire. After that, the request waits on the queue. */
const MAX_LEASE_WAIT_MS = 10_000;
const REQUEUE_DELAY_MS = 5000;

/**
 * Rejects only if CloudFormation could not be given a response. Lambda then hands the event to `rescue`.
 * https://docs.aws.amazon.com/lambda/latest/dg/invocation-async-retain-records.html
 */
export async function handleRequest(
  provider: ResourceProvider,
  invocation: ProviderInvocation,
  message: ProviderMessage,
): Promise<void> {
  const { request, action } = message;
  checkResponseUrl(request, invocation.services.trustedOrigins);
  const context = createRequestContext(provider, invocation, message, openLedger(provider, invocation, message));
  const { leased, log } = context;
  const ended = Promise.withResolvers<void>();
  const onHooksEndLate = (): void => void ended.promise.then(() => cleanUpAfterTimeout(context));

  try {
    const response = action === 'respond' ? await computeResponse(context, onHooksEndLate) : undefined;
    if (!leased.ledger.isShared) rememberUpdate(provider.recentUpdates, request, leased.requestRecord);
    try {
      const { deliverResponse } = invocation.services;
      if (response && deliverResponse) deliverResponse(trimReason(response, request), request);
      else if (response) await sendResponse(response, request, invocation.endsAt, log);
    } finally {
      if (response || action === 'cleanup') await cleanUp(context, invocation.endsAt);
    }
  } finally {
    await releaseLease(context, invocation.endsAt);
    ended.resolve();
  }
}

function openLedger(
  provider: ResourceProvider,
  { services, functionName }: ProviderInvocation,
  message: ProviderMessage,
): Ledger {
  if (!services.store || message.encryptedRecord) return openMessageLedger(message, provider.recentUpdates);
  const { StackId: stackId, LogicalResourceId: logicalId } = message.request;
  return openSharedLedger(
    services.store,
    { stackId, logicalId, provider: functionName },
    { readKey: services.readLedgerKey },
  );
}

/** Resolves to the response, or to undefined if another invocation is to send it. */
async function computeResponse(context: RequestContext, onHooksEndLate: () => void): Promise<CfnResponse | undefined> {
  const { leased, request, message, log } = context;
  if (request.RequestType === 'Delete' && message.pollNumber === 0) prefetchHolders(context);
  let idempotency: IdempotencyResult;
  try {
    idempotency = await acquireLease(context);
  } catch (error) {
    log.error('the ledger cannot be used', { error });
    // Work is under way, so a poll tries again later and does not fail the request.
    if (message.pollNumber > 0 && canRequeue(context)) return requeue(context);
    return buildFailureResponse(leased.record, leased.requestRecord, describeLedgerError(error));
  }
  if (idempotency.action !== 'run') return handleDuplicate(context, idempotency);

  if (message.pollNumber === 0) log.info('received', { physicalId: request.PhysicalResourceId });
  const result = await runHooks(context, onHooksEndLate);
  if (result.kind !== 'inProgress') return saveResponse(context, result);
  try {
    await awaitBeforeResponse(context, 'SQS', enqueueNextPoll(context, result));
    return undefined;
  } catch (error) {
    log.error('the next poll was not queued', { error });
    const reason = `The wait cannot go on, since its next poll was not queued: ${messageOf(error)}`;
    return saveResponse(context, { kind: 'failed', reason });
  }
}

function acquireLease(context: RequestContext): Promise<IdempotencyResult> {
  const { leased, invocation, request } = context;
  const deadline = Math.min(getServiceDeadline(request, leased.requestRecord.startedAt), invocation.hookDeadline);
  const leaseWaitDeadline = invocation.services.enqueue ? Math.min(deadline, Date.now() + MAX_LEASE_WAIT_MS) : deadline;
  return awaitReply('S3', Math.max(deadline, getCallDeadline(context)), leased.acquire(leaseWaitDeadline));
}

/** Handles a delivery that may not run, because it is a duplicate or because another invocation is in its way. */
async function handleDuplicate(
  context: RequestContext,
  idempotency: Exclude<IdempotencyResult, { action: 'run' }>,
): Promise<CfnResponse | undefined> {
  const { log } = context;
  switch (idempotency.action) {
    case 'replay':
      log.info('a duplicate gets the recorded answer');
      return idempotency.response;
    case 'drop':
      log.info('a duplicate was dropped, since the wait has moved on');
      return undefined;
    case 'wait': {
      if (canRequeue(context)) return requeue(context);
      const { id, nextPollByUrl } = idempotency.requestRecord;
      const hasOneUrl = Object.keys(nextPollByUrl).length === 1;
      if (hasOneUrl && idempotency.blockers.some(({ requestRecordId }) => requestRecordId === id)) {
        log.info('a duplicate was dropped, since the first delivery is still at work');
        return undefined;
      }
      const reason = 'Timed out while an earlier request for this resource was still at work';
      return saveResponse(context, { kind: 'failed', reason });
    }
  }
}

/** Requeue only if twice the delay remains before ServiceTimeout. */
function canRequeue({ invocation, request, leased }: RequestContext): boolean {
  const deadline = getServiceDeadline(request, leased.requestRecord.startedAt);
  return invocation.services.enqueue !== undefined && Date.now() + 2 * REQUEUE_DELAY_MS < deadline;
}

async function requeue(context: RequestContext): Promise<undefined> {
  await enqueueContinuation(context, {}, REQUEUE_DELAY_MS / 1000);
  return undefined;
}

/**
 * Records the response before it is sent, so that a duplicate or `rescue` sends the same one. Unless orphans are left to
 * delete, this is the last write: after the response, CloudFormation may delete the function's permissions.
 */
async function saveResponse(context: RequestContext, result: FinalResult): Promise<CfnResponse> {
  const { leased, log, trace } = context;
  const { id, requestType } = leased.requestRecord;
  await scheduleCleanup(context);
  try {
    return await awaitBeforeResponse(
      context,
      'S3',
      leased.changeAndRelease((record) => recordResponse(record, id, result), hasOrphans),
    );
  } catch (error) {
    log.error('the answer was not recorded', { error });
    if (requestType === 'Delete' && result.kind === 'response') return result.response;
    // The next request would take an unrecorded success for a cancelled request and undo it, so this one must fail.
    const reason = result.kind === 'failed' ? result.reason : describeLedgerError(error);
    const response = buildFailureResponse(leased.record, leased.requestRecord, reason);
    // With the real id in the response, the rollback's Delete removes what was created.
    return requestType === 'Create' && trace.createdId
      ? { ...response, PhysicalResourceId: trace.createdId }
      : response;
  }
}

function describeLedgerError(error: unknown): string {
  return `The ledger cannot be used: ${messageOf(error)}`;
}

async function enqueueNextPoll(context: RequestContext, { wait, result, delaySeconds }: InProgress): Promise<void> {
  const { leased, message, request, invocation } = context;
  const pollNumber = message.pollNumber + 1;
  const saveWait = (record: ResourceRecord): void => {
    const requestRecord = getRequestRecord(record, leased.requestRecord.id);
    if (isPending(requestRecord)) Object.assign(requestRecord, { wait, result });
    requestRecord.nextPollByUrl[leased.incoming.urlHash] = pollNumber;
  };
  if (!leased.ledger.isShared) {
    await leased.release(saveWait);
    const encryptedRecord = encryptForMessage(leased.record, request);
    return enqueueContinuation(context, { pollNumber, encryptedRecord }, delaySeconds);
  }
  // Enqueue the next poll before saving its number. A crash between the two then only repeats a poll. If we saved
  // first, the redelivered message would be dropped as outdated and polling would stop.
  await enqueueContinuation(context, { pollNumber }, delaySeconds);
  await releaseLease(context, invocation.hookDeadline, saveWait);
}
