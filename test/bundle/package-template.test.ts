import { symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { strFromU8, unzipSync } from 'fflate';
import { expect, test } from 'vitest';
import { packageTemplate } from '../../lib/bundle/package-template.ts';
import { folderWith } from '../support/cli.ts';

async function packaged(folder: string, Resources: object, rest = {}) {
  const files = new Map<string, Uint8Array>();
  const template = await packageTemplate({ Resources, ...rest }, folder, {
    async file(key, bytes) {
      files.set(key, bytes);
      return { bucket: 'b', key, url: `https://b.test/${key}` };
    },
  });
  return { template, files };
}

const lambda = (Code: unknown, Runtime = 'nodejs24.x') => ({
  F: { Type: 'AWS::Lambda::Function', Properties: { Runtime, Handler: 'app.run', Code } },
});

async function codeOf(folder: string, ...args: Parameters<typeof lambda>) {
  const { template, files } = await packaged(folder, lambda(...args));
  const key = template.Resources.F.Properties.Code.S3Key;
  return { key, entries: unzipSync(files.get(key)) };
}

test('a folder that Lambda can run stays whole, under a name that only its content decides', async () => {
  const files = { 'src/app.js': 'exports.run = () => require("./data/zoë.json");', 'src/data/zoë.json': '1' };
  const [one, other] = [folderWith(files), folderWith(files)];
  utimesSync(join(other, 'src/app.js'), 0, 0);
  const { key, entries } = await codeOf(one, 'src');
  expect(Object.keys(entries)).toEqual(['app.js', 'data/zoë.json']);
  expect((await codeOf(other, 'src')).key).toBe(key);

  writeFileSync(join(other, 'src/data/zoë.json'), '2');
  expect((await codeOf(other, 'src')).key).not.toBe(key);
});

test.each([
  ['TypeScript', { 'src/app.ts': 'export const run = (): string => "marker";' }],
  [
    'an import from outside',
    { 'src/app.mjs': 'export { run } from "../a.mjs";', 'a.mjs': 'export const run = () => "marker";' },
  ],
])('a folder with %s is bundled', async (_, files) => {
  const { entries } = await codeOf(folderWith(files), 'src');
  expect(strFromU8(entries['app.mjs'])).toContain('marker');
});

test('a source that changes is bundled again', async () => {
  const folder = folderWith({ 'app.ts': 'export { run } from "./a.ts";', 'a.ts': 'export const run = () => "first";' });
  await codeOf(folder, 'app.ts');
  writeFileSync(join(folder, 'a.ts'), 'export const run = () => "second";');
  expect(strFromU8((await codeOf(folder, 'app.ts')).entries['app.mjs'])).toContain('second');
});

test("another runtime's folder is not bundled", async () => {
  const { entries } = await codeOf(folderWith({ 'src/app.ts': '', 'src/app.py': '' }), 'src', 'python3.13');
  expect(Object.keys(entries)).toEqual(['app.py', 'app.ts']);
});

test.each([[{ ZipFile: 'x' }], [{ S3Bucket: 'b', S3Key: 'k' }], ['s3://b/k']])('%j is left alone', async (code) => {
  const { template, files } = await packaged(folderWith(), lambda(code));
  expect({ code: template.Resources.F.Properties.Code, stored: files.size }).toEqual({ code, stored: 0 });
});

const nested = (TemplateURL: string) => ({
  Child: { Type: 'AWS::CloudFormation::Stack', Properties: { TemplateURL } },
});

test("a nested template's paths start at its own folder, also inside a loop", async () => {
  const folder = folderWith({ 'in/child.json': JSON.stringify({ Resources: lambda('src') }), 'in/src/app.js': '' });
  const { template, files } = await packaged(folder, { 'Fn::ForEach::Each': ['X', ['a'], nested('in/child.json')] });
  const url = template.Resources['Fn::ForEach::Each'][2].Child.Properties.TemplateURL;
  const child = JSON.parse(strFromU8(files.get(url.split('/').at(-1))));
  expect(Object.keys(unzipSync(files.get(child.Resources.F.Properties.Code.S3Key)))).toEqual(['app.js']);
});

test('cycles of templates and of links are named', async () => {
  const folder = folderWith({ 'a.json': JSON.stringify({ Resources: nested('a.json') }), 'src/app.js': '' });
  await expect(packaged(folder, nested('a.json'))).rejects.toThrow(/cycle: .*a\.json -> .*a\.json/);
  symlinkSync(join(folder, 'src'), join(folder, 'src/loop'));
  await expect(codeOf(folder, 'src')).rejects.toThrow(/loop is a link to a folder that contains it/);
});
