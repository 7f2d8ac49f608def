// Works out which AWS resource a Custom::AwsCall manages. AWS's APIs have no common way to name a resource, so it is
// identified by the parameters of its Delete calls. Every rule here has one aim: that no Delete call removes a resource
// which the stack still declares.

import { isDeepStrictEqual } from 'node:util';
import { isObject } from '../../input/index.ts';
import { listTexts, usesId, usesReply } from './expressions.ts';
import {
  hasEntry,
  isName,
  isSameNameAsArn,
  listKeyedValues,
  listNames,
  mayOverlap,
  mentions,
  RUNNING_ACTION,
  regionOf,
  splitBatch,
} from './names.ts';
import {
  type ApiCall,
  type AwsCallProps,
  isReadOnly,
  type LocatedCall,
  listCalls,
  listCreateCalls,
  normalizeName,
} from './schema.ts';

function hasChangedReplaceOn(old: AwsCallProps, props: AwsCallProps): boolean {
  const valuesOf = (from: AwsCallProps, key: string): unknown[] =>
    listCreateCalls(from).flatMap((call) =>
      [call.Parameters?.[key] ?? []].flat().map((value) => [regionOf(call), value]),
    );
  return props.ReplaceOn?.some((key) => !isDeepStrictEqual(valuesOf(old, key), valuesOf(props, key))) ?? false;
}

function without(texts: string[], others: string[]): string[] {
  const excluded = new Set(others);
  return texts.filter((text) => !excluded.has(text));
}

function isSameAction(a: ApiCall, b: ApiCall): boolean {
  return regionOf(a) === regionOf(b) && normalizeName(a.Service + a.Action) === normalizeName(b.Service + b.Action);
}

export function isSameCall(a: ApiCall, b: ApiCall): boolean {
  return isSameAction(a, b) && isDeepStrictEqual(a.Parameters ?? {}, b.Parameters ?? {});
}

export function areSameCalls(a: ApiCall[], b: ApiCall[]): boolean {
  return a.length === b.length && a.every((call, index) => isSameCall(call, b[index] as ApiCall));
}

const GONE = Symbol('gone');

/** `value` without the list elements that `other` has too, if the two differ in nothing else but flags. */
function subtractElements(value: unknown, other: unknown, name?: string): unknown {
  if (Array.isArray(value) && Array.isArray(other)) {
    const rest = value.filter((item) => !other.some((each) => isDeepStrictEqual(item, each)));
    return rest.length > 0 ? rest : GONE;
  }
  if (isDeepStrictEqual(value, other)) return GONE;
  if (!isObject(value) || !isObject(other)) return value;
  const changed = Object.keys(value)
    .filter((key) => !(typeof value[key] === 'string' && /^(?:true|false)$/i.test(value[key])))
    .map((key) => [key, subtractElements(value[key], other[key], key)] as const)
    .filter(([, rest]) => rest !== GONE);
  if (changed.length === 0) return GONE;
  // In DynamoDB's RequestItems each table's list stands alone, so the unchanged ones are dropped. In other calls an
  // unchanged list may narrow what the changed one deletes, so it stays.
  if (name === 'RequestItems') return Object.fromEntries(changed);
  return changed.length === 1 ? { ...value, ...Object.fromEntries(changed) } : value;
}

/**
 * What `deletes` remove and `kept` do not. Of a batch, such as DeleteParameters, only the other elements remain. A
 * look-up removes nothing and remains whole, and so does a call that uses the reply of one that `kept` lacks.
 */
export function subtractDeletes(deletes: LocatedCall[], kept: ApiCall[]): LocatedCall[] {
  const hasSameLookUps = deletes.filter(isReadOnly).every((call) => kept.some((other) => isSameCall(call, other)));
  return deletes.flatMap((call) => {
    if (isReadOnly(call) || (usesReply(call) && !hasSameLookUps)) return call;
    let rest: unknown = call.Parameters ?? {};
    for (const other of kept) {
      if (rest !== GONE && isSameAction(call, other)) rest = subtractElements(rest, other.Parameters ?? {});
    }
    return rest === GONE ? [] : { ...call, Parameters: rest as ApiCall['Parameters'] };
  });
}

/** `call` with only those elements of its batch that `keeps` accepts. The result is empty if there are none. */
function filterBatch(call: LocatedCall, keeps: (entry: LocatedCall) => boolean): LocatedCall[] {
  const entries = splitBatch(call);
  const others = entries.filter((entry) => !keeps(entry));
  return others.length === entries.length ? [] : subtractDeletes([call], others);
}

/**
 * The old Delete calls for resources that the new properties have dropped. A call counts as dropped if it names a value
 * that neither the new Create nor the new Delete has, or a combination of names that only the old Create had. So
 * correcting a Delete or adding an option drops nothing. If `ReplaceOn` is given, only the parameters that it lists
 * count.
 */
