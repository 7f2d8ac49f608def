import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { bundleInMemory } from '../../lib/bundle/function.ts';

test('a bundle has V8 compile at once what every request runs, and nothing that few do', async () => {
  const outDir = mkdtempSync(join(tmpdir(), 'stackhand-eager-'));
  onTestFinished(() => rmSync(outDir, { recursive: true }));
  const entry = join(outDir, 'provider.ts');
  writeFileSync(entry, "export { createProvider } from 'stackhand';");

  const { files } = await bundleInMemory({ entry, outDir, minify: false });
  const code = Buffer.from(files.find(({ name }) => name === 'index.mjs')?.contents ?? []).toString();
  expect(code).toMatch(/^var serve = \(async function/m);
  expect(code).toMatch(/^async function standAside\(/m);
});
