// The one context that all work on a request is given, and the functions that every step calls with it.

import type { Context } from 'aws-lambda';
import { createLog, type Log, messageOf } from '../aws/index.ts';
import { didYouMean } from '../input/suggest.ts';
import { createRedactor, type Redactor } from '../redact/index.ts';
import { awaitReply, runWithDeadline } from './deadline.ts';
import { getOwner, getServiceDeadline, getServiceTimeoutMs } from './protocol/request.ts';
import { createSecretResolver } from './secrets.ts';
import type { ProviderServices } from './services.ts';
import { describeIncoming } from './state/arrival.ts';
import { encodeMessage, type ProviderMessage } from './state/codec.ts';
import { LeasedRecord } from './state/lease.ts';
import type { Ledger, RecentUpdates } from './state/ledger.ts';
import type { ResourceRecord } from './state/record.ts';
import type { CdkHandlers, HookContext, ResourceDefinition, ResourceRequest, ResourceResponse } from './types.ts';

const MAX_RESPONSE_RESERVE_MS = 5000;
const LATE_RELEASE_MS = 30_000;
const DEFAULT_INVOCATION_MS = 900_000;
/** `setTimeout` fires at once if it is given much more. */
const MAX_TIMER_MS = 2 ** 30;

/** What `createProvider` was given. It lasts as long as the process. */
export interface ResourceProvider {
  definitions: ReadonlyMap<string, ResourceDefinition>;
  /** They serve every type that has no definition. */
  cdkHandlers?: CdkHandlers;
  /** Runs `core` inside the user's middleware, and resolves to whatever that returns. */
  runMiddleware(
    request: ResourceRequest,
    lambdaContext: Context,
    core: (request: ResourceRequest) => Promise<ResourceResponse>,
  ): Promise<unknown>;
  recentUpdates: RecentUpdates;
}

/** One invocation of the function. It may carry several requests. */
export interface ProviderInvocation {
  services: ProviderServices;
  lambdaContext: Context;
  id: string;
  functionName: string;
  startedAt: number;
  /** When hooks must stop, to leave time for the response. */
  hookDeadline: number;
  /** Just before Lambda's timeout. */
  endsAt: number;
}

/** One request in one invocation. */
export interface RequestContext {
  provider: ResourceProvider;
  invocation: ProviderInvocation;
  message: ProviderMessage;
  /** The message's request. Inside the middleware, it is what that passed on. */
  request: ResourceRequest;
  leased: LeasedRecord;
  log: Log;
  redactor: Redactor;
  resolveSecret: HookContext['resolveSecret'];
  /** When the running hooks must stop. */
  deadline: number;
  /** Aborted at `deadline`, or by an uncaught error. */
  signal: AbortSignal;
  trace: RequestTrace;
}

/** How far the work has come. The failure response is built from it when a hook hangs or the ledger fails. */
export interface RequestTrace {
  runningHook?: string;
  /** The status that `ready` or `delete` last reported. */
  lastStatus?: string;
  /** The id that `create` last gave. */
  createdId?: string;
  /** A `cleanup` message is on the queue already. */
  isCleanupScheduled?: boolean;
}

export function describeInvocation(
  services: ProviderServices,
  lambdaContext: Partial<Context> = {},
): ProviderInvocation {
  const startedAt = Date.now();
  const remainingMs = Math.min(lambdaContext.getRemainingTimeInMillis?.() ?? DEFAULT_INVOCATION_MS, MAX_TIMER_MS);
  const reserveMs = Math.min(MAX_RESPONSE_RESERVE_MS, remainingMs * 0.3);
  return {
    services,
    lambdaContext: lambdaContext as Context,
    id: lambdaContext.awsRequestId ?? '',
    functionName: lambdaContext.functionName ?? process.env.AWS_LAMBDA_FUNCTION_NAME ?? 'provider',
    startedAt,
    hookDeadline: startedAt + remainingMs - reserveMs,
    endsAt: startedAt + remainingMs - reserveMs / 10,
  };
}

export function createRequestContext(
  provider: ResourceProvider,
  invocation: ProviderInvocation,
  message: ProviderMessage,
  ledger: Ledger,
): RequestContext {
  const { request } = message;
  const { log, redactor } = createRequestLog(request, invocation);
  return {
    provider,
    invocation,
    message,
    request,
    leased: new LeasedRecord(ledger, describeIncoming(message, Date.now()), invocation.id, log),
    log,
    redactor,
    resolveSecret: createSecretResolver(redactor),
    deadline: invocation.hookDeadline,
    signal: new AbortController().signal,
    trace: {},
  };
}

