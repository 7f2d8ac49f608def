import { spawn } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import type { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

export interface Scratch {
  path: string;
  remove(): void;
}

/** Removes the folder when its input ends, which is when this process does, even by a signal. */
function startJanitor(path: string): () => void {
  if (process.platform === 'win32') return () => {};
  const janitor = spawn('/bin/sh', ['-c', 'read -r _; exec rm -rf -- "$0"', path], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  // Where there is no shell, the exit listener is all there is.
  janitor.on('error', () => {}).unref();
  (janitor.stdin as Socket | null)?.unref();
  return () => void janitor.kill('SIGKILL');
}

/** A temporary folder that does not outlive this process. */
export function createScratch(): Scratch {
  const path = mkdtempSync(join(tmpdir(), 'stackhand-rehearsal-'));
  const dismissJanitor = startJanitor(path);
  function remove(): void {
    process.off('exit', remove);
    rmSync(path, { recursive: true, force: true, maxRetries: 3 });
    dismissJanitor();
  }
  process.on('exit', remove);
  return { path, remove };
}
