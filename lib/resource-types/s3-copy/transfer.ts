// The steps of a Custom::S3Copy that stop before an invocation ends and go on in the next: walking through a prefix,
// and copying one object.

import type { _Object, HeadObjectCommandOutput } from '@aws-sdk/client-s3';
import type { HookContext } from '../../index.ts';
import { connectS3, decodeListedKey, WORK_MARGIN_MS } from '../s3.ts';
import type { ObjectLocation } from '../s3-object/location.ts';
import { type Generation, isBackupKey } from './generation.ts';

const CONCURRENT_OBJECTS = 24;
const CONCURRENT_PARTS = 16;
/**
 * CopyObject takes up to 5 GB, but may need longer for that than an invocation has.
 * https://docs.aws.amazon.com/AmazonS3/latest/API/API_CopyObject.html
 */
const MAX_SINGLE_COPY_BYTES = 256 * 2 ** 20;
const MIN_PART_BYTES = 128 * 2 ** 20;
/**
 * S3 allows 10,000 parts of 5 GiB. With fewer, the parts' ETags make a smaller message between invocations.
 * https://docs.aws.amazon.com/AmazonS3/latest/userguide/qfacts.html
 */
const PREFERRED_MAX_PARTS = 2000;
const MAX_PART_BYTES = 5 * 2 ** 30;

interface OpenUpload {
  UploadId: string;
  sourceETag?: string;
  partETags: string[];
}

/** All that one invocation hands to the next. Its size does not depend on the number of objects. */
export interface CopyProgress {
  /** The last key that is finished. */
  after?: string;
  count: number;
  /** Unfinished multipart uploads, by key. */
  uploads: [key: string, upload: OpenUpload][];
  /** The folders of backups that a Delete removes at its end. */
  backupFolders: string[];
  /** Why a Delete could not read an object, for the first such object. */
  refusal?: string;
}

export interface Transfer extends Pick<HookContext, 'owner' | 'signal' | 'log'> {
  generation: Generation;
  progress: CopyProgress;
  /** Whether to start more work in this invocation. Throws when `ServiceTimeout` is about to pass. */
  hasTime(): boolean;
}

export interface ObjectCopy {
  from: ObjectLocation;
  /** What a HEAD of `from` gave. */
  source: HeadObjectCommandOutput;
  /** A key in the generation's bucket. */
  Key: string;
  /** Default: the source's. */
  Metadata?: Record<string, string>;
  /** The ETag of the object to overwrite. Without it, the key must be free. */
  overwrites?: string;
}

export function startTransfer(call: HookContext & { state?: CopyProgress }, generation: Generation): Transfer {
  const { owner, signal, log, deadline, startedAt, timeLeftMs, state } = call;
  const progress = state ?? { count: 0, uploads: [], backupFolders: [] };
  const marginMs = Math.min(2 * WORK_MARGIN_MS, timeLeftMs() / 4);
  const giveUpAt = deadline - Math.min(WORK_MARGIN_MS, (deadline - startedAt) / 4);
  function hasTime(): boolean {
    // The framework's own timeout would leave no chance to abort the uploads.
    if (progress.uploads.length > 0 && Date.now() > giveUpAt)
      throw new Error(`Timed out just before ServiceTimeout, after ${progress.count} objects`);
    return timeLeftMs() > marginMs;
  }
  return { owner, signal, log, generation, progress, hasTime };
}

/** Like `Promise.all`, but does not fail while other calls are still changing the bucket. */
async function settleAll<Value>(calls: Promise<Value>[]): Promise<Value[]> {
  await Promise.allSettled(calls);
  return Promise.all(calls);
}

/**
 * The S3 console stores an empty object for each folder. Those are not copied: they are no content, and the destination
 * or another source often has the same ones. https://docs.aws.amazon.com/AmazonS3/latest/userguide/using-folders.html
 */
function isContent({ Key = '', Size }: _Object): boolean {
  return !(Key.endsWith('/') && Size === 0) && !isBackupKey(Key);
}

/**
 * Calls `visit` for each key after `progress.after`, holding one page of keys at a time. `visit` resolves to false if
 * it ran out of time, and must bear being repeated. Resolves to whether the last key was reached.
 */
