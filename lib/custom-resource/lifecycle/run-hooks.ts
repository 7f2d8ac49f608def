// Runs the middleware and the hooks that a request calls for, and turns whatever they do into a result.

import { isObject } from '../../input/json.ts';
import { createTimeoutError, describeThrown, findCdkHandlers, type RequestContext } from '../context.ts';
import { runWithDeadline } from '../deadline.ts';
import { flattenAttributes } from '../protocol/attributes.ts';
import { checkPhysicalId, getPlaceholderId } from '../protocol/physical-id.ts';
import { getOwnProperties, getServiceDeadline } from '../protocol/request.ts';
import { checkResponseSize, trimReason } from '../protocol/response.ts';
import { getAppliedHashes, hashSecrets } from '../secret-rotation.ts';
import {
  type AppliedResult,
  type CfnResponse,
  findPhysicalResource,
  getRequestRecord,
  isPending,
  type ResourceRecord,
} from '../state/record.ts';
import { type FinalResult, SUPERSEDED_REASON } from '../state/transitions.ts';
import type { ResourceDefinition, ResourceResponse } from '../types.ts';
import { runCdkHandlers } from './cdk-handlers.ts';
import { callFind, createOrTakeOver } from './create.ts';
import { handleDelete } from './delete.ts';
import { checkIdOrigin, getMappedDefinition, refuseUnlessRollback } from './foreign-ids.ts';
import {
  evaluateOption,
  type ParsedProperties,
  parseLeniently,
  parseStored,
  parseStrictly,
  redactSecretProperties,
} from './properties.ts';
import { confirmRollback } from './rollback.ts';
import { handleUpdate } from './update.ts';
import { type InProgress, type LifecycleResult, waitUntilReady } from './wait.ts';

/** Twice what fits in a response. The rest need not be stored. */
const MAX_REASON_LENGTH = 8192;

export type HookResult = FinalResult | InProgress;

/** Never throws. `onLateEnd` is called if the hooks ignore their deadline and end after it. */
export async function runHooks(context: RequestContext, onLateEnd: () => void): Promise<HookResult> {
  const { provider, request, leased, invocation, log, redactor, trace } = context;
  if (!isPending(leased.requestRecord)) return { kind: 'failed', reason: SUPERSEDED_REASON };
  const serviceDeadline = getServiceDeadline(request, leased.requestRecord.startedAt);
  const deadline = Math.min(serviceDeadline, invocation.hookDeadline);
  const timeoutError = (): Error =>
    createTimeoutError(context, deadline === serviceDeadline ? 'ServiceTimeout' : 'function');
  trace.lastStatus = leased.requestRecord.wait?.status;
  try {
    const schema = provider.definitions.get(request.ResourceType)?.schema;
    redactSecretProperties(redactor, schema, request.ResourceProperties);
    redactSecretProperties(redactor, schema, request.OldResourceProperties);
    if (Date.now() >= deadline) throw timeoutError();
    return await runWithDeadline({ deadline, createTimeoutError: timeoutError, log }, (signal) =>
      runInMiddleware({ ...context, signal, deadline }).finally(() => signal.aborted && onLateEnd()),
    );
  } catch (error) {
    log.error('the request failed', { error });
    return { kind: 'failed', reason: redactor.redact(describeThrown(error)).slice(0, MAX_REASON_LENGTH) };
  }
}

async function runInMiddleware(context: RequestContext): Promise<HookResult> {
  const { provider, invocation, leased, trace } = context;
  const hooks: { result?: LifecycleResult; failure?: { error: unknown } } = {};
  const returned = await provider.runMiddleware(
    structuredClone(context.request),
    invocation.lambdaContext,
    async (request) => {
      try {
        hooks.result = await runLifecycle({ ...context, request });
      } catch (error) {
        hooks.failure = { error };
        throw error;
      }
      return hooks.result.kind === 'done' ? structuredClone(hooks.result.response) : { Status: 'IN_PROGRESS' };
    },
  );

  // middy takes any value that a middleware returns for the response, often by accident. Only a Status makes it count.
  const edited = isObject(returned) ? (returned as Partial<ResourceResponse>) : {};
  if (edited.Status === 'FAILED') throw edited.Reason ?? hooks.failure?.error ?? 'A middleware failed the request';
  if (hooks.result?.kind === 'inProgress') return hooks.result;
  const original = hooks.result?.response;
  const response = edited.Status === 'SUCCESS' ? edited : original;
  if (!response) {
    throw hooks.failure
      ? hooks.failure.error
      : new Error('A middleware ended the request with no Status of SUCCESS or FAILED');
  }
  const { physicalId, id } = leased.requestRecord;
  const givenId = original?.PhysicalResourceId ?? physicalId ?? trace.createdId ?? response.PhysicalResourceId;
  const checkedId = checkPhysicalId(givenId ?? getPlaceholderId(id), 'A middleware');
  const NoEcho = response.NoEcho ?? original?.NoEcho;
  return { kind: 'response', response: buildSuccessResponse(context, checkedId, { ...response, NoEcho }) };
}

function buildSuccessResponse(
  { provider, request, redactor }: RequestContext,
  PhysicalResourceId: string,
  { Data, Reason, NoEcho }: Partial<ResourceResponse>,
): CfnResponse {
  // The CDK's framework sends Data as it is, and templates may depend on that.
  const attributes = findCdkHandlers(provider, request.ResourceType) ? (Data ?? {}) : flattenAttributes(Data);
  const response: CfnResponse = {
    Status: 'SUCCESS',
    PhysicalResourceId,
    Reason: Reason ? redactor.redact(String(Reason)) : undefined,
    Data: Object.keys(attributes).length > 0 ? attributes : undefined,
    // An attribute that repeats a secret must not be shown either.
    NoEcho: NoEcho || redactor.isIn(attributes) ? true : undefined,
  };
  checkResponseSize(response, request);
  return trimReason(response, request);
}

