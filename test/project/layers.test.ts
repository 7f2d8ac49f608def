import { globSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { packagePath } from '../../lib/platform/index.ts';

const LAYERS = {
  tools: ['cli', 'cdk', 'deploy', 'bundle', 'rehearsal'],
  parts: ['resource-types', 'signal', 'macro', 'stack-events', 'drift', 'notify'],
  framework: ['custom-resource'],
  ground: ['template', 'report', 'cfn', 'redact', 'config', 'input', 'aws', 'platform', 'errors.ts'],
};

const layerOf = (folder: string) => Object.values(LAYERS).findIndex((folders) => folders.includes(folder));
const folderOf = (file: string) => (file === 'lib/index.ts' ? 'custom-resource' : file.split('/')[1]);

const imports = globSync('{lib,functions}/**/*.ts', { cwd: packagePath() }).flatMap((from) =>
  [
    ...readFileSync(packagePath(from), 'utf8').matchAll(
      /^(?:import|export) [^;]*?from '(\.[^']+)'|import\('(\.[^']+)'\)/gm,
    ),
  ].map(([, path, lazyPath]) => ({ from, to: join(dirname(from), path ?? lazyPath), isLazy: !path })),
);
const betweenFolders = imports.filter(({ from, to }) => from.startsWith('lib/') && folderOf(from) !== folderOf(to));
const named = (edges: typeof imports) => edges.map(({ from, to }) => `${from} -> ${to}`);

function firstCycle(edges: { from: string; to: string }[]) {
  const onward = Map.groupBy(edges, ({ from }) => from);
  const cleared = new Set();
  const visit = (node: string, path: string[]) => {
    if (path.includes(node)) return [...path.slice(path.indexOf(node)), node];
    if (cleared.has(node)) return undefined;
    for (const { to } of onward.get(node) ?? []) {
      const cycle = visit(to, [...path, node]);
      if (cycle) return cycle;
    }
    cleared.add(node);
  };
  return [...onward.keys()].map((node) => visit(node, [])).find(Boolean);
}

describe('imports', () => {
  test('are found, and every folder of lib/ has a layer', () => {
    const folders = new Set(betweenFolders.flatMap(({ from, to }) => [folderOf(from), folderOf(to)]));
    expect([...folders].sort()).toEqual(Object.values(LAYERS).flat().sort());
  });

  test('run downward only', () => {
    expect(named(betweenFolders.filter(({ from, to }) => layerOf(folderOf(to)) < layerOf(folderOf(from))))).toEqual([]);
  });

  test('never join two parts', () => {
    const across = betweenFolders.filter(({ from, to }) =>
      [from, to].every((file) => LAYERS.parts.includes(folderOf(file))),
    );
    expect(named(across)).toEqual([]);
  });

  test('enter another folder by its index.ts, unless they load one of its files on demand', () => {
    const entering = [...betweenFolders, ...imports.filter(({ from }) => from.startsWith('functions/'))];
    // A user's bundler follows every import of an index. Those of input/ and cfn/ lead to JSONata and to `import.meta`.
    const isBundledByUsers = ({ from, to }) =>
      /^lib\/(custom-resource\/|cfn\/json-text)/.test(from) && /^lib\/(input|cfn)\//.test(to);
    const direct = entering.filter(
      ({ to, isLazy }) => !isLazy && !/^lib\/([\w-]+\/|input\/files\/)?(index|errors)\.ts$/.test(to),
    );
    expect(named(direct.filter((edge) => !isBundledByUsers(edge)))).toEqual([]);
  });

  test("give the ready-made types only the framework's public API, as a user's types have", () => {
    const internal = betweenFolders.filter(
      ({ from, to }) => folderOf(from) === 'resource-types' && to.startsWith('lib/custom-resource/'),
    );
    expect(named(internal)).toEqual([]);
  });

  test('bring no tool into a function, and no rehearsal into deploy/', () => {
    const intoFunctions = imports.filter(
      ({ from, to }) => from.startsWith('functions/') && LAYERS.tools.includes(folderOf(to)),
    );
    const intoDeploy = betweenFolders.filter(
      ({ from, to }) => folderOf(from) === 'deploy' && folderOf(to) === 'rehearsal',
    );
    expect(named([...intoFunctions, ...intoDeploy])).toEqual([]);
  });

  test('form no cycle, of folders or of modules, even of types alone', () => {
    expect(
      firstCycle(betweenFolders.map(({ from, to }) => ({ from: folderOf(from), to: folderOf(to) }))),
    ).toBeUndefined();
    expect(firstCycle(imports)).toBeUndefined();
  });
});
