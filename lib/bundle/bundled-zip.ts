import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { handlerModule } from './handler-source.ts';
import { zipPath } from './zip.ts';

interface Built {
  zip: Uint8Array;
  inputs: string[];
  stamp: string;
}

// A test file or a run of `rehearse --faults` deploys the same code many times.
const built = new Map<string, Built>();

/** Bundles `entry` for a `Handler` and zips it. It is bundled again only when one of its sources has changed. */
export async function bundledZip(entry: string, handler: string, { compress = true } = {}): Promise<Uint8Array> {
  const key = JSON.stringify([entry, handler, compress]);
  const earlier = built.get(key);
  if (earlier && earlier.stamp === stampOf(earlier.inputs)) return earlier.zip;

  const { bundleFunction } = await import('./function.ts');
  const outDir = mkdtempSync(join(tmpdir(), 'stackhand-bundle-'));
  try {
    const name = handlerModule(handler);
    const [, exported] = handler.slice(name.length).split('.');
    const { inputs } = await bundleFunction({ entry, outDir, name, handler: exported });
    const zip = zipPath(outDir, { compress });
    built.set(key, { zip, inputs, stamp: stampOf(inputs) });
    return zip;
  } finally {
    rmSync(outDir, { recursive: true, force: true });
  }
}

function stampOf(files: string[]): string {
  return files.map((file) => statSync(file, { throwIfNoEntry: false, bigint: true })?.ctimeNs).join();
}
