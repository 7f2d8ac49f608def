import { s3StateStore } from '../../aws/s3-state-store.ts';
import { sqsQueue } from '../../aws/sqs-queue.ts';
import type { StateStore } from '../../aws/state-store.ts';

/** What a provider, or rescue, uses of the world. */
export interface Services {
  /** Turns the ledger on. */
  store?: StateStore;
  /** Turns polling across invocations on. */
  enqueue?(body: string, delaySeconds: number): Promise<void>;
  trustedOrigins?: string;
  /** Default: standard output. */
  writeLog?(line: string): void;
}

/** Returns a function that reads the settings, and keeps the clients for as long as those stay the same. */
export function servicesFromEnvironment(): () => Services {
  let kept: { settings: string; services: Services } | undefined;
  return () => {
    const { STACKHAND_STATE_BUCKET: bucket, STACKHAND_QUEUE_URL: queue, STACKHAND_TRUSTED_ORIGINS } = process.env;
    const settings = JSON.stringify([bucket, queue]);
    if (kept?.settings !== settings) {
      const services = {
        store: bucket ? s3StateStore(bucket) : undefined,
        enqueue: queue ? sqsQueue(queue) : undefined,
      };
      kept = { settings, services };
    }
    return { ...kept.services, trustedOrigins: STACKHAND_TRUSTED_ORIGINS };
  };
}
