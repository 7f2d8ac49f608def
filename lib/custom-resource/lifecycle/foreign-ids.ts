// A provider that takes over from another receives the physical ids that the other one issued, and most of those do not
// identify the real resource. Given such an id, `delete` would miss the resource, or would find it by its properties
// and destroy it after `create` has given it a new id. So the `migrateId` hook translates such an id, and without the
// hook the request is refused. CloudFormation keeps the old id, so nothing is replaced, and only the hooks see the
// translated one.

import { callHook, describeThrown, getDefinition, type RequestContext } from '../context.ts';
import { flattenAttributes } from '../protocol/attributes.ts';
import { checkPhysicalId, guessIdIssuer } from '../protocol/physical-id.ts';
import { getOwnProperties } from '../protocol/request.ts';
import type { Holder } from '../state/holders.ts';
import { findPhysicalResource, getHookId, type PhysicalResourceRecord } from '../state/record.ts';
import type { Attributes, Found, HookContext, IdIssuer, Properties, ResourceDefinition } from '../types.ts';
import { callFind } from './create.ts';
import { holdPhysicalId, releasePhysicalId } from './holds.ts';
import { canFind, type ParsedProperties, parseApplied, parseLeniently } from './properties.ts';
import { isRollback } from './rollback.ts';

const ISSUER_NAMES: Record<IdIssuer, string> = {
  'cfn-response': 'a log stream, as cfn-response gives',
  crhelper: 'an id that crhelper made up',
  cdk: "a request's id, as the CDK's provider framework gives",
};
const ADVICE = 'a migrateId hook that returns the real id, such as migrateId: ({ props }) => props.Name';
/**
 * A ServiceToken cannot change, so a function that took the place of one of the CDK's still has its generated name.
 * That holds the logical id, such as `ProviderframeworkonEvent83C1D0A7` or `CustomThingCustomResourceProviderHandler…`,
 * which CloudFormation cuts short to fit the name into 64 characters. See docs/assumptions.md#custom-resources.
 */
const CDK_FUNCTION_NAME = /frameworkon|^(?=.{63}).*fram(?:e|ew|ewo|ewor|ework|eworko)?-\w+$|-Custom\w+CustomResourcePr/;

export type IdOrigin =
  /** The hooks know the id, or the one that it is mapped to. */
  | { kind: 'known' }
  /**
   * A UUID that the type has probably issued itself, although nothing proves it. The request goes ahead, and the warning
   * is in the log and the response. Stack events leave it out: see docs/assumptions.md#custom-resources.
   */
  | { kind: 'doubtful'; warning: string }
  | { kind: 'foreign'; refusal: string; found?: Found };

/** The type's definition, with hooks that are given and may return mapped ids in the place of CloudFormation's. */
export function getMappedDefinition(context: RequestContext, type: string): ResourceDefinition {
  const { provider, leased, request } = context;
  const definition = getDefinition(provider, type);
  const inherited = definition.delete && findInheritedResource(context);
  const hasMappedIds = leased.record.physicalResources.some(({ mappedId }) => mappedId);
  if (!definition.migrateId && !hasMappedIds && !inherited) return definition;

  const toHookId = (id: string): string => getHookId(leased.record, id);
  const toPhysicalId = (id: string): string => {
    const mapped = leased.record.physicalResources.filter(({ mappedId }) => mappedId === String(id));
    return (mapped.find((resource) => resource.id === request.PhysicalResourceId) ?? mapped[0])?.id ?? id;
  };
  const withPhysicalId = <Result extends { id: string }>(result: Result): Result =>
    result && { ...result, id: toPhysicalId(result.id) };

  const hooks: Partial<ResourceDefinition> = {
    canonicalId: (id) => definition.canonicalId?.(toHookId(id)) ?? toHookId(id),
    async create(input) {
      let provisionalId: string | undefined;
      const created = (id: string): Promise<void> => {
        if (inherited && mapIfOverwritten(context, inherited.id, id)) provisionalId = id;
        return input.created(toPhysicalId(id));
      };
      const result = await definition.create({ ...input, created });
      if (inherited && mapIfOverwritten(context, inherited.id, result?.id)) {
        // Other logical ids may have the same made-up id, and this hold would spare their resources.
        await leased.ledger.holders.release({ type, id: inherited.id });
      } else if (provisionalId !== undefined) {
        await releasePhysicalId(context, definition, provisionalId);
      }
      return withPhysicalId(result);
    },
  };
  if (definition.find) {
    hooks.find = async (input) => {
      const found = await definition.find?.({ ...input, isRecorded: (id) => input.isRecorded(toPhysicalId(id)) });
      return found ? withPhysicalId(found) : undefined;
    };
  }
  for (const name of ['update', 'delete', 'ready', 'read', 'replaceOn', 'cannotRepair'] as const) {
    const hook: unknown = definition[name];
    if (typeof hook !== 'function') continue;
    Object.assign(hooks, {
      [name]: (input: { id: string }) => hook.call(definition, { ...input, id: toHookId(input.id) }),
    });
  }
  return Object.setPrototypeOf(hooks, definition);
}

