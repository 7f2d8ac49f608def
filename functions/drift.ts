import { createLog } from '../lib/aws/log.ts';
import { s3StateStore } from '../lib/aws/s3-state-store.ts';
import { requiredSetting } from '../lib/aws/settings.ts';
import { createSqsClient } from '../lib/aws/sqs-commands.ts';
import { pacedClient } from '../lib/drift/client.ts';
import { createDriftHandler } from '../lib/drift/handler.ts';
import { batchQueue } from '../lib/drift/messages.ts';
import { ledgerProviders } from '../lib/drift/providers.ts';
import { DEFAULT_CALLS_PER_SECOND, type DriftSettings } from '../lib/platform/drift-settings.ts';
import { unpackJson } from '../lib/platform/packed-json.ts';
import { publishReport, snsTopic } from '../lib/report/publish.ts';

/** The event source's MaximumConcurrency. They share the rate. */
const CONSUMERS = 2;

const settings = unpackJson<DriftSettings>(requiredSetting('STACKHAND_DRIFT'));
const store = s3StateStore(requiredSetting('STACKHAND_STATE_BUCKET'));
const topic = snsTopic(requiredSetting('STACKHAND_REPORTS_TOPIC'));

export const handler = createDriftHandler({
  settings,
  store,
  cloudFormation: pacedClient((settings.callsPerSecond ?? DEFAULT_CALLS_PER_SECOND) / CONSUMERS),
  askProvider: ledgerProviders(store),
  enqueue: batchQueue(requiredSetting('STACKHAND_QUEUE_URL'), createSqsClient()),
  publish: (report) => publishReport(topic, report),
  log: createLog(),
  now: () => Date.now(),
});
