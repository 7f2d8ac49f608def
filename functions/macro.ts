import { createLog } from '../lib/aws/log.ts';
import { createMacroHandler } from '../lib/macro/handler.ts';
import { s3Include } from '../lib/macro/s3-include.ts';

const { STACKHAND_NAMESPACE = 'stackhand', STACKHAND_INCLUDE_BUCKETS = '' } = process.env;

export const handler = createMacroHandler({
  namespace: STACKHAND_NAMESPACE,
  include: s3Include(STACKHAND_INCLUDE_BUCKETS.split(',').map((bucket) => bucket.trim())),
  log: createLog(),
});
