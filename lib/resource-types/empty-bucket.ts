// Custom::EmptyBucket empties a bucket when CloudFormation is about to delete it, which it can do only to an empty one.

import { parseStackId } from '../cfn/index.ts';
import { defineResource, type HookContext, type ResourceDefinition } from '../index.ts';
import { formatEmptyBucketId, parseEmptyBucketId } from '../platform/index.ts';
import { type OwnedBucket, purgeBatch } from './empty-bucket/purge.ts';
import { findReasonToKeep, type StackFacts, wasCompleted } from './empty-bucket/should-empty.ts';
import type { GrantChecker } from './grants.ts';
import { bucketSchema, connectS3, unlessMissing, WORK_MARGIN_MS } from './s3.ts';

const schema = {
  type: 'object',
  properties: { Bucket: bucketSchema },
  required: ['Bucket'],
  additionalProperties: false,
} as const;

type ReadFacts = (stackId: string) => Promise<StackFacts>;

const readFromCloudFormation: ReadFacts = async (stackId) =>
  (await import('./empty-bucket/stack-facts.ts')).readStackFacts(stackId);

export function emptyBucket(
  grants: GrantChecker,
  readFacts = readFromCloudFormation,
): ResourceDefinition<{ Bucket: string }, { removed: number }> {
  return defineResource({
    type: 'Custom::EmptyBucket',
    schema,
    replaceOn: ['Bucket'],

    async create({ props: { Bucket }, request, log, startedAt }) {
      grants.checkBucket(request.StackId, Bucket);
      const { buckets, policies } = await readFacts(request.StackId);
      const logicalId = buckets.find(({ bucket }) => bucket === Bucket)?.logicalId;
      const declared = logicalId && policies.get(logicalId);
      if (!declared) log.warn(`${Bucket} is not a resource of this stack, so it will not be emptied`);
      return {
        id: formatEmptyBucketId(Bucket, declared ? { logicalId, ...declared, at: startedAt } : undefined),
        data: { Bucket },
      };
    },

    update: ({ props: { Bucket } }) => ({ data: { Bucket } }),

    async delete(call) {
      const { bucket, snapshot } = parseEmptyBucketId(call.id);
      const { StackId } = call.request;
      // Read the stack again in every invocation, because its operation may have ended since the previous one.
      const facts = await readFacts(StackId);
      let reason = findReasonToKeep(bucket, snapshot, facts);
      if (!reason) {
        grants.checkBucket(StackId, bucket);
        reason = await checkBucketOwner(bucket, facts, call);
      }
      if (!reason) return purgeBucket(bucket, call, call.state?.removed ?? 0);
      return { done: true, status: `The bucket ${bucket} was not emptied: ${reason}` };
    },

    cannotRepair: () => 'its bucket is gone. It is in sync again once the bucket has been created',

    async read(call) {
      grants.checkBucket(call.request.StackId, call.props.Bucket);
      const s3 = await connectS3();
      const command = new s3.HeadBucketCommand(withExpectedOwner(call.props.Bucket, call));
      return (await unlessMissing(s3.client.send(command, { abortSignal: call.signal }))) && call.props;
    },
  });
}

/**
 * Another account can take the name of a deleted bucket. With ExpectedBucketOwner, S3 refuses to touch that bucket.
 * https://docs.aws.amazon.com/AmazonS3/latest/userguide/bucket-owner-condition.html
 */
function withExpectedOwner(Bucket: string, { request }: HookContext): OwnedBucket {
  return { Bucket, ExpectedBucketOwner: parseStackId(request.StackId).account };
}

/**
 * Resolves to a reason to keep the bucket, if it is not this stack's. A stack goes on listing a bucket that was deleted
 * outside CloudFormation, and another stack may have created one of that name since.
 * See docs/assumptions.md#ready-made-types-and-drift.
 */
async function checkBucketOwner(bucket: string, facts: StackFacts, call: HookContext): Promise<string | undefined> {
  const s3 = await connectS3();
  const command = new s3.GetBucketTaggingCommand(withExpectedOwner(bucket, call));
  const tagging = await unlessMissing(s3.client.send(command, { abortSignal: call.signal }));
  const owner = tagging?.TagSet?.find(({ Key }) => Key === 'aws:cloudformation:stack-id')?.Value;
  if (!owner) return wasCompleted(bucket, facts) ? undefined : 'nothing shows that this stack made it';
  return owner === call.request.StackId ? undefined : `it now belongs to the stack ${parseStackId(owner).name}`;
}

async function purgeBucket(bucket: string, call: HookContext, removedBefore: number): Promise<object> {
  const s3 = await connectS3();
  let removed = removedBefore;
  for (;;) {
    const round = await unlessMissing(purgeBatch(s3, withExpectedOwner(bucket, call), call.signal));
    removed += round?.removed ?? 0;
    const status = `${removed} removed from ${bucket}`;
    if (!round?.found) return { done: true, status };
    if (round.removed === 0) return { done: false, status, state: { removed } };
    if (call.timeLeftMs() < WORK_MARGIN_MS) return { done: false, status, state: { removed }, retryInSeconds: 1 };
  }
}
