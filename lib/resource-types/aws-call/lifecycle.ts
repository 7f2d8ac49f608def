// Which calls a Custom::AwsCall sends for a Create and for a Delete.

import { hash } from 'node:crypto';
import { addSentence, messageOf } from '../../aws/index.ts';
import type { Attributes, Progress } from '../../index.ts';
import { isScalar } from '../../input/index.ts';
import { EmptyExpressionError, evaluate, pickAttributes, usesId } from './expressions.ts';
import { areSameCalls, isSameCall, listDroppedDeletes, listUndoingDeletes, subtractDeletes } from './identity.ts';
import { prepareWait } from './ready.ts';
import { type AwsCallProps, isReadOnly, type LocatedCall, listCalls, listCreateCalls } from './schema.ts';
import type { SdkReply } from './sdk.ts';
import { type AwsCallContext, checkCalls, failureOf, sendCall } from './send.ts';
import { listDeletesOf, readStackHistory, type Sibling, type StackHistory } from './siblings.ts';

/** Begins the physical id of a resource without `Id`. */
const ID_PREFIX = 'aws-call-';

export async function createResource(
  context: AwsCallContext & { created(id: string): Promise<void> },
): Promise<{ id: string; data: Attributes }> {
  const { props } = context;
  await checkCalls(props);
  await refuseTakeover(context, listCalls(props, 'Delete'));
  const replies = await sendAllOrUndo(context, listCreateCalls(props), listCalls(props, 'Delete'));
  const id = props.Id ? await pickId(context, replies) : hashIdentity(props);
  refuseSameId(context, id);
  await context.created(id);
  const data = await pickAttributes(props, { id, replies });
  await prepareWait(context, { id, replies }, Object.keys(data));
  return { id, data };
}

/** Why drift cannot be reverted by sending the calls again, if it cannot. */
export function explainUnrepairable({
  id,
  props,
  missing,
}: {
  id: string;
  props: AwsCallProps;
  missing: boolean;
}): string | undefined {
  if (listCreateCalls(props).every(isReadOnly)) return 'it only looks something up';
  if (missing && id !== hashIdentity(props)) return 'its Create would give another physical id';
  if (!missing && !props.Update && props.Id) return 'it has no Update, and its Create would make a second object';
  return undefined;
}

/** Two resources with the same Delete get the same physical id, which shows that they manage the same AWS resource. */
function hashIdentity(props: AwsCallProps): string {
  const calls = props.Delete ? listCalls(props, 'Delete') : listCreateCalls(props);
  const sorted = (_key: string, value: unknown): unknown =>
    value?.constructor === Object ? Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)) : value;
  // The key `place` is part of what is hashed, so another name for it would change every physical id.
  const hashed = calls.map(({ location, ...call }) => ({ ...call, place: location }));
  return ID_PREFIX + hash('sha256', JSON.stringify(hashed, sorted)).slice(0, 24);
}

async function pickId(context: AwsCallContext, replies: SdkReply[]): Promise<string> {
  const { props } = context;
  try {
    const [id] = await evaluate([['Id', props.Id ?? '']], { replies });
    if (!isScalar(id) || id === '') throw new Error('Id picks no text or number from the reply');
    return String(id);
  } catch (cause) {
    if (listCreateCalls(props).every(isReadOnly)) throw cause;
    throw new Error(addSentence(messageOf(cause), 'Remove by hand what Create has made'), { cause });
  }
}

/**
 * CloudFormation sees a replacement only in a new physical id. Under the same id it would never delete the old resource,
 * and a rollback would try to create that one again.
 */
function refuseSameId({ props, request }: AwsCallContext, id: string): void {
  if (!props.Id || id !== request.PhysicalResourceId) return;
  const withId = (from: AwsCallProps): AwsCallProps => ({ ...from, Delete: listDeletesOf(from, id) });
  if (listDroppedDeletes(withId(request.OldResourceProperties as AwsCallProps), withId(props)).length === 0) return;
  throw new Error(
    'Id gives the new resource the same id as the old one, which would then never be deleted. ' +
      'Remove by hand what Create has made, and give the resource a new logical id',
  );
}

/**
 * Refuses to overwrite an AWS resource that another Custom::AwsCall of the stack manages with other values. A rollback
 * could not restore those values, because this function has neither the other's calls nor its permissions.
 */
