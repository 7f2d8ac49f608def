import { strFromU8 } from 'fflate';
import { load } from 'js-yaml';
import { describe, expect, test } from 'vitest';
import { folderWith } from '../support/cli.ts';
import { blockWith } from '../support/docs.ts';
import { invoke, link, packaged } from './support.ts';

async function zipOf(folder: string, Properties = {}, Metadata?: object) {
  const F = {
    Type: 'AWS::Serverless::Function',
    Metadata,
    Properties: { Runtime: 'nodejs24.x', Handler: 'app.run', CodeUri: 'src', ...Properties },
  };
  const { template, zipAt } = await packaged(folder, { F });
  return zipAt(template.Resources.F.Properties.CodeUri);
}

const npmPackage = (at: string, code: string, ...dependencies: string[]) => ({
  [`${at}/package.json`]: JSON.stringify({ dependencies: Object.fromEntries(dependencies.map((name) => [name, '*'])) }),
  [`${at}/index.js`]: code,
});

describe('linked packages', () => {
  function pnpmProject(modules: string) {
    const store = `${modules}/.pnpm`;
    const folder = folderWith({
      'src/app.js': 'exports.run = () => [require("a"), require("@s/b")];',
      ...npmPackage(`${store}/a@1/node_modules/a`, 'module.exports = "a" + require("c") + require("undeclared")', 'c'),
      ...npmPackage(`${store}/b@1/node_modules/@s/b`, 'module.exports = "b" + require("c")', 'c'),
      ...npmPackage(`${store}/c@1/node_modules/c`, 'module.exports = 1', 'a'),
      ...npmPackage(`${store}/c@2/node_modules/c`, 'module.exports = 2'),
      ...npmPackage(`${store}/u@1/node_modules/undeclared`, 'module.exports = "!"'),
    });
    return link(folder, {
      [`${modules}/a`]: `${store}/a@1/node_modules/a`,
      [`${modules}/@s/b`]: `${store}/b@1/node_modules/@s/b`,
      [`${store}/a@1/node_modules/c`]: `${store}/c@1/node_modules/c`,
      [`${store}/c@1/node_modules/a`]: `${store}/a@1/node_modules/a`,
      [`${store}/b@1/node_modules/c`]: `${store}/c@2/node_modules/c`,
      [`${store}/node_modules/undeclared`]: `${store}/u@1/node_modules/undeclared`,
    });
  }

  test("pnpm's each find their own version of a dependency, and nothing is zipped twice", async () => {
    const entries = await zipOf(pnpmProject('src/node_modules'));
    expect(await invoke(entries)).toEqual(['a1!', 'b2']);
    expect(Object.keys(entries).filter((name) => name.endsWith('index.js'))).toHaveLength(5);
  });

  test.each([
    ['a module', 'require("./util.js")', { 'src/util.js': 'src/deep/in/util.js' }],
    ['a folder', 'require("./in/util.js")', { 'src/in': 'src/deep/in' }],
  ])('a link to %s in the same function finds what lies beside its target', async (_, call, links) => {
    const folder = folderWith({
      'src/app.js': `exports.run = () => ${call};`,
      'src/deep/in/util.js': 'module.exports = require("../value.js");',
      'src/deep/value.js': 'module.exports = 9;',
    });
    expect(await invoke(await zipOf(link(folder, links)))).toBe(9);
  });

  test("pnpm's work in a layer too", async () => {
    const L = { Type: 'AWS::Lambda::LayerVersion', Properties: { Content: 'layer' } };
    const { template, zipAt } = await packaged(pnpmProject('layer/nodejs/node_modules'), { L });
    const app = Buffer.from('exports.run = () => [require("a"), require("@s/b")];');
    const entries = { ...zipAt(template.Resources.L.Properties.Content), 'nodejs/app.js': app };
    expect(await invoke(entries, 'nodejs/app')).toEqual(['a1!', 'b2']);
  });

  test.each([
    ['a dependency that is installed above it', npmPackage('shared', 'module.exports = require("dep")', 'dep')],
    ['one that it does not declare', npmPackage('shared', 'module.exports = require("dep")')],
    ['a file beside its folder', npmPackage('shared', 'module.exports = require("../node_modules/dep/index.js")')],
  ])('a file: dependency finds %s', async (_, shared) => {
    const folder = folderWith({
      'src/app.js': 'exports.run = () => require("shared");',
      ...npmPackage('node_modules/dep', 'module.exports = "found"'),
      ...shared,
    });
    expect(await invoke(await zipOf(link(folder, { 'src/node_modules/shared': 'shared' })))).toBe('found');
  });

  test('a link to nothing is left out, with a warning', async () => {
    const folder = link(folderWith({ 'src/app.py': '' }), { 'src/python': 'venv/bin/python' });
    const F = { Type: 'AWS::Lambda::Function', Properties: { Runtime: 'python3.13', Code: 'src' } };
    const { template, zipAt, warnings } = await packaged(folder, { F });
    expect(Object.keys(zipAt(template.Resources.F.Properties.Code))).toEqual(['app.py']);
    expect(warnings).toEqual(['src/python is a link to nothing: it is left out']);
  });
});

