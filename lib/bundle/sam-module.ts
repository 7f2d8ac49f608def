// Our bundle is a `.mjs` file that defines `require`. By default, the ES module that `sam build` writes is neither. So a
// function could pass its rehearsal, and then fail to load once SAM has built it.
// See docs/assumptions.md#settled-assumptions.
import { dirname } from 'node:path';
import { build } from 'esbuild';
import type { BundleOptions } from './function.ts';
import { BANNER } from './output.ts';
import { fallBackToThisPackage, leaveToLayers } from './resolvers.ts';

/** What a function's `BuildProperties` say about the ES module that SAM would write. */
interface SamModuleSettings {
  extension: string;
  mayDefineRequire: boolean;
  mainFields: string[] | undefined;
}

export async function warnOfBrokenSamModule(
  options: BundleOptions,
  { extension, mayDefineRequire, mainFields }: SamModuleSettings,
  onWarning: (message: string) => void,
): Promise<void> {
  const subject = `${options.entry} runs as Stackhand builds it, but with Format: esm, sam build writes`;
  if (extension !== '.mjs') {
    onWarning(`${subject} a ${extension} file, which Lambda loads as CommonJS. Add OutExtension: [.js=.mjs]`);
  }
  const required = mayDefineRequire ? undefined : await findRequiredModule(options, mainFields);
  if (required) {
    onWarning(
      `${subject} code that throws 'Dynamic require of "${required}" is not supported'. Add Banner: ["js=${BANNER}"]`,
    );
  }
}

/** A module that SAM's bundle would load by `require`. SAM resolves a package to its CommonJS unless `MainFields` is set. */
async function findRequiredModule(
  { entry, external, esbuild }: BundleOptions,
  mainFields: string[] | undefined,
): Promise<string | undefined> {
  const result = await build({
    ...esbuild,
    entryPoints: [entry],
    outdir: dirname(entry),
    bundle: true,
    format: 'esm',
    platform: 'node',
    mainFields,
    external,
    plugins: [leaveToLayers(false), fallBackToThisPackage],
    metafile: true,
    write: false,
    logLevel: 'silent',
    // If SAM cannot bundle the code, `sam build` says so itself.
  }).catch(() => undefined);
  const imports = Object.values(result?.metafile.outputs ?? {}).flatMap((output) => output.imports);
  return imports.find(({ kind }) => kind === 'require-call')?.path;
}
