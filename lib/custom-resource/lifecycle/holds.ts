// A logical id holds the physical ids of its resources, so that no other logical id deletes them. If the type defines a
// canonical form for its ids, that is held too. state/holders.ts stores the holds.

import type { RequestContext } from '../context.ts';
import type { AppliedProperties, HeldId, Holder } from '../state/holders.ts';
import { getHookId } from '../state/record.ts';
import type { ResourceDefinition } from '../types.ts';

function getCanonicalId(definition: ResourceDefinition, id: string): string {
  return definition.canonicalId?.(id) ?? id;
}

/** A type that can neither delete nor update holds nothing: it has no resource to spare, and none to restore. */
function listHeldIds(definition: ResourceDefinition, id: string): HeldId[] {
  if (!definition.delete && !definition.update) return [];
  return [...new Set([id, getCanonicalId(definition, id)])].map((each) => ({ type: definition.type, id: each }));
}

/** Resolves to the other holders. `absentAt` is a time at which `find` saw that nothing had this id. */
export function holdPhysicalId(
  { leased }: RequestContext,
  definition: ResourceDefinition,
  id: string,
  absentAt?: number,
): Promise<Holder[]> {
  return leased.ledger.holders.hold(listHeldIds(definition, getHookId(leased.record, id)), absentAt);
}

/** Starts to read the holders of the id that a Delete names, so that `releasePhysicalId` only has to write. */
export function prefetchHolders({ provider, request, leased }: RequestContext): void {
  const { physicalId: id } = leased.requestRecord;
  const type = request.ResourceType;
  if (id !== undefined && provider.definitions.get(type)?.delete) leased.ledger.holders.prefetch({ type, id });
}

/** Resolves to the other holders. */
export async function releasePhysicalId(
  { leased }: RequestContext,
  definition: ResourceDefinition,
  id: string,
  left?: AppliedProperties | 'unchanged',
): Promise<Holder[]> {
  const { holders } = leased.ledger;
  // During a replacement, the old and the new resource may have the same canonical id.
  const stillHeld = leased.record.physicalResources
    .filter((other) => other.id !== id && other.type === definition.type)
    .flatMap((other) => listHeldIds(definition, other.mappedId ?? other.id).map((held) => held.id));
  const releases = listHeldIds(definition, getHookId(leased.record, id)).map(async (held) =>
    stillHeld.includes(held.id) ? (await holders.read(held)).others : holders.release(held, left),
  );
  return (await Promise.all(releases)).flat();
}

/** What other logical ids, present or deleted, last applied to the physical resource. */
export async function findAppliedByOthers(
  { leased, log }: RequestContext,
  definition: ResourceDefinition,
  id: string,
): Promise<AppliedProperties[]> {
  const { ledger } = leased;
  const canonicalId = getCanonicalId(definition, id);
  const heldIds = listHeldIds(definition, getHookId(leased.record, id));
  const entries = await Promise.all(heldIds.map((held) => ledger.holders.read(held)));
  const applied = entries.flatMap(({ left }) => left ?? []);
  for (const { stackId, logicalId, since } of entries.flatMap(({ others }) => others)) {
    if (stackId === undefined) continue;
    const record = await ledger.readOther(stackId, logicalId);
    if (!record) log.warn('the record of another holder cannot be decrypted', { holder: logicalId });
    for (const resource of record?.physicalResources ?? []) {
      const hookId = resource.mappedId ?? resource.id;
      if (resource.type !== definition.type || getCanonicalId(definition, hookId) !== canonicalId) continue;
      const settled = resource.state === 'ACTIVE' ? resource : resource.takeover?.retained;
      if (!settled) continue;
      const { props, propsAssumed, appliedAt = since } = settled;
      applied.push({ stackId, logicalId, id: hookId, props, propsAssumed, appliedAt });
    }
  }
  return applied;
}