/** The resource that an Update names, if the ledger shows that no hook has created it or mapped its id. */
function findInheritedResource({
  leased: { ledger, record, requestRecord },
}: RequestContext): PhysicalResourceRecord | undefined {
  if (!ledger.isShared || requestRecord.requestType !== 'Update') return undefined;
  const resource = findPhysicalResource(record, requestRecord.physicalId);
  return isInherited(resource) ? resource : undefined;
}

function isInherited(resource: PhysicalResourceRecord | undefined): boolean {
  return resource !== undefined && !resource.createdBy && !resource.mappedId;
}

/**
 * An earlier provider may have made up an id of any shape, such as a constant. If an Update's `create` gives as its id
 * a property that has not changed, the old resource had that id too, and has just been overwritten. The old id is then
 * kept, because CloudFormation would follow a new one with a Delete, in the clean-up or in a rollback. The last id
 * that `create` gives decides, since an earlier one may be provisional. Returns whether the old id is kept.
 */
function mapIfOverwritten({ leased, request, log }: RequestContext, id: string, createdId: string): boolean {
  const before = getOwnProperties(request.OldResourceProperties);
  const after = getOwnProperties(request.ResourceProperties);
  const isUnchangedName = Object.keys(after).some((key) => after[key] === createdId && before[key] === createdId);
  // A type may take its id from one property or another, as in `Alias ?? Name`, or add an optional one to the name.
  const isJoinedToName = (part: string): boolean =>
    (id.startsWith(createdId) && id.endsWith(part)) || (id.startsWith(part) && id.endsWith(createdId));
  const isOwnId = Object.entries(before).some(
    ([key, value]) => value === id || (value && !after[key] && isJoinedToName(String(value))),
  );
  const mappedId = isUnchangedName && !isOwnId ? createdId : undefined;
  if (mappedId === findPhysicalResource(leased.record, id)?.mappedId) return mappedId !== undefined;
  leased.changeWithNextWrite((record) => {
    const known = findPhysicalResource(record, id);
    if (known) known.mappedId = mappedId;
  });
  if (mappedId === undefined) return false;
  log.warn(`create has overwritten ${createdId}, so the id ${id} now stands for that. Give the type ${ADVICE}`);
  return true;
}

/** Tells whose id an Update or a Delete names, and records what `migrateId` maps it to. */
export async function checkIdOrigin(
  context: RequestContext,
  resource: PhysicalResourceRecord,
  rawProps: Properties,
): Promise<IdOrigin> {
  const { provider, request } = context;
  const definition = getDefinition(provider, resource.type);
  const { id, createdBy, mappedId } = resource;
  const issuer = guessIdIssuer(id, request);
  // An id that the old code made up has no form to recognise, but `find` can show that the resource has another.
  const isSuspect = issuer !== undefined || (!definition.migrateId && isNewToLedger(context, resource));
  // A type without `delete` can neither destroy nor leak a resource.
  const isAtRisk = isSuspect && definition.delete !== undefined && mappedId === undefined;
  if (createdBy !== undefined || !(isAtRisk || definition.migrateId) || isMappingFinal(context, resource)) {
    return { kind: 'known' };
  }

  const { properties, found } = await lookUpResource(context, definition, resource, rawProps);
  if (found && found.id === id) return recordMappedId(context, resource, id);
  if (definition.migrateId) {
    const { props } = properties;
    const mapped = await callHook(context, 'migrateId', (hook) =>
      definition.migrateId?.({ ...hook, id, props, issuer }),
    );
    if (mapped !== undefined && mapped !== null) {
      return recordMappedId(context, resource, checkPhysicalId(mapped, 'migrateId'));
    }
  }
  if (!isAtRisk) return { kind: 'known' };
  // After a replacement, `find` may give the new resource, which says nothing of the old one's id.
  if (!issuer && (!isOtherId(definition, found, id) || findPhysicalResource(context.leased.record, found?.id))) {
    if (!found) context.log.warn(`If ${definition.type} did not issue the id ${id}, give the type ${ADVICE}`);
    return { kind: 'known' };
  }

  const appearance = issuer
    ? `${id} looks like ${ISSUER_NAMES[issuer]}`
    : `${id} is not ${found?.id}, which find gives`;
  if (issuer === 'cdk' && !isOtherId(definition, found, id) && !hasSignsOfCdk(context)) {
    if (found) return { kind: 'known' };
    // If `find` sees nothing, the resource may be gone, or may lack the tag by which the type finds its own.
    if (found === null || !isNewToLedger(context, resource)) {
      const warning = `${appearance}. If ${definition.type} did not issue it, the resource may be left behind: give the type ${ADVICE}`;
      return { kind: 'doubtful', warning };
    }
  }
  const ownIdAdvice = issuer === 'cdk' ? ', or ({ id }) => id if the type issued this id itself' : '';
  const cure = definition.migrateId
    ? 'Its migrateId hook must return the real id'
    : `Give the type ${ADVICE}${ownIdAdvice}`;
  const refusal =
    `${appearance}, so ${definition.type} cannot tell which resource it names, and this request changed nothing. ` +
    `${cure}. See docs/migrating.md in the stackhand package`;
  return { kind: 'foreign', refusal, found: found ?? undefined };
}

