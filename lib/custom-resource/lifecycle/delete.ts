// Deletes physical resources: the one that a Delete names, and the orphans for which no Delete will come.

import { callHook, describeThrown, type RequestContext, runUntilDeadline } from '../context.ts';
import { guessIdIssuer, isGeneratedPhysicalId, isPlaceholderId } from '../protocol/physical-id.ts';
import { getOwnProperties } from '../protocol/request.ts';
import {
  findPhysicalResource,
  getRequestRecord,
  hasOrphans,
  type PhysicalResourceRecord,
  type RequestRecord,
} from '../state/record.ts';
import {
  claimCleanupTask,
  forgetPhysicalResource,
  putPhysicalResource,
  recordPhysicalResource,
} from '../state/transitions.ts';
import type { Progress, Properties, ResourceDefinition } from '../types.ts';
import { callFind } from './create.ts';
import { checkIdOrigin, findReasonToSpare, getMappedDefinition, refuseSharedInheritedId } from './foreign-ids.ts';
import { releasePhysicalId } from './holds.ts';
import { canFind, isCausedByInvalid, parseApplied, parseLeniently, parseStored } from './properties.ts';
import { isTakeoverRolledBack, undoTakeover } from './takeover.ts';
import { type PollResult, poll, toProgress } from './wait.ts';

/** This long after a `create` whose outcome is unknown, a resource of the same name may well be someone else's. */
const MAX_UNKNOWN_CREATE_AGE_MS = 3 * 3_600_000;
const MAX_ORPHAN_DELAY_MS = 10_000;

export async function handleDelete(context: RequestContext): Promise<PollResult> {
  const rawProps = getOwnProperties(context.request.ResourceProperties);
  const resource = await findResourceToDelete(context, rawProps);
  if (resource) {
    const result = await deleteNamedResource(context, resource, rawProps);
    if (result.kind === 'done' && hasOrphans(context.leased.record)) await tryDeletingOrphans(context);
    return result;
  }
  // This is how the Delete of a cancelled Create ends: state/arrival.ts has marked what that created as an orphan.
  context.log.info('this id was never issued or is deleted already, so delete is not called with it');
  return poll(context, () => deleteOrphans(context));
}

/**
 * Once a Delete has its response, CloudFormation may delete a provider that is in the same stack, with its role and its
 * queue. So orphans get one short attempt before the response. A failure does not fail the Delete: cleanup.ts goes on.
 * https://docs.aws.amazon.com/AWSCloudFormation/latest/TemplateReference/aws-attribute-dependson.html
 */
async function tryDeletingOrphans(context: RequestContext): Promise<void> {
  const deadline = Math.min(Date.now() + MAX_ORPHAN_DELAY_MS, (Date.now() + context.deadline) / 2);
  await runUntilDeadline({ ...context, deadline, trace: {} }, deleteOrphans).catch((error) =>
    context.log.warn('what an unfinished request left behind was not removed before the response', { error }),
  );
}

async function deleteNamedResource(
  context: RequestContext,
  resource: PhysicalResourceRecord,
  rawProps: Properties,
): Promise<PollResult> {
  const origin = await checkIdOrigin(context, resource, rawProps);
  if (origin.kind === 'foreign') throw new Error(origin.refusal);
  if (origin.kind === 'doubtful') context.log.warn(origin.warning);
  const polled = await poll(context, (state) => deleteResource(context, resource, state, rawProps));
  return polled.kind === 'done' && origin.kind === 'doubtful'
    ? { status: polled.status ?? origin.warning, kind: 'done' }
    : polled;
}

/** The resource that the Delete names, or undefined if nothing real has that id. */
async function findResourceToDelete(
  context: RequestContext,
  props: Properties,
): Promise<PhysicalResourceRecord | undefined> {
  const { record, requestRecord } = context.leased;
  const { physicalId: id, type, propsHash } = requestRecord;
  const known = findPhysicalResource(record, id);
  if (known || !id || isPlaceholderId(id)) return known;

  const assumed: PhysicalResourceRecord = { id, type, state: 'DELETING', props, propsHash, propsAssumed: true };
  const isGenerated = isGeneratedPhysicalId(id, context.request);
  const undoneCreates = record.requests.filter(({ deletedAs }) => deletedAs === id);
  if (record.sawCreate) {
    // The record has every id, except that of a Create which lost access to the ledger before it could save it.
    const hasEnded = (create: RequestRecord): boolean =>
      !record.leases.some(({ requestRecordId }) => requestRecordId === create.id);
    const isUnrecorded = undoneCreates.some((create) => create.creatingProps && hasEnded(create));
    // Or another framework has served the resource in between, and issued an id that the record has never seen.
    const isForeign =
      guessIdIssuer(id, context.request) !== undefined &&
      undoneCreates.length === 0 &&
      !record.requests.some(({ response }) => response?.Status === 'SUCCESS' && response.PhysicalResourceId === id);
    return (isUnrecorded || isForeign) && !isGenerated ? assumed : undefined;
  }
  // The resource is older than the record, or there is no ledger.
  if (!isGenerated) return undoneCreates.length > 0 ? undefined : assumed;
  const definition = context.provider.definitions.get(type);
  if (!definition?.find) return undefined;
  const properties = await parseLeniently(context, definition, props);
  return !properties.invalidReason && (await callFind(context, definition, properties))?.id === id
    ? assumed
    : undefined;
}

