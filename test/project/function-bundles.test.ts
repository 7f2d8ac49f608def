import { globSync, readdirSync, readFileSync } from 'node:fs';
import { build } from 'esbuild';
import { expect, test } from 'vitest';
import { packagePath } from '../../lib/platform/index.ts';

/** A built function's code, without what it loads by `import()`. */
async function readFirstLoad(entry: string) {
  const { outputFiles } = await build({
    entryPoints: [packagePath(entry)],
    bundle: true,
    format: 'esm',
    platform: 'node',
    treeShaking: false,
    write: false,
    plugins: [
      {
        name: 'first-load',
        setup: (bundler) =>
          bundler.onResolve({ filter: /^/ }, ({ kind }) => (kind === 'dynamic-import' ? { external: true } : null)),
      },
    ],
  });
  return outputFiles[0].text;
}

const YAML_PARSER = 'YAMLException';
const ENTRIES = globSync('dist/{functions,layers}/**/index.mjs', { cwd: packagePath() });

test.each(ENTRIES)('the cold start of %s does not load the YAML parser', async (entry) => {
  expect((await readFirstLoad(entry)).includes(YAML_PARSER)).toBe(false);
});

test('the macro has the YAML parser in a file that it loads on demand', () => {
  const folder = packagePath('dist/functions/macro');
  const files = readdirSync(folder).filter((file) => readFileSync(`${folder}/${file}`, 'utf8').includes(YAML_PARSER));
  expect(files).toEqual([expect.stringMatching(/^artifact-/)]);
});

test("no function requires ajv at run time, since Lambda's runtime lacks it", () => {
  const files = globSync(packagePath('dist/{functions,layers}/**/*.mjs'));
  expect(files.length).toBeGreaterThan(ENTRIES.length);
  expect(files.filter((file) => /\("ajv(-formats)?"\)/.test(readFileSync(file, 'utf8')))).toEqual([]);
});