export async function visitObjects(
  transfer: Transfer,
  { Bucket, Prefix }: Omit<Generation, 'name'>,
  visit: (key: string) => Promise<boolean>,
): Promise<boolean> {
  const { progress, signal: abortSignal } = transfer;
  const s3 = await connectS3();
  const StartAfter = progress.after;
  let ContinuationToken: string | undefined;
  try {
    do {
      const list = new s3.ListObjectsV2Command({ Bucket, Prefix, StartAfter, ContinuationToken, EncodingType: 'url' });
      const page = await s3.client.send(list, { abortSignal });
      const Contents = (page.Contents ?? []).map(({ Key, Size }) => ({ Key: decodeListedKey(page, Key), Size }));
      while (Contents.length > 0) {
        // A large object goes by itself, because its parts are copied concurrently.
        const large = Contents.slice(0, CONCURRENT_OBJECTS).findIndex(({ Size = 0 }) => Size > MAX_SINGLE_COPY_BYTES);
        const batch = Contents.splice(0, large < 0 ? CONCURRENT_OBJECTS : large || 1);
        const keys = batch.filter(isContent).map(({ Key }) => Key);
        if ((await settleAll(keys.map(visit))).includes(false)) return false;
        progress.after = batch.at(-1)?.Key;
        progress.count += keys.length;
        if (!transfer.hasTime()) return false;
      }
      ContinuationToken = page.NextContinuationToken;
    } while (ContinuationToken);
  } catch (error) {
    await abortUploads(transfer);
    throw error;
  }
  // An upload is still open if its source was deleted between two invocations.
  await abortUploads(transfer);
  return true;
}

async function abortUploads({ generation: { Bucket }, progress, log }: Transfer): Promise<void> {
  const s3 = await connectS3();
  for (const [Key, { UploadId }] of progress.uploads.splice(0)) {
    await s3.client
      .send(new s3.AbortMultipartUploadCommand({ Bucket, Key, UploadId }))
      .catch((error) => log.warn('an unfinished upload could not be aborted', { key: Key, error }));
  }
}

/**
 * Copies on S3's side, on condition that neither end has changed since it was read. Resolves to false if the
 * invocation's time ran out first.
 */
export async function copyObject(transfer: Transfer, copy: ObjectCopy): Promise<boolean> {
  const { source, Key, Metadata = source.Metadata, overwrites } = copy;
  const { generation, progress, signal: abortSignal } = transfer;
  const { CacheControl, ContentDisposition, ContentEncoding, ContentLanguage, ContentType } = source;
  const { Expires, WebsiteRedirectLocation, ContentLength: size = 0 } = source;
  const headers = { CacheControl, ContentDisposition, ContentEncoding, ContentLanguage, ContentType, Metadata };
  const target = { Bucket: generation.Bucket, Key };
  const object = { ...target, ...headers, Expires, WebsiteRedirectLocation };
  const condition = overwrites ? { IfMatch: overwrites } : { IfNoneMatch: '*' };
  const origin = {
    CopySource: [copy.from.Bucket, ...copy.from.Key.split('/')].map(encodeURIComponent).join('/'),
    CopySourceIfMatch: source.ETag,
  };
  const s3 = await connectS3();
  if (size <= MAX_SINGLE_COPY_BYTES) {
    // Copying the tags or the annotations would need permissions that a grant does not give.
    const directives = {
      MetadataDirective: 'REPLACE',
      TaggingDirective: 'REPLACE',
      AnnotationDirective: 'EXCLUDE',
    } as const;
    await s3.client.send(new s3.CopyObjectCommand({ ...object, ...origin, ...condition, ...directives }), {
      abortSignal,
    });
    return true;
  }

  let upload = progress.uploads.find(([key]) => key === Key)?.[1];
  if (upload && upload.sourceETag !== source.ETag)
    throw new Error(`s3://${copy.from.Bucket}/${copy.from.Key} changed while it was being copied`);
  if (!upload) {
    const { UploadId = '' } = await s3.client.send(new s3.CreateMultipartUploadCommand(object), { abortSignal });
    upload = { UploadId, sourceETag: source.ETag, partETags: [] };
    progress.uploads.push([Key, upload]);
  }
  const { UploadId, partETags } = upload;
  const partBytes = Math.min(MAX_PART_BYTES, Math.max(MIN_PART_BYTES, Math.ceil(size / PREFERRED_MAX_PARTS)));
  const partCount = Math.ceil(size / partBytes);
  async function copyPart(index: number): Promise<string> {
    const CopySourceRange = `bytes=${index * partBytes}-${Math.min(size, (index + 1) * partBytes) - 1}`;
    const part = { ...target, ...origin, UploadId, PartNumber: index + 1, CopySourceRange };
    const { CopyPartResult } = await s3.client.send(new s3.UploadPartCopyCommand(part), { abortSignal });
    return CopyPartResult?.ETag ?? '';
  }
  while (partETags.length < partCount) {
    const length = Math.min(CONCURRENT_PARTS, partCount - partETags.length);
    partETags.push(...(await settleAll(Array.from({ length }, (_, offset) => copyPart(partETags.length + offset)))));
    if (!transfer.hasTime()) return false;
  }
  const MultipartUpload = { Parts: partETags.map((ETag, index) => ({ ETag, PartNumber: index + 1 })) };
  const complete = new s3.CompleteMultipartUploadCommand({ ...target, ...condition, UploadId, MultipartUpload });
  await s3.client.send(complete, { abortSignal });
  progress.uploads = progress.uploads.filter(([key]) => key !== Key);
  return true;
}
