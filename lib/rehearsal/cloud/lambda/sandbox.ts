import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { dirname, extname, join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Duplex } from 'node:stream';
import { fileURLToPath } from 'node:url';
import type { Invocation } from '../../observations.ts';
import { type Cause, NO_CAUSE } from '../core/causes.ts';
import { randomText, tryJson } from '../core/values.ts';
import type { Sender, World } from '../core/world.ts';
import { type Configuration, type LambdaFunction, roleOf } from './functions.ts';
import { HAS_PROCESS_GROUPS, type Janitor } from './janitor.ts';
import { memoryLimit, watchMemory } from './memory.ts';
import { CHANNEL, type FunctionError, type Report, type Task } from './runtime/messages.ts';

const HERE = fileURLToPath(import.meta.url);
const RUNTIME = join(dirname(HERE), 'runtime', `main${extname(HERE)}`);

/** Lambda allows 10 seconds. A busy laptop is slower, and should not fail a function for that. */
const INIT_TIMEOUT_MS = 60_000;

type Failure = Exclude<Invocation['outcome'], 'running' | 'returned'>;
export type Ending = { outcome: 'returned'; payload: unknown } | { outcome: Failure; error: FunctionError };

export interface Sandbox {
  readonly configuration: Configuration;
  readonly alive: boolean;
  /** Resolves when the process has gone. */
  readonly closed: Promise<void>;
  run(event: unknown, requestId: string, cause: Cause): Promise<Ending>;
  kill(): void;
}

export function failure(outcome: Failure, errorType: string, errorMessage: string): Ending {
  return { outcome, error: { errorType, errorMessage } };
}

export const KILLED = failure('killed', 'Runtime.ExitError', 'Runtime exited with error: signal: killed');

/** Nothing of the user's own environment gets in, least of all credentials. */
function environmentOf(world: World, fn: LambdaFunction, folder: string, accessKey: string): NodeJS.ProcessEnv {
  const { variables, handler, runtime, memory } = fn.configuration;
  const day = new Date(world.clock.now()).toISOString().slice(0, 10).replaceAll('-', '/');
  const origins = [variables, world.environment].map((given) => given.STACKHAND_TRUSTED_ORIGINS);
  return {
    PATH: process.env.PATH,
    SystemRoot: process.env.SystemRoot,
    TZ: 'UTC',
    LANG: 'en_US.UTF-8',
    ...variables,
    ...world.environment,
    STACKHAND_TRUSTED_ORIGINS: [...origins, world.endpoint].filter(Boolean).join(','),
    _HANDLER: handler,
    LAMBDA_TASK_ROOT: folder,
    AWS_EXECUTION_ENV: `AWS_Lambda_${runtime}`,
    AWS_LAMBDA_FUNCTION_NAME: fn.name,
    AWS_LAMBDA_FUNCTION_VERSION: '$LATEST',
    AWS_LAMBDA_FUNCTION_MEMORY_SIZE: String(memory),
    AWS_LAMBDA_INITIALIZATION_TYPE: 'on-demand',
    AWS_LAMBDA_LOG_GROUP_NAME: `/aws/lambda/${fn.name}`,
    AWS_LAMBDA_LOG_STREAM_NAME: `${day}/[$LATEST]${randomUUID().replaceAll('-', '')}`,
    AWS_REGION: world.region,
    AWS_DEFAULT_REGION: world.region,
    AWS_ENDPOINT_URL: world.endpoint,
    AWS_ACCESS_KEY_ID: accessKey,
    AWS_SECRET_ACCESS_KEY: 'rehearsal',
    AWS_SESSION_TOKEN: 'rehearsal',
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_CONFIG_FILE: join(folder, '.no-aws-config'),
    AWS_SHARED_CREDENTIALS_FILE: join(folder, '.no-aws-credentials'),
  };
}

/** As Lambda starts Node. */
function flagsFor({ memory }: Configuration): string[] {
  return [
    '--no-experimental-detect-module',
    '--no-experimental-require-module',
    `--max-old-space-size=${Math.floor(memory * 0.9)}`,
    `--max-semi-space-size=${Math.min(Math.floor(memory * 0.05), 16)}`,
  ];
}