/** Does what the request asks, or as much of it as this invocation should. Throws if it fails. */
async function runLifecycle(context: RequestContext): Promise<LifecycleResult> {
  const { requestType, type, physicalId, result: earlierResult } = context.leased.requestRecord;
  if (requestType !== 'Create' && requestType !== 'Update' && requestType !== 'Delete') {
    throw new Error(`RequestType must be Create, Update or Delete, not ${requestType}`);
  }
  const cdkHandlers = findCdkHandlers(context.provider, type);
  if (cdkHandlers) return runCdkHandlers(context, cdkHandlers);
  if (requestType === 'Delete') {
    const polled = await handleDelete(context);
    if (polled.kind === 'inProgress') return polled;
    return { kind: 'done', response: { Status: 'SUCCESS', PhysicalResourceId: physicalId, Reason: polled.status } };
  }

  if (!earlierResult) await confirmRollback(context);
  const { response, warning } = earlierResult ? {} : await handleForeignId(context);
  if (response) return { kind: 'done', response };

  const definition = getMappedDefinition(context, type);
  // A later poll finds the result of `create` or `update` in the record, and goes straight on to `ready`.
  const { result, properties, isUnchanged } = earlierResult
    ? {
        result: earlierResult,
        properties: await parseStored(context, definition, earlierResult.props),
        isUnchanged: false,
      }
    : await createOrUpdate(context, definition);
  if (result.noEcho) context.redactor.add(result.data);
  if (definition.ready && !isUnchanged) {
    const polled = await waitUntilReady(context, definition, properties, result);
    if (polled.kind === 'inProgress') return { ...polled, result };
  }
  const { id: PhysicalResourceId, data: Data, noEcho: NoEcho } = result;
  return { kind: 'done', response: { Status: 'SUCCESS', PhysicalResourceId, Data, NoEcho, Reason: warning } };
}

/**
 * Throws for an Update of an id that the hooks do not know, and gives the response to its rollback. For an id that is
 * only doubtful, it gives a warning for the response.
 */
async function handleForeignId(context: RequestContext): Promise<{ response?: ResourceResponse; warning?: string }> {
  const { leased, request, log } = context;
  const resource = findPhysicalResource(leased.record, leased.requestRecord.physicalId);
  if (!resource) return {};
  const rawProps = getOwnProperties(request.ResourceProperties);
  const origin = await checkIdOrigin(context, resource, rawProps);
  if (origin.kind === 'known') return {};
  if (origin.kind === 'doubtful') {
    log.warn(origin.warning);
    return { warning: origin.warning };
  }
  const { data, props } = await refuseUnlessRollback(context, resource, origin, rawProps);
  const NoEcho = evaluateOption(getMappedDefinition(context, resource.type).noEcho, props);
  return { response: { Status: 'SUCCESS', PhysicalResourceId: resource.id, Data: data, NoEcho } };
}

async function createOrUpdate(
  context: RequestContext,
  definition: ResourceDefinition,
): Promise<{ result: AppliedResult; properties: ParsedProperties; isUnchanged: boolean }> {
  const { leased, request, redactor } = context;
  const { id, physicalId, rollsBackTo, propsHash } = leased.requestRecord;
  const resource = findPhysicalResource(leased.record, physicalId);
  const wasApplied = resource?.propsHash === propsHash && !resource.propsAssumed;
  const isIntact = wasApplied && !resource.attemptedProps;
  // A rollback returns to properties that were once applied, whatever the schema says of them today.
  const parse = rollsBackTo !== undefined || wasApplied ? parseLeniently : parseStrictly;
  const properties = isIntact
    ? await parseStored(context, definition, resource.props)
    : await parse(context, definition, getOwnProperties(request.ResourceProperties));

  const outcome = resource
    ? await handleUpdate(context, definition, resource, properties)
    : await createOrTakeOver(context, definition, properties, await callFind(context, definition, properties));

  const noEcho = evaluateOption(definition.noEcho, properties.props);
  // Secret attributes are stored only for a type that has no `update` to give them again.
  const keepData = definition.keepData ?? !(definition.update && (noEcho || redactor.isIn(outcome.data)));
  const isUnchanged = isIntact && resource.data !== undefined;
  // An Update that calls no hook leaves the resource with the secrets that it had.
  const secrets =
    isUnchanged || (isIntact && !definition.update)
      ? getAppliedHashes(resource)
      : await hashSecrets(context, definition, properties).catch((error) => {
          // The resource has been changed, so the request succeeds even without a hash.
          context.log.warn('a rotation of its secrets will not be noticed', { error });
          return undefined;
        });
  const result = { ...outcome, props: properties.stored, noEcho, keepData, ...(secrets && { secrets }) };
  const saved = structuredClone(result);
  const saveResult = (record: ResourceRecord): void => {
    const requestRecord = getRequestRecord(record, id);
    if (isPending(requestRecord)) requestRecord.result = structuredClone(saved);
  };
  // Without a wait, the response is recorded next.
  if (definition.ready) await leased.change(saveResult);
  else leased.changeWithNextWrite(saveResult);
  return { result, properties, isUnchanged };
}