/** A log whose lines carry the request's ids, and the redactor through which it writes. */
export function createRequestLog(
  request: ResourceRequest,
  invocation: ProviderInvocation,
): { log: Log; redactor: Redactor } {
  const redactor = createRedactor();
  // Whoever holds the ResponseURL can respond for the resource.
  const url = URL.parse(request.ResponseURL);
  if (url) {
    const credentials = [...url.searchParams].filter(([name]) => /Signature|Token|Credential|AccessKey/i.test(name));
    redactor.add([request.ResponseURL, url.search.slice(1), credentials.map(([, value]) => value)]);
  }
  const fields = {
    stackId: request.StackId,
    logicalResourceId: request.LogicalResourceId,
    requestId: request.RequestId,
    requestType: request.RequestType,
    resourceType: request.ResourceType,
    invocationId: invocation.id,
  };
  // A short secret may happen to occur in an id, and redacting it there would give it away.
  const ids = new Set<unknown>(Object.values(fields));
  const redact = (text: string): string => (ids.has(text) ? text : redactor.redact(text));
  return { log: createLog({ fields, redact, write: invocation.services.writeLog }), redactor };
}

export function findCdkHandlers({ definitions, cdkHandlers }: ResourceProvider, type: string): CdkHandlers | undefined {
  return definitions.has(type) ? undefined : cdkHandlers;
}

export function getDefinition({ definitions }: ResourceProvider, type: string): ResourceDefinition {
  const definition = definitions.get(type);
  if (definition) return definition;
  const known = [...definitions.keys()];
  throw new Error(`This provider has no type ${type}${didYouMean(String(type), known)}. It has: ${known.join(', ')}`);
}

/** Calls a hook with what every hook is given, unless time has run out. */
export async function callHook<Value>(
  context: RequestContext,
  name: string,
  call: (hookContext: HookContext) => Value,
): Promise<Awaited<Value>> {
  const { request, signal, log, resolveSecret, leased, redactor, trace } = context;
  const { id, token, isRetry, startedAt } = leased.requestRecord;
  signal.throwIfAborted();
  trace.runningHook = name;
  try {
    return await call({
      request,
      signal,
      log,
      resolveSecret,
      startedAt,
      owner: getOwner(request),
      token: isRetry ? id : token,
      deadline: getServiceDeadline(request, startedAt),
      timeLeftMs: () => Math.max(0, context.deadline - Date.now()),
      redact: redactor.add,
    });
  } finally {
    trace.runningHook = undefined;
  }
}

/** Awaits a call to AWS for at most half of the time that is left, so that a response can still be sent. */
export function awaitBeforeResponse<Value>(
  context: RequestContext,
  service: string,
  call: Promise<Value>,
): Promise<Value> {
  return awaitReply(service, getCallDeadline(context), call);
}

export function getCallDeadline({ invocation, request, leased }: RequestContext): number {
  const now = Date.now();
  const timesOutAt = leased.requestRecord.startedAt + getServiceTimeoutMs(request);
  return (now + Math.min(invocation.endsAt, timesOutAt > now ? timesOutAt : Infinity)) / 2;
}

/** Sends the message back to the provider's own queue, with some changes. */
export async function enqueueContinuation(
  { message, invocation, leased }: RequestContext,
  changes: Partial<ProviderMessage>,
  delaySeconds: number,
): Promise<void> {
  const next = { ...message, provider: invocation.functionName, startedAt: leased.requestRecord.startedAt, ...changes };
  await invocation.services.enqueue?.(encodeMessage(next), delaySeconds);
}

/** Never throws: a lease that is not released expires, which only delays the next request by some seconds. */
export function releaseLease(
  { leased, log }: RequestContext,
  deadline: number,
  edit?: (record: ResourceRecord) => void,
): Promise<void> {
  return awaitReply('S3', deadline, leased.release(edit)).catch((error) =>
    log.warn('the lease was not given up', { error: messageOf(error) }),
  );
}

export function createTimeoutError({ request, trace }: RequestContext, limit: 'ServiceTimeout' | 'function'): Error {
  const where = trace.runningHook ? ` in the ${trace.runningHook} hook` : '';
  const before =
    limit === 'function'
      ? "the Lambda function's timeout"
      : `ServiceTimeout (${getServiceTimeoutMs(request) / 1000} s)`;
  const status = trace.lastStatus === undefined ? '' : `. Last status: ${trace.lastStatus}`;
  return Object.assign(new Error(`Timed out${where}, just before ${before}${status}`), { name: 'TimeoutError' });
}

/** Runs `work` until the context's deadline, for work that CloudFormation is not waiting for. */
export function runUntilDeadline<Result>(
  context: RequestContext,
  work: (context: RequestContext) => Promise<Result>,
): Promise<Result> {
  const { deadline, log, leased } = context;
  return runWithDeadline(
    { deadline, log, createTimeoutError: () => createTimeoutError(context, 'function') },
    (signal) =>
      work({ ...context, signal }).finally(() => {
        // Work that outlives its invocation takes the lease again, which would then be renewed for ever.
        if (signal.aborted && leased.wasReleased) return releaseLease(context, Date.now() + LATE_RELEASE_MS);
      }),
  );
}

/** The Reason that CloudFormation gets for whatever was thrown. It is not redacted yet. */
export function describeThrown(thrown: unknown): string {
  const message = messageOf(thrown);
  // The error of `fetch` keeps the real cause out of its message.
  if (message === 'fetch failed' && thrown instanceof Error) return `${message}: ${messageOf(thrown.cause)}`;
  return message.trim() === '' ? 'An error without a message was thrown' : message;
}
