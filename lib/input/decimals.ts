// JavaScript reads `4.0` as 4, whereas CloudFormation hands a resource the text "4.0". Such a number cannot be read as
// text either: a state machine's `BackoffRate: 2.0` must stay a number. So a parsed document holds plain numbers, and
// their spellings are kept here, by the list or map that holds each. So write a template with `writeTemplate`, and
// call `copySpellings` after copying one.
// See docs/assumptions.md#the-macro.
import { isCollection, type Json, type JsonObject, own, SpeltDecimal, setOwn } from './json.ts';

const spellings = new WeakMap<object, Map<string, SpeltDecimal>>();
/** Most templates have no such number. Until one has been read, nothing needs to be searched for it. */
let hasReadSpeltDecimal = false;

/** `typed` as a `SpeltDecimal` if JavaScript would write that decimal differently, and else the plain `value`. */
export function spellDecimal(typed: string, value: number): number {
  const [, minus, whole, fraction, exponent] =
    /^(?:\+|(-))?0*(\d*)(\.\d*)?(e[-+]?\d+)?$/i.exec(typed.replaceAll('_', '')) ?? [];
  if ((fraction ?? exponent) === undefined || !Number.isFinite(value)) return value;
  // JSON has no `+4.0`, `.50` or `4.`, and YAML reads `1e3` as text. Both read what is built here as a number.
  const power = exponent?.replace(/^e(?=\d)/i, '$&+') ?? '';
  const text = `${minus ?? ''}${whole || '0'}.${fraction?.slice(1) || '0'}${power}`;
  if (text === String(value)) return value;
  hasReadSpeltDecimal = true;
  return new SpeltDecimal(text) as unknown as number;
}

/** Replaces each `SpeltDecimal` in `value` with its number, in place, and keeps the spelling for `withSpeltDecimals`. */
export function storeSpellings<Value>(value: Value): Value {
  if (value instanceof SpeltDecimal) return Number(value) as Value;
  if (!hasReadSpeltDecimal || !isCollection(value)) return value;
  for (const key in value) {
    const child: unknown = (value as JsonObject)[key];
    if (typeof child !== 'object') continue;
    if (child instanceof SpeltDecimal) {
      storeSpelling(value, key, child);
      setOwn(value as JsonObject, key, Number(child));
    } else storeSpellings(child);
  }
  return value;
}

function storeSpelling(collection: object, key: string, decimal: SpeltDecimal): void {
  spellings.set(collection, (spellings.get(collection) ?? new Map()).set(key, decimal));
}

/** Gives the numbers in `copy` the spellings of the equal numbers at the same paths in `original`. Returns `copy`. */
export function copySpellings<Copy>(copy: Copy, original: unknown): Copy {
  if (copy === original || !isCollection(copy) || !isCollection(original)) return copy;
  for (const [key, child] of Object.entries(copy)) {
    const decimal = spellings.get(original)?.get(key);
    if (decimal && Number(decimal) === child) storeSpelling(copy, key, decimal);
    else copySpellings(child, own(original as JsonObject, key));
  }
  return copy;
}

/** `value` with a `SpeltDecimal` for each number that has a stored spelling. Parts that hold none are shared. */
export function withSpeltDecimals<Value>(value: Value): Value {
  return replaceDecimals(value, (decimal) => decimal);
}

/** `value` with the text "4.0" for the number `4.0`, as CloudFormation passes it on. Other numbers stay numbers. */
export function withDecimalsAsText<Value>(value: Value): Value {
  return replaceDecimals(value, String);
}

function replaceDecimals<Value>(value: Value, replace: (decimal: SpeltDecimal) => unknown): Value {
  if (!hasReadSpeltDecimal || !isCollection(value)) return value;
  let result: object = value;
  for (const key in value) {
    const child = (value as JsonObject)[key];
    if (typeof child === 'string') continue;
    const decimal = typeof child === 'number' ? spellings.get(value)?.get(key) : undefined;
    const replaced = decimal && Number(decimal) === child ? replace(decimal) : replaceDecimals(child, replace);
    if (Object.is(replaced, child)) continue;
    if (result === value) result = Array.isArray(value) ? [...value] : { ...value };
    setOwn(result as JsonObject, key, replaced as Json);
  }
  return result as Value;
}

/** As `JSON.stringify`, but a number that was read as `4.0` is written as `4.0`. */
export function stringifyJson(value: unknown, indent?: number): string {
  return JSON.stringify(withSpeltDecimals(value), null, indent);
}