export function listDroppedDeletes(old: AwsCallProps, props: AwsCallProps): LocatedCall[] {
  const ReplaceOn = props.ReplaceOn ?? old.ReplaceOn;
  if (ReplaceOn && !hasChangedReplaceOn(old, { ...props, ReplaceOn })) return [];
  const deletes = listCalls(props, 'Delete');
  const [before, after] = [listCreateCalls(old), listCreateCalls(props)];
  const declared = listNames([...after, ...deletes]);
  const listGone = (calls: ApiCall[]): string[] =>
    without(listNames(calls), declared).filter((text) => !declared.some((each) => isSameNameAsArn(text, each)));
  const removed = listGone(before);
  // Another action may spell the same names under other keys.
  const hasSameActions = after.every((call) => before.some((each) => isSameAction(call, each)));
  const isRemovedEntry = (entry: ApiCall): boolean =>
    listKeyedValues(entry).every(isName) && hasEntry(before, entry) && !hasEntry([...after, ...deletes], entry);
  return subtractDeletes(listCalls(old, 'Delete'), deletes).flatMap((call) => {
    if (usesId(call)) return [];
    const gone = listGone([call]);
    const hasArn = gone.some((text) => removed.some((each) => isSameNameAsArn(text, each)));
    if (hasArn || mentions(gone, removed)) return call;
    return hasSameActions && !isReadOnly(call) && !RUNNING_ACTION.test(call.Action)
      ? filterBatch(call, isRemovedEntry)
      : [];
  });
}

/**
 * Delete may repeat a value that names nothing, such as a DNS record's address or a database's credentials. After a
 * change of only such a value, the earlier Delete would remove what the new properties stand for.
 */
function refuseDoubtfulDeletes(old: AwsCallProps, props: AwsCallProps, dropped: LocatedCall[]): void {
  if (props.ReplaceOn ?? old.ReplaceOn) return;
  const creates = listCreateCalls(props);
  // Entries that only leave a list have no successor.
  if (without(listNames(creates), listNames(listCreateCalls(old))).length === 0) return;
  const declared = listNames([...creates, ...listCalls(props, 'Delete')]);
  // IAM, RDS and DNS, among others, do not tell names apart by case.
  // See docs/assumptions.md#ready-made-types-and-drift.
  const declaredInLowerCase = new Set(declared.map((text) => text.toLowerCase()));
  for (const call of dropped) {
    const values = listKeyedValues(call);
    const isOnlyParameter = values.length === 2;
    const names = RUNNING_ACTION.test(call.Action) ? [] : values.filter((value) => isOnlyParameter || isName(value));
    const changed = values.filter(({ text }) => !declared.includes(text)).map(({ keys }) => keys.join('.'));
    if (changed.length === 0 || names.some(({ text }) => !declaredInLowerCase.has(text.toLowerCase()))) continue;
    throw new Error(
      `${call.location} changes in ${[...new Set(changed)].join(', ')}, which may not name the resource, so the old Delete ` +
        "could remove what stays. Add ReplaceOn, with the keys of Create's Parameters that name it, or [] if none does",
    );
  }
}

/**
 * A dropped Delete call may still cover what the call that succeeds it stands for: when an optional parameter goes, when
 * two lists change at once, or when a list inside an element of a batch does.
 */
function refuseOverlappingDeletes(old: AwsCallProps, props: AwsCallProps, dropped: LocatedCall[]): void {
  const before = listCalls(old, 'Delete').flatMap(splitBatch);
  const successors = listCalls(props, 'Delete')
    .flatMap(splitBatch)
    .filter((entry) => !before.some((each) => isSameCall(entry, each)));
  const overlapping = dropped
    .flatMap(splitBatch)
    .find((entry) => successors.some((each) => isSameAction(entry, each) && mayOverlap(entry, each)));
  if (!overlapping) return;
  throw new Error(
    `${overlapping.location} may cover the same resource before and after this change, so the change or its rollback could ` +
      'remove what stays. Change one list at a time, set ReplaceOn: [] to update in place, or use a new logical id for another resource',
  );
}

/** Without a new Delete, only the two Creates can show that the old Delete would cover what stays. */
function refuseLastOverlappingDelete(old: AwsCallProps, props: AwsCallProps, dropped: LocatedCall[]): void {
  if (props.Delete || dropped.length === 0) return;
  const [before, after] = [listCreateCalls(old), listCreateCalls(props)];
  const changed = before.filter((call) => !after.some((each) => isSameCall(call, each)));
  if (!changed.some((call) => after.some((each) => isSameAction(call, each) && mayOverlap(call, each)))) return;
  throw new Error(
    'Delete may cover the same resource before and after this change, so the change or its rollback could remove what ' +
      'stays. Add or remove Delete in a deployment of its own',
  );
}

