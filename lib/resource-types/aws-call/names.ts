// Finds and compares the values by which the parameters of a Custom::AwsCall's call may name a resource.

import { isObject } from '../../input/index.ts';
import { type ApiCall, normalizeName } from './schema.ts';

/** A shorter value is too likely to be part of an unrelated one. */
const MIN_EMBEDDED_LENGTH = 3;

/** Parameters whose numbers are amounts, and name nothing. */
const AMOUNT_KEY = /days|hours|minutes|seconds|timeout|period|count$|size|ttl/i;

/** Parameters that name a resource. DynamoDB has the attributes of an item's key under `Key`. */
const NAMING_KEY = /(?:name|id|identifier|arn|key|bucket|url|path|prefix|alias|region|resource)s?$/i;

/** Parameters that name something else: who acts, or what the resource uses or points to. */
const INCIDENTAL_KEY =
  /role_?arn|^secret_?arn|kms|credential|token|snapshot|version|owner|output|target(?!group)|destination|^dnsname|workgroup/i;

/** Such an action's parameters say what runs it, as `FunctionName` does, and not what it removes. */
export const RUNNING_ACTION = /^(?:batch-?)?(?:invoke|execute|start|run|send|publish)/i;

/**
 * Services in which a name means the same resource in every region.
 * https://docs.aws.amazon.com/whitepapers/latest/aws-fault-isolation-boundaries/global-services.html
 */
const GLOBAL_SERVICE =
  /^(?:account|budgets|cloudfront|costexplorer|globalaccelerator|iam|networkmanager|organizations|route53|s3|shield|waf)$/;

/** A parameter's value, with the keys that lead to it. The indexes of lists are left out. */
interface KeyedValue {
  keys: string[];
  text: string;
}

/**
 * The region of a call's resource. A call goes to the stack's region, which is the function's, whether it names that
 * region or none. The resource of a global service is the same one in every region.
 */
export function regionOf({ Service, Region }: ApiCall): string {
  const isElsewhere = Region !== undefined && Region !== process.env.AWS_REGION;
  return isElsewhere && !GLOBAL_SERVICE.test(normalizeName(Service)) ? Region : 'the region of the stack';
}

/** The parameter values that may name a resource. The region counts, since one name in two regions is two resources. */
export function listKeyedValues(call: ApiCall): KeyedValue[] {
  const { Parameters } = call;
  function valuesIn(value: unknown, keys: string[]): KeyedValue[] {
    if (Array.isArray(value)) return value.flatMap((item) => valuesIn(item, keys));
    if (isObject(value)) return Object.entries(value).flatMap(([key, child]) => valuesIn(child, [...keys, key]));
    const text = String(value ?? '');
    const isAmount = AMOUNT_KEY.test(keys.at(-1) ?? '') && /^\d{1,9}$/.test(text);
    return isAmount || /^(?:true|false|)$/i.test(text) ? [] : [{ keys, text }];
  }
  const tables = isObject(Parameters?.RequestItems) ? Object.keys(Parameters.RequestItems) : [];
  return [...valuesIn(regionOf(call), ['Region']), ...valuesIn(tables, ['TableName']), ...valuesIn(Parameters, [])];
}

export function isName({ keys }: KeyedValue): boolean {
  return keys.includes('Key') || (NAMING_KEY.test(keys.at(-1) ?? '') && !keys.some((key) => INCIDENTAL_KEY.test(key)));
}

/** One call for each element of a batch, such as DeleteParameters. A call with several lists is not taken for a batch. */
export function splitBatch<Call extends ApiCall>(call: Call): Call[] {
  function split(value: unknown, name?: string): unknown[] {
    if (Array.isArray(value)) return value.map((item) => [item]);
    if (!isObject(value)) return [value];
    const fields = Object.entries(value).map(([key, child]) => split(child, key).map((part) => ({ [key]: part })));
    if (name === 'RequestItems') return fields.flat();
    const [batch, other] = fields.filter((parts) => parts.length > 1);
    return batch && !other ? batch.map((part) => ({ ...value, ...part })) : [value];
  }
  return RUNNING_ACTION.test(call.Action)
    ? [call]
    : split(call.Parameters).map((Parameters) => ({ ...call, Parameters }));
}

/**
 * Whether one of `calls`, or one element of a batch among them, has all the values of `entry` under the same keys. The
 * values count only together, since items with a composite key share each of them with other items.
 */
export function hasEntry(calls: ApiCall[], entry: ApiCall): boolean {
  // DynamoDB wraps each value in the name of its type.
  const keyOf = ({ keys }: KeyedValue): string | undefined => keys.findLast((key) => !/^[SNB]$/.test(key));
  const isSame = (a: KeyedValue, b: KeyedValue): boolean =>
    keyOf(a) === keyOf(b) && (a.text === b.text || isSameNameAsArn(a.text, b.text));
  const wanted = listKeyedValues(entry);
  return calls
    .filter((call) => normalizeName(call.Service) === normalizeName(entry.Service))
    .flatMap(splitBatch)
    .map(listKeyedValues)
    .some((values) => wanted.every((value) => values.some((each) => isSame(value, each))));
}

/**
 * Whether two calls of one action may act on the same resource: under each key that both have, they share a value. A
 * key that only one has may be an option, or spell out a default, so it does not tell them apart.
 */
export function mayOverlap(a: ApiCall, b: ApiCall): boolean {
  const groupByPath = (call: ApiCall): Map<string, KeyedValue[]> =>
    Map.groupBy(listKeyedValues(call), ({ keys }) => keys.join('.'));
  const ofB = groupByPath(b);
  return [...groupByPath(a)].every(([path, values]) => {
    const others = ofB.get(path);
    return !others || values.some(({ text }) => others.some((other) => other.text === text));
  });
}

export function listNames(calls: ApiCall[]): string[] {
  return calls.flatMap(listKeyedValues).map(({ text }) => text);
}

/**
 * Whether one text is a name, and the other the ARN of that name. A secret's ARN has six more characters after the
 * name.
 * https://docs.aws.amazon.com/secretsmanager/latest/userguide/troubleshoot.html#ARN_secretnamehyphen
 */
export function isSameNameAsArn(a: string, b: string): boolean {
  const [arn, name] = a.startsWith('arn:') ? [a, b] : [b, a];
  if (!arn.startsWith('arn:') || name.startsWith('arn:')) return false;
  const spellings = arn.includes(':secret:') ? [arn, arn.slice(0, -7)] : [arn];
  return spellings.some((text) => [':', '/', ':parameter'].some((before) => text.endsWith(before + name)));
}

/** Whether one of `texts` is one of `names`, or holds one as an ARN or a URL does. */
export function mentions(texts: string[], names: string[]): boolean {
  const embeds = (text: string, name: string): boolean => name.length >= MIN_EMBEDDED_LENGTH && text.includes(name);
  return texts.some((text) => names.some((name) => text === name || embeds(text, name)));
}
