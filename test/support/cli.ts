import { spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { packagePath } from '../../lib/platform/package-root.ts';

export interface RunOptions {
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  input?: string | Buffer;
}

export function start(program: string, args: string[], { cwd, env, input }: RunOptions = {}) {
  const child = spawn(program, args, { cwd: cwd ?? packagePath(), env: { ...process.env, ...env } });
  const output = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].setEncoding('utf8').on('data', (text) => {
      output[stream] += text;
    });
  }
  child.stdin.on('error', () => {}).end(input);
  const ended = new Promise<{ code: number | null; stdout: string; stderr: string }>((resolve, reject) => {
    child.on('error', reject).on('close', (code) => resolve({ code, ...output }));
  });
  return { child, output, ended };
}

export const run = (program: string, args: string[], options?: RunOptions) => start(program, args, options).ended;

export const startStackhand = (args: string[], options?: RunOptions) =>
  start(process.execPath, [packagePath('bin/stackhand.js'), ...args], options);

/** Runs the built command to its end. */
export const stackhand = (args: string[], options?: RunOptions) => startStackhand(args, options).ended;

/** A folder holding `files`, removed when the running test ends. */
export function folderWith(files: Record<string, string | Buffer> = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'stackhand-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}
