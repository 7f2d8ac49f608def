// Keeps users' code from leaving CloudFormation without a response, by hanging or by throwing where nothing catches it.

import { type Log, messageOf } from '../aws/index.ts';

type ErrorListener = (thrown: unknown) => void;

export interface DeadlineOptions {
  deadline: number;
  /** Called when the deadline passes, so that the error can say what was running then. */
  createTimeoutError(): Error;
  log: Log;
}

const emitter: NodeJS.EventEmitter = process;

/**
 * The listeners through which Lambda's runtime ends the process. The runtime adds them before it loads the handler's
 * module, so only those of a preloaded error tracker can come before them. See docs/assumptions.md#settled-assumptions.
 */
const RUNTIME_LISTENERS = ['uncaughtException', 'unhandledRejection'].map((event) => {
  const listeners = emitter.listeners(event) as ErrorListener[];
  const logsLikeLambda = listeners.find((each) => /Uncaught Exception|Unhandled Promise Rejection/.test(String(each)));
  return { event, listener: logsLikeLambda ?? listeners[0] };
});

const { setImmediate: realSetImmediate } = process.getBuiltinModule('node:timers');
const { AsyncLocalStorage } = process.getBuiltinModule('node:async_hooks');
/** The listener of the `runWithDeadline` call from which the running code descends. */
const errorOwner = new AsyncLocalStorage<ErrorListener>();
const runningOwners = new Set<ErrorListener>();
let trapCount = 0;
let removedListeners: typeof RUNTIME_LISTENERS = [];

function routeUncaughtError(thrown: unknown): void {
  const owner = errorOwner.getStore();
  for (const listener of owner ? [owner] : runningOwners) listener(thrown);
}

/** While `work` runs, an uncaught error fails the request that caused it, and does not end the process. */
export async function trapUncaughtErrors<Value>(work: () => Promise<Value>): Promise<Value> {
  if (trapCount++ === 0) {
    removedListeners = RUNTIME_LISTENERS.filter(
      ({ event, listener }) => listener && emitter.listeners(event).includes(listener),
    );
    for (const { event, listener } of removedListeners) if (listener) emitter.off(event, listener);
    for (const { event } of RUNTIME_LISTENERS) emitter.on(event, routeUncaughtError);
  }
  try {
    return await work();
  } finally {
    if (--trapCount === 0) {
      for (const { event } of RUNTIME_LISTENERS) emitter.off(event, routeUncaughtError);
      for (const { event, listener } of removedListeners) if (listener) emitter.prependListener(event, listener);
    }
  }
}

/**
 * Resolves in the next turn of the event loop. A unit test may fake the global `setImmediate`, and then either freeze
 * time or skip to the deadline, so whichever of the two comes first counts.
 */
function awaitNextTurn(): Promise<void> {
  return new Promise((resolve) => {
    setImmediate(resolve);
    realSetImmediate(resolve);
  });
}

/** Runs users' code, inside `trapUncaughtErrors`. At the deadline or on an uncaught error, aborts `signal` and rejects. */
export async function runWithDeadline<Value>(
  { deadline, createTimeoutError, log }: DeadlineOptions,
  work: (signal: AbortSignal) => Promise<Value>,
): Promise<Value> {
  const controller = new AbortController();
  const stopped = Promise.withResolvers<never>();
  const stop = (error: Error): void => {
    stopped.reject(error);
    controller.abort(error);
  };
  const onUncaughtError: ErrorListener = (thrown) => {
    if (runningOwners.has(onUncaughtError)) stop(new Error(`Uncaught error: ${messageOf(thrown)}`, { cause: thrown }));
    else log.warn('an uncaught error came after the work had ended', { error: thrown });
  };
  const run = async (): Promise<Value> => {
    const value = await work(controller.signal);
    // Node reports an unhandled rejection only after the pending promise callbacks have run.
    await awaitNextTurn();
    return value;
  };
  const timer = setTimeout(() => stop(createTimeoutError()), Math.max(0, deadline - Date.now()));
  runningOwners.add(onUncaughtError);
  try {
    return await Promise.race([stopped.promise, errorOwner.run(onUncaughtError, run)]);
  } finally {
    clearTimeout(timer);
    runningOwners.delete(onUncaughtError);
  }
}

/** Rejects at the deadline if the call to `service` has not settled. The call itself goes on. */
export function awaitReply<Value>(service: string, deadline: number, call: Promise<Value>): Promise<Value> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(
      () => reject(new Error(`${service} did not reply in time`)),
      Math.max(0, deadline - Date.now()),
    );
    call.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** Resolves after `ms`, or as soon as `signal` is aborted. */
export function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const wake = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', wake);
      resolve();
    };
    const timer = setTimeout(wake, signal?.aborted ? 0 : Math.max(0, ms));
    signal?.addEventListener('abort', wake);
  });
}