/** Whether `deletes` has look-ups, and `test` holds of them all. One that lists several values may find several things. */
function holdsOfLookUps(deletes: ApiCall[], test: (lookUp: ApiCall) => boolean): boolean {
  const isForOne = (call: ApiCall): boolean => {
    const paths = listKeyedValues(call).map(({ keys }) => keys.join());
    return new Set(paths).size === paths.length;
  };
  const lookUps = deletes.filter(isReadOnly);
  return lookUps.length > 0 && lookUps.every((call) => isForOne(call) && test(call));
}

/** Whether Create makes something that may come to hold data, as CreateTable does and PutParameter does not. */
export function makesNewResource(props: AwsCallProps): boolean {
  return listCreateCalls(props).some(({ Action }) => /^create/i.test(Action));
}

/** Throws if neither a replacement nor an update in place is safe. */
export function needsReplacement(old: AwsCallProps, props: AwsCallProps): boolean {
  const [before, after] = [listCreateCalls(old), listCreateCalls(props)];
  const deletes = listCalls(old, 'Delete');
  const dropped = listDroppedDeletes(old, props);
  const isDropped = (call: ApiCall): boolean => dropped.some((each) => isSameCall(each, call));
  const named = deletes.filter((call) => !usesId(call) && !isReadOnly(call));
  // A call that uses the reply of a look-up removes whatever the look-up names.
  const looksUpAnother = holdsOfLookUps(deletes, isDropped);
  const kept = named.filter((call) => !isDropped(call) && !(looksUpAnother && usesReply(call)));
  const isForced = hasChangedReplaceOn(old, props);
  const createsAgain = !props.Update && (!areSameCalls(before, after) || old.Trigger !== props.Trigger);

  // A rollback makes the same change in reverse, and cannot be refused.
  const droppedByRollback = listDroppedDeletes(props, old);
  for (const refuse of [refuseOverlappingDeletes, refuseLastOverlappingDelete, refuseDoubtfulDeletes]) {
    refuse(old, props, dropped);
    refuse(props, old, droppedByRollback);
  }
  if (deletes.length === 0) return isForced || old.Id !== props.Id || (props.Id !== undefined && createsAgain);
  if (dropped.length > 0 && kept.length === 0) return true;
  if (old.Id !== props.Id) {
    throw new Error('Id cannot change while there is a Delete, which would then remove what the new id names');
  }
  if (isForced || (createsAgain && deletes.some(usesId))) {
    if (!kept[0]) return true;
    throw new Error(
      `This change needs a new physical resource, but ${kept[0].location} of the old one would then remove it. ` +
        (isForced ? 'Rename it as well' : 'Declare Update, or rename it as well'),
    );
  }
  if (dropped[0] && makesNewResource(old)) {
    throw new Error(
      `This change drops only part of what Delete removes, in ${dropped[0].location}, and a rollback could not bring that ` +
        'back. Take that part out of Delete first, which leaves its object alone, or use one resource for each object',
    );
  }
  if (dropped[0] && dropped.every(isReadOnly) && kept.some(usesReply)) {
    throw new Error(
      `${dropped[0].location} changes what it looks up, and the old Delete might remove what stays. ` +
        'Give the resource a new logical id, or use one resource for each object',
    );
  }
  return false;
}

/**
 * The Delete calls that undo `sent`, the calls that succeeded before `unsent[0]` failed. A Delete that names a value of
 * an unsent call is left out, because a resource of that name may be someone else's. Each element of a batch is judged
 * by itself.
 */
export function listUndoingDeletes(
  deletes: LocatedCall[],
  sent: ApiCall[],
  unsent: ApiCall[],
  existed: boolean,
): LocatedCall[] {
  const listWrites = (calls: ApiCall[]): ApiCall[] => calls.filter((call) => !isReadOnly(call));
  const valuesOf = (calls: ApiCall[]): string[] => without(listNames(listWrites(calls)), calls.map(regionOf));
  const sentValues = valuesOf(sent);
  const foreign = [...without(valuesOf(unsent), sentValues), ...valuesOf(existed ? unsent.slice(0, 1) : [])];
  const sentEntries = sent.flatMap(splitBatch).map((entry) => valuesOf([entry]));
  function undoes(entry: ApiCall): boolean {
    const texts = listTexts(entry.Parameters);
    const names = valuesOf([entry]);
    const isUnsent = hasEntry(listWrites(unsent), entry);
    if (names.length > 0 && !isUnsent && hasEntry(listWrites(sent), entry)) return true;
    if (isUnsent && !sentEntries.some((values) => without(names, values).length === 0)) return false;
    // A value of a successful call is never foreign, even if it contains a value of an unsent call.
    const isForeign = texts.some((text) => foreign.includes(text)) || mentions(without(texts, sentValues), foreign);
    const isLookedUp = usesReply(entry) && !isReadOnly(entry) && holdsOfLookUps(deletes, undoes);
    return sentValues.length > 0 && (usesId(entry) || isLookedUp || mentions(texts, sentValues)) && !isForeign;
  }
  return deletes.flatMap((call) => filterBatch(call, undoes));
}
