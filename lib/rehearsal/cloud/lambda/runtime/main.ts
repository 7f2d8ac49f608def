// The process in which one function runs, one invocation at a time.

import { die, nextTask, report } from './channel.ts';
import { callHandler, loadHandler, runtimeError } from './handler.ts';
import type { FunctionError } from './messages.ts';
import { captureOutput, labelRequests, redirectHttps, shiftTime } from './surroundings.ts';
import { startWatchdog } from './watchdog.ts';

function describe(thrown: unknown): FunctionError {
  if (!(thrown instanceof Error)) return { errorType: typeof thrown, errorMessage: String(thrown) };
  return { errorType: thrown.name, errorMessage: thrown.message, trace: thrown.stack?.split('\n') };
}

function crash(thrown: unknown): never {
  report({ kind: 'crashed', error: describe(thrown) });
  return die();
}

async function serve({ env }: NodeJS.Process): Promise<never> {
  const gateway = new URL(env.AWS_ENDPOINT_URL ?? '');
  let task = nextTask();
  shiftTime(() => task.skippedMs);
  captureOutput();
  labelRequests(gateway, env.AWS_ACCESS_KEY_ID ?? '');
  redirectHttps(gateway);
  const checkMemory = startWatchdog(Number(env.AWS_LAMBDA_FUNCTION_MEMORY_SIZE));

  const handler = await loadHandler(env._HANDLER ?? '');
  for (;;) {
    report({ kind: 'started' });
    try {
      const payload = await callHandler(handler, task);
      checkMemory();
      report({ kind: 'returned', payload });
    } catch (error) {
      report({ kind: 'threw', error: describe(error) });
    }
    task = nextTask();
  }
}

process.on('uncaughtException', crash);
process.on('unhandledRejection', (reason) => crash(runtimeError('UnhandledPromiseRejection', String(reason))));
serve(process).catch(crash);