describe('a bundled function', () => {
  const read = (path: string) => `require("fs").readFileSync(${path}, "utf8")`;
  const here = (...parts: string[]) => read(`require("path").join(__dirname, ${parts.join(', ')})`);

  test('reads the files of its folder, from any of its modules', async () => {
    const folder = folderWith({
      'src/app.js': `exports.run = () => [require("../lib/x.js"), ${here('"mail" + ".txt"')}, ${read('"mail.txt"')}, require("./in/m.js")];`,
      'src/in/m.js': `module.exports = ${here('"mail.txt"')};`,
      'src/mail.txt': 'outer',
      'src/in/mail.txt': 'inner',
      'lib/x.js': 'module.exports = "x";',
    });
    expect(await invoke(await zipOf(folder))).toEqual(['x', 'outer', 'outer', 'inner']);
  });

  test('reads files outside its folder, and takes no others from the project', async () => {
    const folder = folderWith({
      'src/app.js': `exports.run = () => [require("../lib/x.js"), require("../top.js"), require("dep"), ${here('".."', '"views"', '"a" + ".html"')}];`,
      'lib/x.js': `module.exports = ${here('["mail", "txt"].join(".")')};`,
      'lib/mail.txt': 'shared',
      'top.js': `module.exports = ${read('`${__dirname}/top.txt`')};`,
      'top.txt': 'top',
      'views/a.html': 'view',
      ...npmPackage('node_modules/dep', `module.exports = ${here('"table.dat"')}`),
      'node_modules/dep/table.dat': 'table',
      '.env': 'private',
      'notes.txt': 'private',
    });
    const entries = await zipOf(folder);
    expect(await invoke(entries)).toEqual(['shared', 'top', 'table', 'view']);
    expect(Object.values(entries).map((bytes) => strFromU8(bytes))).not.toContain('private');
  });

  test('in TypeScript, in a folder that is the whole project, takes only the files that it names', async () => {
    const folder = folderWith({
      'src/app.ts': 'export { run } from "./in/m.ts";',
      'src/in/m.ts': `import { readFileSync } from "node:fs";
        export const run = (): string => readFileSync(new URL("./mail.txt", import.meta.url), "utf8");`,
      'src/in/mail.txt': 'named',
      'notes.txt': 'private',
    });
    const entries = await zipOf(folder, { CodeUri: '.', Handler: 'src/app.run' });
    expect(await invoke(entries, 'src/app')).toBe('named');
    expect(Object.keys(entries).sort()).toEqual(['src/app.mjs', 'src/in/mail.txt']);
  });

  test('is made of a folder that is an ES module only by the package.json above it', async () => {
    const folder = folderWith({ 'package.json': '{"type":"module"}', 'src/app.js': 'export const run = () => 1;' });
    expect(await invoke(await zipOf(folder))).toBe(1);
  });

  test('leaves an import from /opt to the layer', async () => {
    const folder = folderWith({
      'src/app.ts':
        'import { a } from "/opt/nodejs/util.js"; import { b } from "/opt/nodejs/bare"; export const run = () => a + b;',
    });
    const code = strFromU8((await zipOf(folder))['app.mjs']).replaceAll('/opt/', '../opt/');
    const layer = { 'opt/nodejs/util.js': 'exports.a = 1;', 'opt/nodejs/bare.js': 'exports.b = 2;' };
    expect(await invoke({ 'app.mjs': Buffer.from(code) }, 'app', layer)).toBe(3);
  });
});