/**
 * `migrateId` is asked again at each deployment, so that a wrong hook can be corrected. Within a deployment the first
 * result stands: after a replacement, a look-up by name may find the new resource.
 */
function isMappingFinal({ leased }: RequestContext, { mappedId }: PhysicalResourceRecord): boolean {
  const { requestType, rollsBackTo, wait } = leased.requestRecord;
  if (wait) return true;
  const isCleanup = requestType === 'Delete' && leased.record.physicalResources.length > 1;
  return mappedId !== undefined && (isCleanup || rollsBackTo !== undefined);
}

/** The properties that the resource has, and what `find` makes of them. */
async function lookUpResource(
  context: RequestContext,
  definition: ResourceDefinition,
  resource: PhysicalResourceRecord,
  rawProps: Properties,
): Promise<{ properties: ParsedProperties; found: Found | null | undefined }> {
  const { ledger, requestRecord } = context.leased;
  const properties = await parseApplied(context, definition, resource);
  const old = { properties, found: await tryFind(context, definition, properties) };
  const needsNoMore = old.found?.id === resource.id || !(definition.find || definition.migrateId);
  if (ledger.isShared || requestRecord.requestType !== 'Update' || needsNoMore) return old;
  // Without the ledger, the old properties of a rollback are those of the failed Update, which may name nothing.
  const upcoming = await parseLeniently(context, definition, rawProps);
  const found = await tryFind(context, definition, upcoming);
  return found?.id === resource.id || (await isRollback(context)) ? { properties: upcoming, found } : old;
}

/** Null if nothing exists, and undefined if `find` cannot tell. */
async function tryFind(
  context: RequestContext,
  definition: ResourceDefinition,
  properties: ParsedProperties,
): Promise<Found | null | undefined> {
  if (properties.invalidReason || !canFind(definition, properties.props)) return undefined;
  try {
    return (await callFind(context, definition, properties)) ?? null;
  } catch (error) {
    context.log.warn('find failed, so it cannot show whose id this is', { error });
    return undefined;
  }
}

function isOtherId({ canonicalId = String }: ResourceDefinition, found: Found | null | undefined, id: string): boolean {
  return Boolean(found && canonicalId(found.id) !== canonicalId(id));
}

/** Whether more than its shape suggests that a UUID is the CDK's. */
function hasSignsOfCdk({ provider, invocation, leased, request }: RequestContext): boolean {
  return (
    provider.cdkHandlers !== undefined ||
    invocation.services.replacesCdkProvider ||
    CDK_FUNCTION_NAME.test(invocation.functionName) ||
    // The type's own ids are no UUIDs.
    leased.record.physicalResources.some((other) => other.createdBy && guessIdIssuer(other.id, request) !== 'cdk')
  );
}

/** Whether there is a ledger, and it shows that the type's hooks have neither created nor updated the resource. */
function isNewToLedger({ leased }: RequestContext, { propsAssumed }: PhysicalResourceRecord): boolean {
  return leased.ledger.isShared && !leased.record.sawCreate && propsAssumed === true;
}

