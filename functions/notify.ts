import { createLog } from '../lib/aws/log.ts';
import { s3StateStore } from '../lib/aws/s3-state-store.ts';
import { requiredSetting } from '../lib/aws/settings.ts';
import { sqsQueue } from '../lib/aws/sqs-queue.ts';
import { emailDestination, hubDestination } from '../lib/notify/destinations.ts';
import { createNotifier } from '../lib/notify/notifier.ts';
import { cachedSecrets, readSecret } from '../lib/notify/secrets.ts';
import { decodeRoutes } from '../lib/platform/routes.ts';
import { snsTopic } from '../lib/report/publish.ts';

const hubTopic = process.env.STACKHAND_HUB_TOPIC;

export const handler = createNotifier({
  routes: decodeRoutes(requiredSetting('STACKHAND_ROUTES')),
  topics: [
    emailDestination(snsTopic(requiredSetting('STACKHAND_EMAIL_TOPIC'))),
    ...(hubTopic ? [hubDestination(snsTopic(hubTopic))] : []),
  ],
  secrets: cachedSecrets(readSecret),
  store: s3StateStore(requiredSetting('STACKHAND_STATE_BUCKET')),
  queue: sqsQueue(requiredSetting('STACKHAND_QUEUE_URL')),
  deadLetters: sqsQueue(requiredSetting('STACKHAND_DEAD_LETTERS_URL')),
  log: createLog(),
});
