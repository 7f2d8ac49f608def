// Lambda's own queue of asynchronous events: retries, event age, destinations and the dead-letter queue.
// https://docs.aws.amazon.com/lambda/latest/dg/invocation-async.html

import { randomUUID } from 'node:crypto';
import {
  deliverMessage,
  recordInvocation,
  retainTrace,
  type ServiceMessage,
  type TraceContext,
} from '../../core/index.ts';
import type { Invocation } from '../../observations.ts';
import { requirePayloadSize } from './executor.ts';
import {
  type AsyncInvokeSettings,
  DEFAULT_ASYNC_SETTINGS,
  getExecutionRole,
  type LambdaFunction,
  parseQualifier,
} from './functions.ts';
import type { InvokeResult } from './sandbox.ts';
import type { LambdaState } from './state.ts';

const MAX_EVENT_BYTES = 1_048_576;
const RETRY_STEP_MS = 60_000;

interface QueuedEvent {
  fn: LambdaFunction;
  qualifier: string;
  payload: unknown;
  requestId: string;
  trace: TraceContext;
  expiresAt: number;
  attempts: number;
  lastResult?: InvokeResult;
}

type Condition =
  'Success' | 'RetriesExhausted' | 'EventAgeExceeded' | 'ZeroReservedConcurrency' | 'RecursiveInvocationDetected';

function getSettings({ fn, qualifier }: Pick<QueuedEvent, 'fn' | 'qualifier'>): AsyncInvokeSettings {
  return fn.invokeConfigs.get(qualifier) ?? DEFAULT_ASYNC_SETTINGS;
}

function buildInvocationRecord(event: QueuedEvent, condition: Condition, now: number): object {
  const { fn, qualifier, requestId, attempts, lastResult } = event;
  const failed = lastResult !== undefined && lastResult.outcome !== 'returned';
  return {
    version: '1.0',
    timestamp: new Date(now).toISOString(),
    requestContext: { requestId, functionArn: `${fn.arn}:${qualifier}`, condition, approximateInvokeCount: attempts },
    requestPayload: event.payload,
    responseContext: lastResult && {
      statusCode: 200,
      executedVersion: '$LATEST',
      ...(failed && { functionError: 'Unhandled' }),
    },
    responsePayload: lastResult && (failed ? lastResult.error : lastResult.payload),
  };
}

async function sendToDestinations({ context }: LambdaState, event: QueuedEvent, condition: Condition): Promise<void> {
  const { fn, lastResult, requestId } = event;
  const trace = { ...event.trace, invocationCounts: new Map(event.trace.invocationCounts) };
  trace.invocationCounts.set(fn.name, (trace.invocationCounts.get(fn.name) ?? 0) + 1);
  const send = async (to: string | undefined, message: Omit<ServiceMessage, 'trace'>): Promise<void> => {
    if (to) await deliverMessage(context, { from: fn.arn, to, as: getExecutionRole(fn) }, { ...message, trace });
  };
  const body = JSON.stringify(buildInvocationRecord(event, condition, context.clock.now()));
  if (condition === 'Success') return send(getSettings(event).onSuccess, { body });

  await send(getSettings(event).onFailure, { body });
  const reason = lastResult && lastResult.outcome !== 'returned' ? lastResult.error.errorMessage.slice(0, 1024) : '';
  await send(fn.configuration.deadLetterArn, {
    body: JSON.stringify(event.payload),
    attributes: {
      RequestID: { DataType: 'String', StringValue: requestId },
      ErrorCode: { DataType: 'Number', StringValue: lastResult ? '200' : '429' },
      ErrorMessage: { DataType: 'String', StringValue: reason || condition },
    },
  });
}

/** An event that never ran still shows among the invocations. */
function recordDroppedEvent(
  { context }: LambdaState,
  { fn, requestId, payload, trace }: QueuedEvent,
  reason: string,
): void {
  const invocation: Invocation = { function: fn.name, requestId, event: payload, outcome: 'dropped', error: reason };
  context.recorder.invocations.push(invocation);
  recordInvocation(trace, invocation);
  context.recorder.notice({ kind: 'dropped', message: `Lambda dropped an event for ${fn.name}: ${reason}` });
}

function processEvent(lambda: LambdaState, event: QueuedEvent, delayMs: number): void {
  const { context, executor, functions } = lambda;
  const { fn, trace } = event;
  const release = retainTrace(trace);

  function finishEvent(condition: Condition): void {
    if (event.attempts === 0) recordDroppedEvent(lambda, event, condition);
    context.clock.busy(sendToDestinations(lambda, event, condition).finally(release));
  }

  async function invokeOnce(): Promise<void> {
    event.attempts++;
    event.lastResult = await executor.run(fn, event.payload, trace, event.requestId);
    if (event.lastResult.outcome === 'returned') finishEvent('Success');
    else if (event.lastResult.outcome === 'dropped') finishEvent('RecursiveInvocationDetected');
    else if (event.attempts > getSettings(event).retries) finishEvent('RetriesExhausted');
    else context.clock.after(event.attempts * RETRY_STEP_MS, advanceEvent);
  }

  function waitForCapacity(): void {
    const retry = (): void => {
      for (const cancel of cancels) cancel();
      advanceEvent();
    };
    const cancels = [executor.onCapacity(fn, retry), context.clock.after(event.expiresAt - context.clock.now(), retry)];
  }

  function advanceEvent(): void {
    if (functions.get(fn.name) !== fn) release();
    else if (fn.reservedConcurrency === 0) finishEvent('ZeroReservedConcurrency');
    else if (context.clock.now() >= event.expiresAt) finishEvent('EventAgeExceeded');
    else if (executor.hasCapacity(fn)) void invokeOnce();
    else waitForCapacity();
  }

  if (delayMs > 0) context.clock.after(delayMs, advanceEvent);
  else advanceEvent();
}

/** `target` is the name or ARN by which `fn` was invoked. */
export function enqueueEvent(
  lambda: LambdaState,
  fn: LambdaFunction,
  target: string,
  payload: unknown,
  trace: TraceContext,
): void {
  requirePayloadSize(payload, MAX_EVENT_BYTES, 'Event');
  const { clock, faults } = lambda.context;
  const qualifier = parseQualifier(target) ?? '$LATEST';
  const expiresAt = clock.now() + getSettings({ fn, qualifier }).maxAgeSeconds * 1000;
  const event = { fn, qualifier, payload, trace, requestId: randomUUID(), expiresAt };
  for (const delayMs of faults.deliveryDelaysMs(fn.name, payload))
    processEvent(lambda, { ...event, attempts: 0 }, delayMs);
}
