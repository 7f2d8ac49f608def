// Updates a Custom::AwsCall in place, and rolls such an update back.

import { isDeepStrictEqual } from 'node:util';
import type { Attributes } from '../../index.ts';
import { pickAttributes, usesId, usesReply } from './expressions.ts';
import { areSameCalls, isSameCall, listDroppedDeletes } from './identity.ts';
import { sendAllOrUndo, sendDeletes } from './lifecycle.ts';
import { prepareWait } from './ready.ts';
import { type AwsCallProps, isReadOnly, type LocatedCall, listCalls, listCreateCalls } from './schema.ts';
import type { SdkReply } from './sdk.ts';
import { type AwsCallContext, failureOf, sendCall } from './send.ts';
import { fetchStackStatus } from './siblings.ts';

/** Begins the name under which an attribute's value is kept after its expression has changed. */
const EARLIER_PREFIX = 'BeforeUpdate.';

type UpdateContext = AwsCallContext & {
  id: string;
  oldProps: AwsCallProps;
  oldData: Attributes | undefined;
  rollingBack: boolean;
  undoesFailure: boolean;
};

export async function updateResource(given: UpdateContext): Promise<{ data: Attributes }> {
  // The framework sets `rollingBack` only if this resource's own Update failed. If another resource failed, only the
  // stack's status shows the rollback.
  const rollingBack = given.rollingBack || (await fetchStackStatus(given)) === 'UPDATE_ROLLBACK_IN_PROGRESS';
  const context = { ...given, rollingBack };
  const { props, oldProps, id, undoesFailure } = context;
  const kept = keepAttributes(context);
  const names = Object.keys(props.Attributes ?? {});
  const calls = chooseCalls(
    context,
    names.some((name) => !kept.names.includes(name)),
  );
  const replies = rollingBack
    ? await sendRollback(context, calls)
    : await sendAllOrUndo(context, calls, listDroppedWithLookUps(props, oldProps), id);
  // A failed update has already undone the calls that it sent. The resources of its unsent calls may be someone else's,
  // so its rollback deletes nothing.
  if (!undoesFailure) await sendDeletes(context, listDroppedWithLookUps(oldProps, props), id);

  let picked = replies.length > 0 ? await pickAttributes(props, { id, replies }) : {};
  const [read] = listCalls(props, 'Read');
  const isMissing = (name: string): boolean => !(name in picked) && !kept.names.includes(name);
  if (read && names.some(isMissing)) {
    const live = await pickAttributes(props, { id, replies: [await sendCall(context, read, { id, replies: [] })] });
    picked = { ...Object.fromEntries(Object.entries(live).filter(([name]) => isMissing(name))), ...picked };
  }
  const earlier = Object.entries(kept.data).filter(([key]) => !Object.keys(picked).some((name) => isUnder(key, name)));
  const wasSent = calls.length > 0 && replies.length === calls.length;
  await prepareWait(context, wasSent ? { id, replies } : undefined, [...kept.names, ...Object.keys(picked)]);
  return { data: { ...Object.fromEntries(earlier), ...picked } };
}

/** The Delete calls that a change drops, with the look-ups whose replies they may need. */
function listDroppedWithLookUps(from: AwsCallProps, to: AwsCallProps): LocatedCall[] {
  const dropped = listDroppedDeletes(from, to);
  if (!dropped.some(usesReply)) return dropped;
  return listCalls(from, 'Delete').flatMap((call) =>
    isReadOnly(call) ? call : dropped.filter(({ location }) => location === call.location),
  );
}

function chooseCalls({ props, oldProps, rollingBack }: UpdateContext, needsReply: boolean): LocatedCall[] {
  if (props.Update) return listCalls(props, 'Update');
  const [before, creates] = [listCreateCalls(oldProps), listCreateCalls(props)];
  const undoesAddedUpdate = rollingBack && oldProps.Update !== undefined;
  // Create would make a second resource, under an id that the stack never learns.
  if (undoesAddedUpdate && listCalls(props, 'Delete').some(usesId)) return revertUpdate(oldProps, props);
  const hasChanged = undoesAddedUpdate || !areSameCalls(before, creates) || props.Trigger !== oldProps.Trigger;
  if (!hasChanged && !(needsReply && creates.every(isReadOnly))) return [];
  return creates.map((call) => ({ ...call, isRepeated: before.some((each) => isSameCall(call, each)) }));
}

/**
 * A rollback that fails leaves the stack in UPDATE_ROLLBACK_FAILED, so it ignores a refusal that also stopped the
 * update.
 */
async function sendRollback(context: UpdateContext, calls: LocatedCall[]): Promise<SdkReply[]> {
  const { props, oldProps, id, undoesFailure, log } = context;
  const replies: SdkReply[] = [];
  for (const call of calls) {
    try {
      replies.push(await sendCall(context, call, { id, replies }));
    } catch (error) {
      const failure = failureOf(error);
      // The update has just sent this very call, and the job that it started may still be running.
      if (failure === 'exists' && call.isRepeated) continue;
      if (failure === 'exists' && !props.Update && oldProps.Update)
        return sendRollback(
          { ...context, props: { ...props, Update: oldProps.Update } },
          revertUpdate(oldProps, props),
        );
      if (!undoesFailure || failure === undefined || failure === 'unknown') throw error;
      log.warn('the rollback is refused as the update was, so this call changes nothing', { error });
    }
  }
  return replies;
}

/**
 * The calls that roll back a deployment which added `Update`: those same calls, with each value that came from its
 * `Create` replaced by the earlier `Create`'s value.
 */
function revertUpdate(undone: AwsCallProps, earlier: AwsCallProps): LocatedCall[] {
  const [now, before] = [listCreateCalls(undone), listCreateCalls(earlier)];
  const revert = ([key, value]: [string, unknown]): [string, unknown] => {
    const index = now.findIndex(({ Parameters }) => isDeepStrictEqual(Parameters?.[key], value));
    return [key, before[index]?.Parameters?.[key] ?? value];
  };
  return listCalls(undone, 'Update').map((call) => ({
    ...call,
    Parameters: Object.fromEntries(Object.entries(call.Parameters ?? {}).map(revert)),
  }));
}

/** A map's values are stored under dotted keys. */
function isUnder(key: string, name: string): boolean {
  return key === name || key.startsWith(`${name}.`);
}

/**
 * The earlier attributes, since some are only in Create's reply. One that the update drops or redefines is kept aside
 * until the next update, which may be the rollback that needs it again.
 */
function keepAttributes({ props, oldProps, oldData = {}, rollingBack }: UpdateContext): {
  names: string[];
  data: Attributes;
} {
  const { Attributes: now = {} } = props;
  const { Attributes: before = {} } = oldProps;
  const select = (name: string): [string, unknown][] => Object.entries(oldData).filter(([key]) => isUnder(key, name));
  const kept = Object.keys(now).flatMap((name): [string, unknown][] => {
    const aside = rollingBack ? select(EARLIER_PREFIX + name) : [];
    if (aside.length > 0) return aside.map(([key, value]) => [key.slice(EARLIER_PREFIX.length), value]);
    return rollingBack || before[name] === now[name] ? select(name) : [];
  });
  const keepsAside = !rollingBack && !(oldProps.NoEcho && !props.NoEcho);
  const aside = Object.keys(keepsAside ? before : {})
    .filter((name) => before[name] !== now[name])
    .flatMap(select)
    .map(([key, value]) => [EARLIER_PREFIX + key, value]);
  const names = Object.keys(now).filter((name) => kept.some(([key]) => isUnder(key, name)));
  return { names, data: Object.fromEntries([...kept, ...aside]) };
}
