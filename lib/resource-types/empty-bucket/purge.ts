// Deletes what a bucket holds, one batch at a time.

import type { _Error as KeyError, ObjectIdentifier } from '@aws-sdk/client-s3';
import { decodeListedKey, type S3Connection, unlessMissing } from '../s3.ts';

/**
 * S3 takes about 3,500 deletions a second under one prefix, and a page holds 1,000.
 * https://docs.aws.amazon.com/AmazonS3/latest/userguide/optimizing-performance.html
 */
const PAGES_AT_ONCE = 3;
const CALLS_AT_ONCE = 50;
const TRANSIENT_ERROR_CODES = new Set(['InternalError', 'SlowDown', 'ServiceUnavailable']);

export interface OwnedBucket {
  Bucket: string;
  ExpectedBucketOwner: string;
}

/** Removes a few pages of versions and delete markers, or else of unfinished uploads. */
export async function purgeBatch(
  s3: S3Connection,
  bucket: OwnedBucket,
  abortSignal: AbortSignal,
): Promise<{ found: number; removed: number }> {
  const pages = await listVersions(s3, bucket, abortSignal);
  if (pages.length === 0) {
    const aborted = await abortUploads(s3, bucket, abortSignal);
    return { found: aborted, removed: aborted };
  }
  const inBatches = pages.map((page) => page.filter(fitsXml)).filter((page) => page.length > 0);
  const singly = pages
    .flat()
    .filter((entry) => !fitsXml(entry))
    .slice(0, CALLS_AT_ONCE);
  const [replies] = await Promise.all([
    Promise.all(
      inBatches.map((Objects) =>
        s3.client.send(new s3.DeleteObjectsCommand({ ...bucket, Delete: { Objects, Quiet: true } }), { abortSignal }),
      ),
    ),
    ...singly.map((entry) => s3.client.send(new s3.DeleteObjectCommand({ ...bucket, ...entry }), { abortSignal })),
  ]);
  // DeleteObjects answers 200 even when it deleted nothing, and lists the errors by key.
  // https://docs.aws.amazon.com/AmazonS3/latest/API/API_DeleteObjects.html
  const errors = replies.flatMap((reply) => reply.Errors ?? []);
  const permanent = errors.filter(({ Code = '' }) => !TRANSIENT_ERROR_CODES.has(Code));
  if (permanent.length > 0) throw new Error(describeRefusal(bucket.Bucket, permanent));
  const found = inBatches.flat().length + singly.length;
  return { found, removed: found - errors.length };
}

/**
 * DeleteObjects takes XML, and one key with a character that XML forbids makes S3 refuse the whole batch.
 * See docs/assumptions.md#ready-made-types-and-drift.
 */
function fitsXml({ Key = '' }: ObjectIdentifier): boolean {
  return !/[\p{Cc}\uFFFE\uFFFF]/u.test(Key);
}

async function listVersions(
  s3: S3Connection,
  bucket: OwnedBucket,
  abortSignal: AbortSignal,
): Promise<ObjectIdentifier[][]> {
  const pages: ObjectIdentifier[][] = [];
  let from = {};
  for (let listed = 0; listed < PAGES_AT_ONCE || pages.length === 0; listed++) {
    const command = new s3.ListObjectVersionsCommand({ ...bucket, ...from, EncodingType: 'url' });
    const page = await s3.client.send(command, { abortSignal });
    const entries = [...(page.Versions ?? []), ...(page.DeleteMarkers ?? [])];
    if (entries.length > 0)
      pages.push(entries.map(({ Key, VersionId }) => ({ Key: decodeListedKey(page, Key), VersionId })));
    if (!page.IsTruncated) break;
    from = { KeyMarker: decodeListedKey(page, page.NextKeyMarker), VersionIdMarker: page.NextVersionIdMarker };
  }
  return pages;
}

async function abortUploads(s3: S3Connection, bucket: OwnedBucket, abortSignal: AbortSignal): Promise<number> {
  const command = new s3.ListMultipartUploadsCommand({ ...bucket, MaxUploads: CALLS_AT_ONCE });
  const { Uploads = [] } = await s3.client.send(command, { abortSignal });
  await Promise.all(
    Uploads.map(({ Key, UploadId }) =>
      unlessMissing(s3.client.send(new s3.AbortMultipartUploadCommand({ ...bucket, Key, UploadId }), { abortSignal })),
    ),
  );
  return Uploads.length;
}

function describeRefusal(bucket: string, errors: KeyError[]): string {
  const [{ Key, Code, Message } = {}] = errors;
  return (
    `S3 refused to delete ${errors.length} of the versions in ${bucket}, such as ${Key} (${Code}: ${Message}). ` +
    'Lift the Object Lock or the bucket policy that protects them, then delete the stack again'
  );
}
