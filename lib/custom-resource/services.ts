// The AWS services that a provider uses, as its environment variables configure them. Each is optional.

import { messageOf, readSecret, type S3StateStore, type StateStore, s3StateStore, sqsQueue } from '../aws/index.ts';
import type { DeploymentOutcome } from './stack-status.ts';
import type { LedgerKeyReader } from './state/ledger.ts';
import type { CfnResponse } from './state/record.ts';
import type { ResourceRequest } from './types.ts';

export interface ProviderServices {
  /** The state bucket, which turns the ledger on. */
  store?: StateStore & Partial<Pick<S3StateStore, 'preload'>>;
  readLedgerKey?: LedgerKeyReader;
  /** Sends to the provider's own queue, which lets work go on in a later invocation. */
  enqueue?(body: string, delaySeconds: number): Promise<void>;
  /** Even the shortest pause of a wait goes through `enqueue`, by which a test skips it. */
  enqueuesEveryPause?: boolean;
  /** Takes the place of the PUT to the ResponseURL. */
  deliverResponse?(response: CfnResponse, request: ResourceRequest): void;
  readStackStatus?(stackId: string, timeoutMs: number): Promise<string | undefined>;
  /** The outcome of the deployment that sent a request at the time `requestedAt`. */
  readDeploymentOutcome?(stackId: string, requestedAt: number, timeoutMs: number): Promise<DeploymentOutcome>;
  trustedOrigins?: string;
  /** The function has taken the place of a `cr.Provider`, which may have issued the ids that it receives. */
  replacesCdkProvider?: boolean;
  /** Default: standard output. */
  writeLog?(line: string): void;
}

const CLOUDFORMATION: ProviderServices = {
  readStackStatus: async (...query) => (await import('./stack-status.ts')).readStackStatus(...query),
  readDeploymentOutcome: async (...query) => (await import('./stack-status.ts')).readDeploymentOutcome(...query),
};

/** Returns a function that reads the variables, and keeps the clients for as long as those stay the same. */
export function servicesFromEnvironment(): () => ProviderServices {
  let cached: { settings: string; services: ProviderServices } | undefined;
  return () => {
    const { STACKHAND_STATE_BUCKET: bucket, STACKHAND_QUEUE_URL: queue, STACKHAND_LEDGER_KEY: key } = process.env;
    const settings = JSON.stringify([bucket, queue, key]);
    if (cached?.settings !== settings) {
      const services = {
        store: bucket ? s3StateStore(bucket) : undefined,
        readLedgerKey: key ? createLedgerKeyReader(key) : undefined,
        enqueue: queue ? sqsQueue(queue) : undefined,
      };
      cached = { settings, services };
    }
    // Outside Lambda, as in a unit test, there is no role, and the SDK would go looking for other credentials.
    const cloudFormation = process.env.AWS_LAMBDA_FUNCTION_NAME ? CLOUDFORMATION : {};
    const { STACKHAND_TRUSTED_ORIGINS: trustedOrigins, STACKHAND_REPLACES_CDK_PROVIDER: replaces } = process.env;
    return { ...cached.services, ...cloudFormation, trustedOrigins, replacesCdkProvider: replaces === 'true' };
  };
}

/**
 * Starts to load the SDK clients that every request will need, so that this happens in Lambda's init phase, which has
 * a whole CPU whatever the function's memory. A bundle in one file has them loaded before its module's import ends.
 * The entry of a split bundle, as `stackhand build` makes, awaits the promise that is left under a global symbol.
 * See docs/assumptions.md#custom-resources.
 */
export function preloadClients({ store }: ProviderServices, { waits }: { waits: boolean }): void {
  const { AWS_LAMBDA_FUNCTION_NAME, STACKHAND_LEDGER_KEY, STACKHAND_QUEUE_URL } = process.env;
  if (!AWS_LAMBDA_FUNCTION_NAME) return;
  // A module that cannot be loaded fails the request that needs it, with a reason.
  const loading = Promise.allSettled([
    store?.preload?.(),
    store && STACKHAND_LEDGER_KEY && import('../aws/sdk/secrets-manager.ts'),
    STACKHAND_QUEUE_URL && waits && import('../aws/sdk/sqs.ts'),
  ]);
  Reflect.set(globalThis, Symbol.for('stackhand.preload'), loading);
}

function createLedgerKeyReader(secretId: string): LedgerKeyReader {
  let key: string | undefined;
  return async (options) => {
    try {
      if (!key || options?.refresh) key = await readSecret(secretId);
      if (!key) throw new Error('the secret holds no text');
      return key;
    } catch (cause) {
      throw new Error(`its key ${secretId} cannot be read: ${messageOf(cause)}`, { cause });
    }
  };
}