async function recordMappedId(
  context: RequestContext,
  resource: PhysicalResourceRecord,
  mappedId: string,
): Promise<IdOrigin> {
  const { id, type, propsAssumed } = resource;
  if (resource.mappedId === mappedId) return { kind: 'known' };
  const wasHeld = resource.mappedId !== undefined || !propsAssumed;
  const isMoved = wasHeld && mappedId !== (resource.mappedId ?? id);
  if (isMoved) await releasePhysicalId(context, getMappedDefinition(context, type), id);
  context.leased.changeWithNextWrite((record) => {
    const known = findPhysicalResource(record, id);
    if (known) known.mappedId = mappedId;
    else record.physicalResources.push({ ...resource, mappedId });
  });
  if (isMoved) await holdPhysicalId(context, getMappedDefinition(context, type), id);
  if (mappedId !== id) context.log.info('the hooks are given a mapped id', { physicalId: id, mappedId });
  return { kind: 'known' };
}

/**
 * Refuses an Update of a foreign id, but accepts the rollback of that Update, which has nothing to undo. Resolves to
 * the attributes for the rollback's response, as far as they can be found without the id, because CloudFormation
 * forgets those that a response leaves out. See docs/assumptions.md#custom-resources.
 */
export async function refuseUnlessRollback(
  context: RequestContext,
  resource: PhysicalResourceRecord,
  { refusal, found }: Extract<IdOrigin, { kind: 'foreign' }>,
  rawProps: Properties,
): Promise<{ data: Attributes; props: Properties }> {
  const isUndoing = resource.propsHash === context.leased.requestRecord.propsHash || (await isRollback(context));
  if (isUndoing === undefined) throw new Error(`${refusal}. If this is a rollback, continue it and skip this resource`);
  if (!isUndoing) throw new Error(refusal);

  const definition = getDefinition(context.provider, resource.type);
  const properties = await parseLeniently(context, definition, rawProps);
  const { props } = properties;
  const known = resource.data ?? found?.data;
  if (known || !definition.update || properties.invalidReason) return { data: flattenAttributes(known), props };
  const callUpdate = (hook: HookContext): ReturnType<NonNullable<ResourceDefinition['update']>> =>
    definition.update?.({
      ...hook,
      props,
      oldProps: structuredClone(props),
      oldData: undefined,
      rollingBack: true,
      undoesFailure: false,
      // An `update` that goes by id is stopped here, before it can write to something of the foreign id's name.
      get id(): string {
        if (found) return found.id;
        throw new Error('update needs the id');
      },
    });
  try {
    return { data: flattenAttributes((await callHook(context, 'update', callUpdate))?.data), props };
  } catch (error) {
    context.log.warn('this rollback has no attributes', { error: describeThrown(error) });
    return { data: {}, props };
  }
}

/**
 * A Delete leaves a resource whose id another logical id holds. But if the hooks issued that id for none of them, it may
 * be a constant of an earlier provider, and the resource would be left behind in silence. Throws in that case.
 */
export async function refuseSharedInheritedId(
  { leased }: RequestContext,
  resource: PhysicalResourceRecord,
  holders: Holder[],
): Promise<void> {
  const { id, type } = resource;
  if (holders.length === 0 || !isInherited(findPhysicalResource(leased.record, id) ?? resource)) return;
  for (const { stackId, logicalId } of holders) {
    const record = stackId === undefined ? undefined : await leased.ledger.readOther(stackId, logicalId);
    if (!isInherited(record && findPhysicalResource(record, id))) return;
  }
  throw new Error(
    `${holders[0]?.logicalId} has the id ${id} too, so ${type} cannot tell which resource it names, and deleted ` +
      `nothing. Give the type ${ADVICE}. See docs/migrating.md in the stackhand package`,
  );
}

/** Why a Delete must leave a resource, if it is the very one that the stack goes on using under another id. */
export function findReasonToSpare({ leased }: RequestContext, id: string): string | undefined {
  const hookId = getHookId(leased.record, id);
  const latest = leased.record.requests.findLast(({ requestType }) => requestType !== 'Delete');
  const isInUse = hookId !== id && latest?.physicalId === id && latest.response?.PhysicalResourceId === hookId;
  return isInUse ? `${id} is not deleted, since it stands for ${hookId}, which is in use` : undefined;
}
