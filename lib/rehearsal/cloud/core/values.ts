import { randomInt } from 'node:crypto';

export interface Tag {
  Key: string;
  Value: string;
}

export function randomText(length: number, alphabet = 'ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789'): string {
  return Array.from({ length }, () => alphabet[randomInt(alphabet.length)]).join('');
}

/** CloudFormation hands booleans on as text. */
export function isTrue(value: unknown): boolean {
  return String(value).toLowerCase() === 'true';
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Undefined for text that is not JSON. */
export function tryJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** A property of type Json may hold a document or its text. */
export function asDocument(value: unknown): unknown {
  return typeof value === 'string' ? tryJson(value) : value;
}

export function asText(value: unknown): string {
  return typeof value === 'object' ? JSON.stringify(value) : String(value);
}

export function toTagList(tags: Iterable<[string, string]>): Tag[] {
  return [...tags].map(([Key, Value]) => ({ Key, Value }));
}

export function toTagMap(tags: Tag | Tag[] = []): Map<string, string> {
  return new Map([tags].flat().map(({ Key, Value }) => [String(Key), String(Value ?? '')]));
}

/** Looks a name that came from outside up in a table, where `constructor` is no entry. */
export function entryOf<T>(table: Record<string, T>, name: string): T | undefined {
  return Object.hasOwn(table, name) ? table[name] : undefined;
}
