import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { packagePath } from '../../lib/platform/package-root.ts';
import { folderWith, run } from '../support/cli.ts';

/** Runs the launcher beside a stand-in for the command line, which tells if it is imported. */
function launchOn(version: string) {
  const cwd = folderWith({
    'package.json': '{ "type": "module" }',
    'bin/stackhand.js': readFileSync(packagePath('bin/stackhand.js')),
    'dist/lib/cli/main.js': 'console.log("imported"); export function main() {}',
    'pretend.cjs': `Object.defineProperty(process.versions, 'node', { value: '${version}' });`,
  });
  return run(process.execPath, ['--require', './pretend.cjs', 'bin/stackhand.js', 'demo'], { cwd });
}

test.each([
  ['18.20.4', '22.13'],
  ['20.20.2', '22.13'],
  ['22.12.0', '22.13'],
  ['23.3.0', '23.4'],
])('on Node %s the command says so and imports nothing', async (version, needed) => {
  const stderr = `stackhand needs Node ${needed} or later, but this is Node ${version}.\n`;
  expect(await launchOn(version)).toEqual({ code: 2, stdout: '', stderr });
});

test("it starts on the oldest Node that package.json's engines allow", async () => {
  const { engines } = JSON.parse(readFileSync(packagePath('package.json'), 'utf8'));
  expect(await launchOn(`${engines.node.replace('>=', '')}.0`)).toMatchObject({ code: 0, stdout: 'imported\n' });
});
