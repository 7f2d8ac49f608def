// JSONata's own timeout cannot stop a regular expression, so queries run in a thread that can be ended.
// This module is that thread's entry too: whatever file a bundler puts it in, `import.meta.url` names that file.
import { once } from 'node:events';
import { parentPort, Worker, workerData } from 'node:worker_threads';
import type { Answer, Question } from './query-sandbox.ts';

const ROLE = 'stackhand-query';
const MAX_MS = 400;
const MAX_HEAP_MB = 128;

let thread: Worker | undefined;
let queue: Promise<unknown> = Promise.resolve();

/** There is no result when nothing matches. One thread serves all queries, in turn. */
export function runQuery(question: Question): Promise<Answer & { elapsedMs: number }> {
  const turn = queue.then(async () => {
    thread ??= await startThread();
    const start = performance.now();
    return { ...(await ask(thread, question)), elapsedMs: performance.now() - start };
  });
  queue = turn.catch(() => {});
  return turn;
}

async function startThread(): Promise<Worker> {
  const worker = new Worker(new URL(import.meta.url), {
    workerData: ROLE,
    execArgv: [],
    resourceLimits: { maxOldGenerationSizeMb: MAX_HEAP_MB },
  });
  await once(worker, 'message');
  return worker;
}

async function ask(worker: Worker, question: Question): Promise<Answer> {
  worker.ref();
  worker.postMessage(question);
  try {
    const [answer] = await once(worker, 'message', { signal: AbortSignal.timeout(MAX_MS) });
    worker.unref();
    return answer;
  } catch (error) {
    thread = undefined;
    await worker.on('error', () => {}).terminate();
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'ABORT_ERR') return { error: `the expression passes the time limit of ${MAX_MS} ms` };
    if (code === 'ERR_WORKER_OUT_OF_MEMORY')
      return { error: `the expression passes the memory limit of ${MAX_HEAP_MB} MB` };
    throw error;
  }
}

if (workerData === ROLE) {
  void import('./query-sandbox.ts').then(({ answer, removeChance }) => {
    removeChance();
    parentPort?.on('message', async (question: Question) => parentPort?.postMessage(await answer(question)));
    parentPort?.postMessage('ready');
  });
}
