import { s3StateStore } from '../lib/aws/s3-state-store.ts';
import { createProvider } from '../lib/index.ts';
import { keyringInSecret } from '../lib/signal/aws/keyring.ts';
import { waitCondition } from '../lib/signal/wait-condition.ts';
import { waitHandle } from '../lib/signal/wait-handle.ts';

const { STACKHAND_STATE_BUCKET = '', STACKHAND_SIGNAL_KEY = '', STACKHAND_SIGNAL_URL = '' } = process.env;

const services = {
  store: s3StateStore(STACKHAND_STATE_BUCKET),
  keyring: keyringInSecret(STACKHAND_SIGNAL_KEY),
  now: () => Date.now(),
  endpoint: STACKHAND_SIGNAL_URL,
  trustedOrigins: process.env.STACKHAND_TRUSTED_ORIGINS,
};

export const handler = createProvider([waitHandle(services), waitCondition(services)]);
