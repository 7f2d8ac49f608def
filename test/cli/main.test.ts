import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { folderWith, run, stackhand, startStackhand } from '../support/cli.ts';

const STEERING = '\u001b[2J \u009b31m \u202e';
const TEMPLATE = JSON.stringify({
  Resources: { Topic: { Type: 'AWS::SNS::Topic' } },
  Outputs: { Text: { Value: STEERING } },
});

test.each([
  [['rehearse', 'app.json'], 0],
  [['rehearse', 'app.json', '--json'], 0],
  [['expand', 'missing.json'], 2],
])('%j runs to its end when nobody reads what it prints', async (args, code) => {
  const { child, ended } = startStackhand(args, { cwd: folderWith({ 'app.json': TEMPLATE }) });
  child.stdout.destroy();
  child.stderr.destroy();
  expect((await ended).code).toBe(code);
});

test.runIf(existsSync('/dev/full'))('output that is lost to a full disk is an error', async () => {
  const line = '"$0" bin/stackhand.js expand - >/dev/full';
  expect(await run('sh', ['-c', line, process.execPath], { input: TEMPLATE })).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^error: cannot write to standard output: ENOSPC.*\n$/),
  });
});

test.each([
  [['expand', 'app.json'], (result) => result.Outputs.Text.Value],
  [['rehearse', 'app.json', '--json'], (result) => result.operations[0].outputs.Text],
])('the JSON of %j keeps a value, and cannot steer the terminal', async (args, valueIn) => {
  const { stdout } = await stackhand(args, { cwd: folderWith({ 'app.json': TEMPLATE }) });
  expect(valueIn(JSON.parse(stdout))).toBe(STEERING);
  expect(stdout).toMatch(/^[ -~\n]+$/);
});

// DescribeStacks takes an empty name, as from an unset variable, for every stack.
test.each([
  ['drift', ''],
  ['drift', '--stack-set', ''],
  ['why', ''],
  ['delete', ''],
])('%s refuses an empty name', async (...args) => {
  expect(await stackhand(args)).toMatchObject({ code: 2, stderr: expect.stringMatching(/^error: "" is /) });
});

const DEEP = `{"Resources":{"Topic":{"Type":"AWS::SNS::Topic","Metadata":{"a":${'['.repeat(1990)}${']'.repeat(1990)}}}}}`;

test.each([
  [['why', 'app', '--profile', ''], '--profile is empty'],
  [['drift', 'app', '--config', ''], '--config is empty'],
  [['rehearse', 'app.json', '--parameters', ''], '--parameters is empty'],
  [['plan', '-f', 'app.json', ''], '--file is empty'],
  [['delete', '-f', 'ap.json', '--yes'], 'cannot read ap.json'],
  [['expand', 'deep.json', '--format', 'yaml'], 'nested too deeply'],
  [['build', 'app.json', '--out', 'app.json/out'], 'not a directory'],
  [['build', 'wide.ts'], 'wide.ts:1:1: this is not UTF-8 text'],
])('%j is wrong usage or unreadable input', async (args, message) => {
  const wide = Buffer.from('\ufeffexport const handler = () => {};', 'utf16le');
  const cwd = folderWith({ 'app.json': TEMPLATE, 'deep.json': DEEP, 'wide.ts': wide });
  expect(await stackhand(args, { cwd })).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
});

test('build names only a handler that is there, also in code that does not use the framework', async () => {
  const cwd = folderWith({ 'empty.ts': '', 'main.ts': 'export const main = () => {};' });
  expect(await stackhand(['build', 'empty.ts'], { cwd })).toMatchObject({
    stdout: expect.not.stringContaining('Handler'),
    stderr: expect.stringContaining('exports no function'),
  });
  expect((await stackhand(['build', 'main.ts'], { cwd })).stdout).toContain('Handler: index.main');
});