/** Makes one call of the `delete` hook, unless the resource is not this logical id's to delete. */
async function deleteResource(
  context: RequestContext,
  resource: PhysicalResourceRecord,
  state: unknown,
  rawProps?: Properties,
): Promise<Progress> {
  const { id, adopted } = resource;
  const definition = getMappedDefinition(context, resource.type);
  const isRolledBack = state === undefined && (await isTakeoverRolledBack(context, definition, resource));
  const caveat = isRolledBack ? await undoTakeover(context, definition, resource) : '';
  // A retained resource goes back to being retained, and stays held.
  const retained = isRolledBack ? resource.takeover?.retained : undefined;
  const holders = retained ? [] : await releaseForGood(context, definition, resource, isRolledBack);

  const reasonToSpare = definition.delete && findReasonToSpare(context, id);
  if (reasonToSpare) context.log.warn(reasonToSpare);

  let progress: Progress = { done: true };
  if (adopted) progress.status = `${id} was adopted, so it is not deleted${caveat}`;
  else if (reasonToSpare) progress.status = reasonToSpare;
  else if (definition.delete && holders.length > 0)
    progress.status = `${id} is not deleted, since ${holders.join(', ')} now holds it${caveat}`;
  else if (definition.delete) progress = await callDelete(context, definition, resource, state, rawProps);
  if (!progress.done) return progress;

  context.leased.changeWithNextWrite((record) => {
    // A later request may have created the resource again while a `delete` hook ran on past its deadline.
    const current = findPhysicalResource(record, id);
    if (current?.state !== 'DELETING' && current?.state !== 'ORPHANED') return;
    if (retained) putPhysicalResource(record, structuredClone(retained));
    else forgetPhysicalResource(record, id);
  });
  return progress;
}

/** Resolves to the logical ids that still hold the resource. An adopted one stays, so its last properties are kept. */
async function releaseForGood(
  context: RequestContext,
  definition: ResourceDefinition,
  resource: PhysicalResourceRecord,
  isRolledBack: boolean,
): Promise<string[]> {
  const { id, adopted, props, propsAssumed, appliedAt = 0 } = resource;
  const { StackId: stackId, LogicalResourceId: logicalId } = context.request;
  const left = isRolledBack ? 'unchanged' : { stackId, logicalId, id, props, propsAssumed, appliedAt, released: true };
  const others = await releasePhysicalId(context, definition, id, adopted ? left : undefined);
  if (definition.delete) await refuseSharedInheritedId(context, resource, others);
  return [...new Set(others.map((holder) => holder.logicalId))];
}

async function callDelete(
  context: RequestContext,
  definition: ResourceDefinition,
  resource: PhysicalResourceRecord,
  state: unknown,
  rawProps?: Properties,
): Promise<Progress> {
  const { id } = resource;
  const properties = await parseApplied(context, definition, resource, rawProps);
  const { props, invalidReason } = properties;
  if (invalidReason && state === undefined) {
    context.log.warn('deleting with properties that the schema refuses', { reason: invalidReason });
  }
  try {
    return toProgress(await callHook(context, 'delete', (hook) => definition.delete?.({ ...hook, id, props, state })));
  } catch (error) {
    if (!isCausedByInvalid(properties, error)) throw error;
    const status = `${id} may be left behind: delete cannot handle its properties (${describeThrown(error)}). ${invalidReason}`;
    return { done: true, status };
  }
}

/**
 * Deletes physical resources whose ids CloudFormation never received, so it will never send a Delete for them: the work
 * of cancelled Creates and of failed replacements. Tries each once, and then throws the first error.
 * See docs/assumptions.md#custom-resources.
 */
export async function deleteOrphans(context: RequestContext): Promise<Progress> {
  const { leased } = context;
  const tried = new Set<string>();
  const errors: unknown[] = [];
  let progress: Progress = { done: true };
  for (;;) {
    const task = await leased.change((record) => claimCleanupTask(record, leased.leaseId, Date.now(), tried));
    if (!task) break;
    tried.add(task.kind === 'orphan' ? task.resource.id : task.requestRecord.id);
    try {
      if (task.kind === 'unknownCreate') await findUnknownCreate(context, task.requestRecord);
      else progress = (await deleteOrphan(context, task.resource)) ?? progress;
    } catch (error) {
      errors.push(error);
    }
  }
  if (errors.length > 0) throw errors[0];
  return progress;
}

/** Resolves to the progress if the `delete` hook is not done. */
async function deleteOrphan(context: RequestContext, orphan: PhysicalResourceRecord): Promise<Progress | undefined> {
  context.log.info('removing what an unfinished request left behind', { physicalId: orphan.id });
  const { done, status, state, retryInSeconds } = await deleteResource(context, orphan, orphan.deleteState);
  if (done) return undefined;
  await context.leased.change((record) => {
    const current = findPhysicalResource(record, orphan.id);
    if (current) current.deleteState = state;
  });
  return { done, status, retryInSeconds };
}

/** Asks `find` what became of a `create` that crashed, hung or got no reply. What it made is recorded as an orphan. */
async function findUnknownCreate(
  context: RequestContext,
  { id, type, creatingProps: props = {}, startedAt }: RequestRecord,
): Promise<void> {
  const definition = getMappedDefinition(context, type);
  const properties = await parseStored(context, definition, props);
  const found = await callFind(context, definition, properties);
  const isOurs = found?.ours ?? Date.now() - startedAt < MAX_UNKNOWN_CREATE_AGE_MS;
  if (!canFind(definition, properties.props) && definition.delete) {
    context.log.warn('a create was cut short before it named its work. Without a find hook, that may be left behind');
  }
  await context.leased.change((record) => {
    if (found && isOurs) recordPhysicalResource(record, id, { id: found.id, props });
    else getRequestRecord(record, id).creatingProps = undefined;
  });
}
