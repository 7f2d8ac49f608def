export { parseArn, regionOfArn } from './arn.ts';
export { type BackOff, backOffMs } from './back-off.ts';
export {
  clientSettings,
  errorNameOf,
  idleTimeouts,
  isTransientError,
  refusingWebPages,
  requestTimeouts,
} from './clients.ts';
export {
  type CloudTrailQuery,
  type CloudTrailReader,
  type CloudTrailRecord,
  createCloudTrailReader,
} from './cloudtrail.ts';
export { findEventSource, findGlobalEventRegion, isCalledByCloudFormation, parseCall } from './cloudtrail-events.ts';
export { HttpError, type HttpReply, type HttpRequest, sendHttp } from './http.ts';
export { type HttpAttempt, type HttpRetryPolicy, retryAfterMs, sendHttpWithRetry } from './http-retry.ts';
export {
  createLambdaHandler,
  isSqsBatch,
  type LambdaHandler,
  processRecords,
  type RecordResults,
  requiredSetting,
} from './lambda-handler.ts';
export { acquireLock, type LockFormat, type LockResult } from './lock.ts';
export { addSentence, createLog, type Log, messageOf } from './log.ts';
export { createMemoryStateStore } from './memory-state-store.ts';
export { type S3StateStore, s3StateStore } from './s3-state-store.ts';
export { readParameter, readSecret } from './secrets.ts';
export { MAX_DELAY_SECONDS, type QueueSender, sqsQueue } from './sqs-queue.ts';
export { changeRecord, type StateStore, type StoredObject, type WriteCondition } from './state-store.ts';
export { isTrustedUrl } from './trusted-url.ts';
export { matchesAny, matchesWildcard } from './wildcard.ts';