describe("SAM's build properties", () => {
  const build = (BuildProperties: object) => ({ BuildMethod: 'esbuild', BuildProperties });

  test('choose the entry point, leave packages out, and define and load what they say', async () => {
    const folder = folderWith({
      'src/other.ts': 'export const run = () => "other";',
      'src/src/app.ts': `import { pick } from "layered/part"; import page from "./page.html";
        export const run = (): string[] => [pick, page, STAGE];`,
      'src/src/page.html': '<p>',
    });
    const settings = { External: ['layered'], Loader: ['.html=text'], Define: { STAGE: '"prod"' } };
    const entries = await zipOf(folder, {}, build({ EntryPoints: ['other.ts', 'src/app.ts'], ...settings }));
    const layer = { 'node_modules/layered/part.js': 'module.exports = Object.fromEntries([["pick", "layer"]]);' };
    expect(await invoke(entries, 'app', layer)).toEqual(['layer', '<p>', 'prod']);
  });

  test.each([
    [{}, 'js'],
    [{ Format: 'esm', OutExtension: ['.js=.mjs'] }, 'mjs'],
  ])('build the other entry points, which the handler loads by their paths: %j', async (settings, extension) => {
    const folder = folderWith({
      'src/lib/app.ts': `import { once } from "node:events"; import { Worker } from "node:worker_threads";
        const ask = async (file: string) => (await once(new Worker(file), "message"))[0];
        export const run = async () => [await ask(__dirname + "/jobs/sum.${extension}"), await ask("./jobs/sum.${extension}")];`,
      'src/lib/jobs/sum.ts': `import { parentPort } from "node:worker_threads"; import { two } from "../two";
        parentPort!.postMessage(two + 1);`,
      'src/lib/two.ts': 'export const two: number = 2;',
    });
    const entries = await zipOf(folder, {}, build({ EntryPoints: ['lib/app.ts', 'lib/jobs/sum.ts'], ...settings }));
    expect(await invoke(entries)).toEqual([3, 3]);
  });

  test.each(['src/app.ts', 'app.js'])('do not apply again to what sam build has made of %s', async (entry) => {
    const built = 'exports.run = () => require("layered");';
    const folder = folderWith({ 'F/app.js': built, 'node_modules/layered/index.js': '' });
    const metadata = { ...build({ EntryPoints: [entry], External: ['layered'] }), SamResourceId: 'F' };
    const entries = await zipOf(folder, { CodeUri: 'F' }, metadata);
    expect([Object.keys(entries), strFromU8(entries['app.js'])]).toEqual([['app.js'], built]);
  });

  test('still apply to sources whose template has a SamResourceId', async () => {
    const folder = folderWith({ 'F/app.ts': 'export const run = (): string => STAGE;' });
    const metadata = { ...build({ EntryPoints: ['app.ts'], Define: { STAGE: '"prod"' } }), SamResourceId: 'F' };
    expect(await invoke(await zipOf(folder, { CodeUri: 'F' }, metadata))).toBe('prod');
  });

  const esm = { Format: 'esm', OutExtension: ['.js=.mjs'] };
  const manual = load(blockWith('docs/wiring.md', 'Format: esm')).BuildProperties;
  test.each([
    [esm, [`'Dynamic require of "node:https" is not supported'. Add Banner: ${JSON.stringify(manual.Banner)}`]],
    [{ ...manual, OutExtension: undefined }, ['Add OutExtension: [.js=.mjs]']],
    [manual, []],
    [{ ...esm, MainFields: 'module,main' }, []],
    [{ ...esm, External: ['sdk'] }, []],
    [{}, []],
  ])('that would give sam build an ES module that cannot load get a warning: %j', async (settings, expected) => {
    const folder = folderWith({
      'src/provider.ts': 'export { get as run } from "sdk";',
      'node_modules/sdk/package.json': '{ "main": "cjs.js", "module": "es.js" }',
      'node_modules/sdk/cjs.js': 'exports.get = require("node:https").get;',
      'node_modules/sdk/es.js': 'export { get } from "node:https";',
    });
    const Properties = { Runtime: 'nodejs24.x', CodeUri: 'src', Handler: 'provider.run' };
    const Metadata = build({ EntryPoints: ['provider.ts'], ...settings });
    const { warnings } = await packaged(folder, { Fn: { Type: 'AWS::Serverless::Function', Metadata, Properties } });
    expect(warnings).toEqual(expected.map((text) => expect.stringContaining(text)));
  });

  test.each([
    [{}, build({ EntryPoints: ['absent.ts'] }), 'there is no file absent.ts'],
    [{ Handler: 'dist/app.run' }, undefined, 'it has no module dist/app'],
    [{ Handler: { 'Fn::ImportValue': 'handler' } }, undefined, 'its Handler is not known before deployment'],
  ])('TypeScript that cannot be built is refused: %j %j', async (properties, metadata, message) => {
    await expect(zipOf(folderWith({ 'src/app.ts': '' }), properties, metadata)).rejects.toThrow(message);
  });
});
