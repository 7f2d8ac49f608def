import { isObject } from '../../input/json.ts';
import type { Thing } from '../../ledger/record.ts';
import { digestOf } from '../../ledger/seal.ts';
import { isOpen, operationIn, thingIn } from '../book/queries.ts';
import { SUPERSEDED } from '../book/settle.ts';
import { flatten } from '../protocol/attributes.ts';
import { ownProperties } from '../protocol/request.ts';
import type { Found, Properties, ResourceDefinition } from '../types.ts';
import { callUpdate, find, type Made, obtain } from './create.ts';
import { differences } from './differences.ts';
import { callHook, type Job } from './job.ts';
import { appliedSettings, type Settings, storedSettings, trippedOver } from './properties.ts';

/** A replaced thing that is still there after this long was retained, and is not waiting for a rollback. */
const LONGEST_DEPLOYMENT_MS = 12 * 3_600_000;

/** Brings `thing` to the settings, in place or by a replacement. The old one is left to the clean-up Delete. */
export async function update(
  job: Job,
  definition: ResourceDefinition,
  thing: Thing,
  settings: Settings,
): Promise<Made> {
  const { operation, ledger } = job.session;
  const rollingBack = operation.reverses !== undefined;
  const rawOld = thing.digest === operation.oldDigest ? ownProperties(job.request.OldResourceProperties) : undefined;
  const old = await appliedSettings(job, definition, thing, rawOld);
  if (thing.assumed && definition.delete) await ledger.hold(thing);
  const inPlace = (found?: Found): Promise<Made> => updateInPlace(job, definition, thing, settings, old, found);

  const unchanged = thing.digest === operation.digest;
  if (unchanged || !needsReplacement(definition, settings, old)) return inPlace();
  if (!definition.find && definition.delete && !ledger.shared) {
    if (rollingBack) return inPlace();
    throw new Error(
      `This change replaces ${thing.id}, and a rollback could then destroy it: without the ledger, ${definition.type} ` +
        'cannot tell a rollback from another replacement. Give the type a find hook, or set STACKHAND_STATE_BUCKET',
    );
  }

  const found = await find(job, definition, settings);
  if (found?.id === thing.id) {
    // The old properties were never applied: this is the rollback of a replacement that failed.
    if (
      thing.assumed &&
      (rollingBack || definition.update || (await neverApplied(job, definition, thing, old, settings)))
    ) {
      return inPlace(found);
    }
    const doubt = thing.assumed ? '. If this is a rollback, continue it and skip this resource' : '';
    throw new Error(
      `This change replaces ${thing.id}, but the new one would have the same name. Rename it as well${doubt}`,
    );
  }
  const original = originalOf(job, definition, settings, found);
  if (original) return updateInPlace(job, definition, original, settings, settings, found);
  return obtain(job, definition, settings, found);
}

function needsReplacement({ replaceOn = [], update }: ResourceDefinition, { props }: Settings, old: Settings): boolean {
  const differ = (a: unknown, b: unknown): boolean => digestOf(a) !== digestOf(b);
  if (!update) return differ(props, old.props);
  if (typeof replaceOn !== 'function') return replaceOn.some((name) => differ(props[name], old.props[name]));
  try {
    return replaceOn({ props, oldProps: old.props });
  } catch (error) {
    if (trippedOver(old, error)) return false;
    throw error;
  }
}

/** Whether the thing itself shows that the old properties are not those that it has. */
async function neverApplied(
  job: Job,
  definition: ResourceDefinition,
  { id }: Thing,
  old: Settings,
  { props }: Settings,
): Promise<boolean> {
  if (old.fault || (await find(job, definition, old))?.id !== id) return true;
  const live = await callHook(job, 'read', (context) => definition.read?.({ ...context, id, props }));
  const matches = (wanted: Properties): boolean =>
    isObject(live) && differences(definition.schema, wanted, live, true).length === 0;
  return matches(props) && !matches(old.props);
}

/** CloudFormation may roll a finished replacement back by an Update of the new thing. The old one is then still there. */
function originalOf(
  { session }: Job,
  definition: ResourceDefinition,
  settings: Settings,
  found?: Found,
): Thing | undefined {
  const { record, operation } = session;
  const { reverses: id, type, digest, startedAt } = operation;
  if (id === undefined || (definition.find && found?.id !== id)) return undefined;
  if (!session.ledger.shared)
    return found && { id, type, state: 'live', props: settings.stored, digest, assumed: true };
  const original = thingIn(record, id);
  const replacement = record.operations.findLast(({ kind, target }) => kind === 'Update' && target === id);
  const recent = replacement && startedAt - replacement.startedAt < LONGEST_DEPLOYMENT_MS;
  return recent && original?.state === 'live' && original.digest === digest ? original : undefined;
}

async function updateInPlace(
  job: Job,
  definition: ResourceDefinition,
  thing: Thing,
  settings: Settings,
  old: Settings,
  found?: Found,
): Promise<Made> {
  const { session } = job;
  const { id, data, attempted } = thing;
  // Each answer replaces all attributes, so even an Update that changes nothing has to give them.
  if (data && !attempted && thing.digest === session.operation.digest) return { id, data };
  if (!definition.update) {
    const known = data ?? (found ?? (await find(job, definition, settings)))?.data;
    if (known || definition.delete || definition.find) return { id, data: flatten(known) };
    return obtain(job, definition, settings, undefined);
  }

  const wanted = await session.change((record) => {
    const open = isOpen(operationIn(record, session.operation.id));
    if (open) Object.assign(thingIn(record, id) ?? {}, { attempted: settings.stored });
    return open;
  });
  if (!wanted) throw new Error(SUPERSEDED);
  // An update that failed may have got part of the way, so that is what has to be undone.
  const undoing = attempted && digestOf(attempted) !== digestOf(settings.stored);
  const from = undoing ? await storedSettings(job, definition, attempted) : old;
  try {
    return await callUpdate(job, definition, id, settings, from);
  } catch (error) {
    const rollingBack = session.operation.reverses !== undefined;
    if (!trippedOver(settings, error) && !(rollingBack && trippedOver(from, error))) throw error;
    job.log.warn('update cannot handle the properties of this rollback, so the thing is left as it is', { error });
    return { id, data: data ?? {} };
  }
}
