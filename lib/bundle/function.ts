import { rm } from 'node:fs/promises';
import { resolve } from 'node:path';
import { build } from 'esbuild';

export interface BundleOptions {
  /** The module that exports the handler. */
  entry: string;
  /** Emptied first. */
  outDir: string;
  /** The entry's name in `outDir`, without `.mjs`. Default: `index`. */
  name?: string;
}

export interface Bundle {
  /** Absolute paths of the files that went in. */
  inputs: string[];
}

// Dependencies written as CommonJS call `require`, which an ES module lacks.
const REQUIRE_SHIM = "const require=process.getBuiltinModule('node:module').createRequire(import.meta.url);";

/** Bundles one function into a self-contained folder. What it loads by `import()` stays out of the cold start. */
export async function bundleFunction({ entry, outDir, name = 'index' }: BundleOptions): Promise<Bundle> {
  await rm(outDir, { recursive: true, force: true });
  const { metafile } = await build({
    entryPoints: { [name]: entry },
    outdir: outDir,
    outExtension: { '.js': '.mjs' },
    bundle: true,
    splitting: true,
    minify: true,
    format: 'esm',
    platform: 'node',
    target: 'node22',
    mainFields: ['module', 'main'],
    banner: { js: REQUIRE_SHIM },
    metafile: true,
    logLevel: 'silent',
  });
  return { inputs: Object.keys(metafile.inputs).map((input) => resolve(input)) };
}
