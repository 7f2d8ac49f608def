import { InputError } from './errors.ts';

function encodingOf([first, second]: Uint8Array): 'utf-8' | 'utf-16le' | 'utf-16be' {
  if (first === 0xff && second === 0xfe) return 'utf-16le';
  if (first === 0xfe && second === 0xff) return 'utf-16be';
  // Without a byte order mark, UTF-16 shows in the zero byte of the first character.
  if (first !== 0 && second === 0) return 'utf-16le';
  return first === 0 && second ? 'utf-16be' : 'utf-8';
}

/** Drops a byte order mark, and ends every line with a line feed alone. */
export function normalizeText(text: string): string {
  return text.replace(/^\uFEFF+/, '').replace(/\r\n?/g, '\n');
}

/** UTF-8 or UTF-16, with or without a byte order mark, as normalized text. `name` is for the error message. */
export function decodeText(bytes: Uint8Array, name = 'the input'): string {
  const encoding = encodingOf(bytes);
  const cure = 'save it as UTF-8';
  let text: string;
  try {
    text = new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch (cause) {
    const lenient = new TextDecoder(encoding).decode(bytes);
    const line = lenient.slice(0, lenient.indexOf('\uFFFD')).split('\n').length;
    throw new InputError(`${name} is not ${encoding.toUpperCase()} text (see line ${line}): ${cure}`, { cause });
  }
  if (text.includes('\0')) throw new InputError(`${name} is binary, or in an encoding such as UTF-32: ${cure}`);
  return normalizeText(text);
}
