// This module is its own worker script, so it needs no separate entry in a bundle. Load it by `import()` only.
import { parentPort, Worker, workerData } from 'node:worker_threads';

const TIME_LIMIT_MS = 3000;
const MEMORY_LIMIT_MB = 96;

export interface Job {
  /** By the name of the property that holds each, for errors. */
  expressions: [place: string, source: string][];
  input?: unknown;
  bindings?: Record<string, unknown>;
  /** Checks the syntax and evaluates nothing. */
  compileOnly?: boolean;
}

type Progress = { at: string } | { failure: string } | { json: (string | undefined)[] };

/** JSONata's own timeout cannot stop a regular expression. A worker can be terminated. */
export async function runJob(job: Job): Promise<unknown[]> {
  const worker = new Worker(new URL(import.meta.url), {
    workerData: { jsonataJob: job },
    env: {},
    execArgv: [],
    resourceLimits: { maxOldGenerationSizeMb: MEMORY_LIMIT_MB },
  });
  let timer: NodeJS.Timeout | undefined;
  let place = 'JSONata';
  try {
    return await new Promise((resolve, reject) => {
      const fail = (why: string): void => reject(new Error(`${place}: ${why}`));
      worker.on('error', (error: Error) => fail(error.message));
      worker.on('message', (progress: Progress) => {
        if ('json' in progress) return resolve(progress.json.map((text) => text && JSON.parse(text)));
        if ('failure' in progress) return fail(progress.failure);
        place = progress.at;
        timer ??= setTimeout(() => fail(`the expression ran for more than ${TIME_LIMIT_MS / 1000} s`), TIME_LIMIT_MS);
      });
    });
  } finally {
    clearTimeout(timer);
    await worker.terminate();
  }
}

async function work(
  { expressions, input, bindings, compileOnly }: Job,
  tell: (progress: Progress) => void,
): Promise<void> {
  const { default: jsonata } = await import('jsonata');
  const json: (string | undefined)[] = [];
  try {
    for (const [place, source] of expressions) {
      tell({ at: place });
      const expression = jsonata(source);
      if (!compileOnly) json.push(JSON.stringify(await expression.evaluate(input, bindings)));
    }
    tell({ json });
  } catch (error) {
    const { code = 'error', position, message } = error as { code?: string; position?: number; message?: string };
    // A message from evaluation quotes the value at fault, which may come from a reply that holds secrets.
    const detail = code.startsWith('S') ? `: ${message}` : '';
    tell({ failure: `JSONata ${code}${position === undefined ? '' : ` at character ${position}`}${detail}` });
  }
}

if (workerData?.jsonataJob) void work(workerData.jsonataJob, (progress) => parentPort?.postMessage(progress));