async function refuseTakeover(context: AwsCallContext, deletes: LocatedCall[]): Promise<void> {
  const named = deletes.filter((call) => !usesId(call));
  if (named.every(isReadOnly)) return;
  const { props } = context;
  const creates = listCreateCalls(props);
  const other = (await readStackHistory(context)).siblings.find((sibling) => {
    const overlaps =
      sibling.physicalId === hashIdentity(props) || !areSameCalls(subtractDeletes(named, sibling.deletes), named);
    const isSubset = (a: Sibling['creates'], b: Sibling['creates']): boolean =>
      a.length > 0 && a.every((call) => b.some((each) => isSameCall(call, each)));
    return overlaps && !isSubset(creates, sibling.creates) && !isSubset(sibling.creates, creates);
  });
  if (!other) return;
  throw new Error(
    `${other.logicalId} has the same Delete, so this resource would overwrite what is ${other.logicalId}'s. ` +
      'To rename a logical id, leave Create as it is in that deployment',
  );
}

/** Sends the calls in order. If one fails, those of `deletes` that undo the earlier ones are sent. */
export async function sendAllOrUndo(
  context: AwsCallContext,
  calls: LocatedCall[],
  deletes: LocatedCall[],
  id?: string,
): Promise<SdkReply[]> {
  const replies: SdkReply[] = [];
  try {
    for (const call of calls) replies.push(await sendCall(context, call, { id, replies }));
    return replies;
  } catch (error) {
    const [sent, unsent] = [calls.slice(0, replies.length), calls.slice(replies.length)];
    const undoing = listUndoingDeletes(deletes, sent, unsent, failureOf(error) === 'exists');
    try {
      const createdId = id ?? (undoing.some(usesId) ? await pickId(context, replies) : '');
      await sendDeletes(context, undoing, createdId);
    } catch (cause) {
      throw new Error(
        addSentence(messageOf(error), `What the earlier calls made is left behind: ${messageOf(cause)}`),
        {
          cause,
        },
      );
    }
    if (error instanceof EmptyExpressionError && sent.some(({ isRepeated }) => isRepeated)) {
      const advice = 'A Create call has no reply if it is sent again and its resource exists, so declare Update';
      throw new Error(addSentence(error.message, advice), { cause: error });
    }
    throw error;
  }
}

export async function deleteResource(context: AwsCallContext & { id: string }): Promise<Progress> {
  const { props, id } = context;
  if (!props.Delete) return { done: true };
  const history = await readStackHistory(context);
  // The function, and so the ledger, of a resource that was removed and added again is a new one.
  if (history.retainedIds.includes(id)) {
    const status = 'The stack retained this earlier, so the rollback does not delete it. It keeps the values of Create';
    return { done: true, status };
  }
  const [creates, deletes] = [listCreateCalls(props), listCalls(props, 'Delete')];
  // Unless AWS chooses the id, the same Create manages the same AWS resource, however the other's Delete is written.
  const isNamedByCreate = !creates.every(isReadOnly) && !deletes.some(usesId);
  const holder = isNamedByCreate && history.siblings.find((sibling) => areSameCalls(sibling.creates, creates));
  return { done: true, status: holder ? describeHeld(holder) : await sendDeletes(context, deletes, id, history) };
}

/**
 * Sends the Delete calls, except for an AWS resource that another Custom::AwsCall of the stack manages. Resolves to a note
 * on what was left out, if anything was.
 */
export async function sendDeletes(
  context: AwsCallContext,
  calls: LocatedCall[],
  id: string,
  history?: StackHistory,
): Promise<string | undefined> {
  if (calls.length === 0) return undefined;
  const filled = listDeletesOf({ Delete: calls }, id).map((call, index) => ({
    ...call,
    location: calls[index]?.location ?? '',
  }));
  const { siblings } = history ?? (await readStackHistory(context));
  // A stack event may show `****` for a sibling's properties. Its physical id is a hash of its Delete, so compare that
  // first.
  const sameId = siblings.find(({ physicalId }) => physicalId === id && id.startsWith(ID_PREFIX));
  if (sameId) return describeHeld(sameId);
  const holders = siblings.filter(({ deletes }) => !areSameCalls(subtractDeletes(filled, deletes), filled));
  const replies: SdkReply[] = [];
  const notes = holders.map(describeHeld);
  let mayBeGone = false;
  for (const call of subtractDeletes(
    filled,
    holders.flatMap(({ deletes }) => deletes),
  )) {
    const reply = await sendCall(context, call, { id, replies }).catch((error) => {
      // A call that needs the reply of a look-up has nothing to delete if the look-up found nothing.
      if (error instanceof EmptyExpressionError && mayBeGone) notes.push(`${error.message}, so that call is not sent`);
      else if (failureOf(error) === 'missing') mayBeGone = true;
      else throw error;
      return {};
    });
    mayBeGone ||= isReadOnly(call);
    replies.push(reply);
  }
  return notes.join('. ') || undefined;
}

function describeHeld({ logicalId }: Sibling): string {
  return `What ${logicalId} now holds is not deleted`;
}
