import { SQSClient } from '@aws-sdk/client-sqs';
import { createLog } from '../lib/aws/log.ts';
import { s3StateStore } from '../lib/aws/s3-state-store.ts';
import { pacedClient } from '../lib/drift/client.ts';
import { createDriftHandler } from '../lib/drift/handler.ts';
import { sqsQueue } from '../lib/drift/messages.ts';
import { ledgerProviders } from '../lib/drift/providers.ts';
import { DEFAULT_CALLS_PER_SECOND, type DriftSettings } from '../lib/platform/drift-settings.ts';
import { unpackJson } from '../lib/platform/packed-json.ts';
import { publishReport, snsTopic } from '../lib/report/publish.ts';

/** The event source's MaximumConcurrency. They share the rate. */
const CONSUMERS = 2;

const {
  STACKHAND_STATE_BUCKET = '',
  STACKHAND_QUEUE_URL = '',
  STACKHAND_REPORTS_TOPIC = '',
  STACKHAND_DRIFT = '{}',
} = process.env;

const settings = unpackJson<DriftSettings>(STACKHAND_DRIFT);
const store = s3StateStore(STACKHAND_STATE_BUCKET);
const topic = snsTopic(STACKHAND_REPORTS_TOPIC);
const requestHandler = { connectionTimeout: 5000, requestTimeout: 15_000, throwOnRequestTimeout: true };

export const handler = createDriftHandler({
  settings,
  store,
  cloudFormation: pacedClient((settings.callsPerSecond ?? DEFAULT_CALLS_PER_SECOND) / CONSUMERS),
  askProvider: ledgerProviders(store),
  enqueue: sqsQueue(STACKHAND_QUEUE_URL, new SQSClient({ maxAttempts: 5, requestHandler })),
  publish: (report) => publishReport(topic, report),
  log: createLog(),
  now: () => Date.now(),
});
