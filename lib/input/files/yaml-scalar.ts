// Reads unquoted YAML scalars as CloudFormation does.
// https://docs.aws.amazon.com/AWSCloudFormation/latest/UserGuide/template-formats.html
import type { Scalar } from '../json.ts';

const WORDS = new Map<string, boolean | null>([
  ...['true', 'True', 'TRUE', 'yes', 'Yes', 'YES', 'on', 'On', 'ON'].map((word) => [word, true] as const),
  ...['false', 'False', 'FALSE', 'no', 'No', 'NO', 'off', 'Off', 'OFF'].map((word) => [word, false] as const),
  ...['', '~', 'null', 'Null', 'NULL'].map((word) => [word, null] as const),
]);

const INTEGER = /^[-+]?(?:\d[\d_]*|0x[\da-fA-F][\da-fA-F_]*|0b[01][01_]*)$/;
const FLOAT = /^[-+]?(?:\d[\d_]*\.[\d_]*|\.\d[\d_]*)(?:[eE][-+]\d+)?$/;

/**
 * The value of an unquoted scalar in CloudFormation's YAML 1.1, where dates, times of day, `y` and `n` are text.
 * A number that JavaScript cannot hold stays text too, so that no digit is lost.
 */
export function parsePlainScalar(text: string): Scalar | null {
  const word = WORDS.get(text);
  if (word !== undefined) return word;
  const integer = INTEGER.test(text);
  if (!integer && !FLOAT.test(text)) return text;
  const digits = text.replace(/^[-+]|_/g, '');
  const size = /^0[0-7]+$/.test(digits) ? Number.parseInt(digits, 8) : Number(digits);
  if (integer ? !Number.isSafeInteger(size) : !Number.isFinite(size)) return text;
  return text.startsWith('-') && size !== 0 ? -size : size;
}

/** Whether reading `typed` as `value` loses something that its author may have meant. */
export function differsFromTyped(typed: string, value: Scalar | null): boolean {
  if (typeof value === 'boolean') return String(value) !== typed.toLowerCase();
  return typeof value === 'number' && String(value) !== typed;
}