export function startSandbox(world: World, janitor: Janitor, fn: LambdaFunction, folder: string): Sandbox {
  const { configuration } = fn;
  const accessKey = `ASIA${randomText(16)}`;
  const child = spawn(process.execPath, [...flagsFor(configuration), RUNTIME], {
    cwd: folder,
    env: environmentOf(world, fn, folder, accessKey),
    stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
    // In a process group of its own, so that what it starts is ended with it.
    detached: HAS_PROCESS_GROUPS,
  });
  const killGroup = janitor.adopt(child);
  const channel = child.stdio[CHANNEL] as Duplex;
  const closed = Promise.withResolvers<void>();
  const sender: Sender = {
    function: fn.name,
    principal: roleOf(fn),
    cause: NO_CAUSE,
    event: null,
    kill: () => stop(KILLED),
  };
  const outOfMemory = failure(
    'out of memory',
    'Runtime.OutOfMemory',
    `Runtime used more than its ${configuration.memory} MB`,
  );
  let alive = true;
  let heapIsFull = false;
  let maxBytes = Number.POSITIVE_INFINITY;
  let finish: (ending: Ending) => void = () => {};
  let cancelTimeout = (): void => {};
  let cancelSleep = (): void => {};

  function stop(ending: Ending): void {
    killGroup();
    alive = false;
    finish(ending);
  }

  function limitTo(ms: number, what: string): void {
    cancelTimeout();
    const message = `${what} timed out after ${(ms / 1000).toFixed(2)} seconds`;
    cancelTimeout = world.clock.after(ms, () => stop(failure('timed out', 'Sandbox.Timedout', message)));
  }

  function log(text: string): void {
    for (const line of text.replace(/\n$/, '').split('\n')) world.journal.log({ function: fn.name, text: line });
  }

  function tell(message: Partial<Task>): void {
    channel.write(`${JSON.stringify({ ...message, skippedMs: world.clock.skipped() })}\n`);
  }

  function hear(line: string): void {
    const report = tryJson(line) as Report | undefined;
    if (report?.kind === 'log') log(report.text);
    if (report?.kind === 'unsupported')
      world.journal.notice({ kind: report.kind, message: `${fn.name}: ${report.text}` });
    if (!report || !alive) return;
    if (report.kind === 'booted') maxBytes = memoryLimit(configuration.memory, report.bytes);
    else if (report.kind === 'returned' && report.bytes > maxBytes) stop(outOfMemory);
    else if (report.kind === 'started') limitTo(configuration.timeout * 1000, 'Task');
    else if (report.kind === 'asleep') cancelSleep = world.clock.sleep(report.until, () => tell({}));
    else if (report.kind === 'returned') finish({ outcome: 'returned', payload: report.payload ?? null });
    else if (report.kind === 'threw') finish({ outcome: 'threw', error: report.error });
    else if (report.kind === 'crashed') stop({ outcome: 'crashed', error: report.error });
  }

  function exitEnding(status: number | string | null): Ending {
    if (heapIsFull) return outOfMemory;
    if (status === 0) return failure('crashed', 'Runtime.NodeJsExit', 'Node.js exited before the handler had finished');
    return failure('crashed', 'Runtime.ExitError', `Runtime exited with error: exit status ${status}`);
  }

  world.senders.set(accessKey, sender);
  // A broken channel means that the process has ended, which `close` reports.
  createInterface({ input: channel })
    .on('line', hear)
    .on('error', () => {});
  child.stdout?.setEncoding('utf8').on('data', log);
  child.stderr?.setEncoding('utf8').on('data', (text: string) => {
    heapIsFull ||= text.includes('out of memory');
    log(text);
  });
  child.on('error', (error) => stop(failure('crashed', 'Runtime.InvalidEntrypoint', error.message)));
  child.on('exit', killGroup);
  child.on('close', (code, signal) => {
    stop(exitEnding(code ?? signal));
    closed.resolve();
  });

  return {
    configuration,
    get alive() {
      return alive;
    },
    closed: closed.promise,
    kill: sender.kill,

    run(event, requestId, cause) {
      const { promise, resolve } = Promise.withResolvers<Ending>();
      const stopWatching = watchMemory(child.pid ?? 0, (bytes) => bytes > maxBytes && stop(outOfMemory));
      finish = (ending) => {
        stopWatching();
        cancelTimeout();
        cancelSleep();
        resolve(ending);
      };
      Object.assign(sender, { event, cause });
      limitTo(INIT_TIMEOUT_MS, 'Loading the code');
      tell({ event, requestId, invokedArn: fn.arn, timeoutMs: configuration.timeout * 1000 });
      return promise;
    },
  };
}
