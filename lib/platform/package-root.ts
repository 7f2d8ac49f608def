import { readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

// This module runs from lib/platform in a checkout and from dist/lib/platform once built.
const aboveLib = dirname(dirname(dirname(fileURLToPath(import.meta.url))));
const root = basename(aboveLib) === 'dist' ? dirname(aboveLib) : aboveLib;

/** The absolute path of something that ships in the package, such as `templates/core.yaml`. */
export function packagePath(...segments: string[]): string {
  return join(root, ...segments);
}

export function packageVersion(): string {
  const manifest: { version: string } = JSON.parse(readFileSync(packagePath('package.json'), 'utf8'));
  return manifest.version;
}
