// Turns the bytes of a file, however an editor saved it, into text.
import { isUtf8 } from 'node:buffer';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { InputError } from '../errors.ts';

/** Drops a byte order mark, and ends every line with a line feed alone. */
export function normalizeText(text: string): string {
  return text.replace(/^\uFEFF+/, '').replace(/\r\n?/g, '\n');
}

/** Decodes UTF-8 or UTF-16 into normalized text. `name` is for the error message. */
export function decodeText(bytes: Uint8Array, name = 'the input'): string {
  // A byte order mark decides. Without one, UTF-16 shows in the zero byte of its first character.
  const text = legacyHookDecode(bytes, bytes[0] === 0 ? 'utf-16be' : bytes[1] === 0 ? 'utf-16le' : 'utf-8');
  if (text.includes('\0'))
    throw new InputError(`${name} is binary, or in an encoding such as UTF-32: save it as UTF-8`);
  // The decoder puts U+FFFD for bytes that it cannot read. A file may also hold that character itself.
  const replacedAt = text.indexOf('\uFFFD');
  if (replacedAt >= 0 && !holdsReplacementCharacter(Buffer.from(bytes))) {
    const line = text.slice(0, replacedAt).split('\n').length;
    throw new InputError(`${name} is not UTF-8 text (see line ${line}): save it as UTF-8`);
  }
  return normalizeText(text);
}

function holdsReplacementCharacter(bytes: Buffer): boolean {
  return isUtf8(bytes) ? bytes.includes('\uFFFD') : bytes.includes('fdff', 'hex') || bytes.includes('fffd', 'hex');
}
