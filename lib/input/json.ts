/// <reference lib="es2026.json" />
export type Scalar = string | number | boolean;
/** Any value that JSON can hold. */
export type Json = Scalar | null | Json[] | JsonObject;
/** A JSON object, which CloudFormation calls a map. */
export interface JsonObject {
  [key: string]: Json;
}

/** The keys and indexes that lead to a value. */
export type Path = readonly (string | number)[];

/**
 * A number such as `4.0` that keeps its spelling as text and as JSON. It stands in for a `number` only while a
 * document is being read, evaluated or written: callers get plain numbers. See decimals.ts.
 */
export class SpeltDecimal {
  readonly #text: string;

  constructor(text: string) {
    this.#text = text;
  }

  toString(): string {
    return this.#text;
  }

  toJSON(): unknown {
    return JSON.rawJSON(this.#text);
  }
}

/** Whether `value` is a list or a map. */
export function isCollection(value: unknown): value is JsonObject | Json[] {
  return typeof value === 'object' && value !== null && !(value instanceof SpeltDecimal);
}

export function isObject(value: unknown): value is JsonObject {
  return isCollection(value) && !Array.isArray(value);
}

/** A deep copy. Unlike `structuredClone`, it keeps a `SpeltDecimal`. */
export function cloneJson<Value>(value: Value): Value {
  if (!isCollection(value)) return value;
  if (Array.isArray(value)) return value.map(cloneJson) as Value;
  return Object.fromEntries(Object.entries(value).map(([key, child]) => [key, cloneJson(child)])) as Value;
}

export function isScalar(value: unknown): value is Scalar {
  const type = typeof value;
  return type === 'string' || type === 'number' || type === 'boolean' || value instanceof SpeltDecimal;
}

/** `object[key]`, but undefined for an inherited name such as `constructor`, which is a legal name in a template. */
export function own<Value>(object: Readonly<Record<string, Value>> | undefined, key: string): Value | undefined {
  return object !== undefined && Object.hasOwn(object, key) ? object[key] : undefined;
}

/** `object[key] = value`, also when the key is `__proto__`. */
export function setOwn<Value>(object: Record<string, Value>, key: string, value: Value): void {
  if (key !== '__proto__') object[key] = value;
  else Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
}

/** Formats a path as `Resources.Queue.Properties.Tags[0].Value`. */
export function formatPath(path: Path): string {
  return path.map((step, index) => (typeof step === 'number' ? `[${step}]` : index ? `.${step}` : step)).join('');
}

/** Parses JSON, and returns undefined for text that is not JSON. */
export function tryJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/**
 * A replacer for `JSON.stringify` that sorts keys, so that equal values give equal text. CloudFormation does not keep
 * the order of keys. See docs/assumptions.md#custom-resources.
 */
export function keysInOrder(_key: string, value: unknown): unknown {
  return isObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
}

/** `isDeepStrictEqual` for the macro, whose cold start an `import` of `node:util` would slow by loading Node's streams. */
export function isSameJson(a: unknown, b: unknown): boolean {
  return process.getBuiltinModule('node:util').isDeepStrictEqual(a, b);
}
