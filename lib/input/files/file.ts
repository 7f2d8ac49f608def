import { createReadStream } from 'node:fs';
import { InputError } from '../errors.ts';
import { decodeText } from './text.ts';

const MAX_MEBIBYTES = 16;

const CAUSES: Record<string, string> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a folder, not a file',
  EACCES: 'permission denied',
};

/** The name of the file at `path` in messages. */
export function displayName(path: string): string {
  return path === '-' ? '<stdin>' : path;
}

/** Reads a file, or standard input for `-`, however it was saved. Throws `InputError`. */
export async function readTextFile(path: string): Promise<string> {
  const name = displayName(path);
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of path === '-' ? process.stdin : createReadStream(path)) {
      size += chunk.length;
      if (size > MAX_MEBIBYTES * 2 ** 20) throw new Error(`it is larger than ${MAX_MEBIBYTES} MiB`);
      chunks.push(chunk);
    }
  } catch (cause) {
    const { code = '', message } = cause as NodeJS.ErrnoException;
    throw new InputError(`cannot read ${name}: ${CAUSES[code] ?? message}`, { cause });
  }
  return decodeText(Buffer.concat(chunks), name);
}
