import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { InputError } from '../input/errors.ts';

/** Dependencies written as CommonJS call `require`, which an ES module lacks. It also marks a file as generated. */
export const BANNER = "const require=process.getBuiltinModule('node:module').createRequire(import.meta.url);";

export interface BundleFile {
  /** Its path in the bundle's folder. */
  name: string;
  contents: Uint8Array;
}

function isGenerated(file: string): boolean {
  if (!file.endsWith('.mjs') || !statSync(file).isFile()) return false;
  return readFileSync(file, 'utf8')
    .replace(/^#!.*\n/, '')
    .startsWith(`${BANNER}\n`);
}

/** Writes a bundle in place of the last one. No other file is removed or overwritten. */
export function replaceBundle(outDir: string, bundle: BundleFile[]): void {
  const files = bundle.map(({ name, contents }) => ({ path: join(outDir, name), contents }));
  if (statSync(outDir, { throwIfNoEntry: false })?.isFile()) throw new InputError(`${outDir} is a file, not a folder`);
  const foreign = files.find(({ path }) => existsSync(path) && !isGenerated(path));
  if (foreign) {
    throw new InputError(`${foreign.path} is no earlier bundle, and would be lost: choose another folder`);
  }
  const earlier = existsSync(outDir) ? readdirSync(outDir).map((name) => join(outDir, name)) : [];
  for (const file of earlier.filter(isGenerated)) rmSync(file);
  for (const { path, contents } of files) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, contents);
  }
}
