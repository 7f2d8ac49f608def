import { writeSync } from 'node:fs';
import { Worker } from 'node:worker_threads';
import { die } from './channel.ts';
import { OUT_OF_MEMORY } from './messages.ts';

/** About what Lambda reports for a Node function that does nothing. */
const RUNTIME_MIB = 60;

const WATCH = `
  const { parent, limit, complaint } = require('node:worker_threads').workerData;
  setInterval(() => {
    const overLimit = process.memoryUsage.rss() > limit;
    if (!overLimit && process.ppid === parent) return;
    try {
      if (overLimit) require('node:fs').writeSync(2, complaint);
    } finally {
      process.kill(process.platform === 'win32' ? process.pid : -process.pid, 'SIGKILL');
    }
  }, 100);
`;

/**
 * Ends the process when it outgrows its memory or outlives the rehearsal. It watches from a thread of its own,
 * because the function may be in an endless loop. Returns a function that checks the memory at once.
 */
export function startWatchdog(memoryMib: number): () => void {
  const limit = process.memoryUsage.rss() + (memoryMib - RUNTIME_MIB) * 2 ** 20;
  const workerData = { parent: process.ppid, limit, complaint: `${OUT_OF_MEMORY}\n` };
  new Worker(WATCH, { eval: true, workerData, execArgv: [], env: {} }).unref();
  return () => {
    if (process.memoryUsage.rss() <= limit) return;
    writeSync(2, workerData.complaint);
    die();
  };
}
