import { constants } from 'node:os';

/** Turns a signal into an ordinary exit, at which a rehearsal ends its processes and removes its files. */
export function exitOnInterrupt(): void {
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.once(signal, () => process.exit(128 + constants.signals[signal]));
  }
}
