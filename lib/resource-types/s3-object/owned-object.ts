// Every write and delete here first proves, by two marks in the object's metadata, that the object is the resource's own.
import { hash } from 'node:crypto';
import type { HeadObjectCommandOutput, PutObjectCommandInput } from '@aws-sdk/client-s3';
import { RefusedError } from '../refusal.ts';
import { connectS3, httpStatusOf, unlessMissing } from '../s3.ts';
import { MAX_READ_BYTES } from './content.ts';
import type { ObjectLocation } from './location.ts';

/** Names the resource. */
export const OWNER_KEY = 'stackhand-owner';
/**
 * A hash of the bucket, the key and the content. CopyObject copies metadata, and so do tools that edit an object, so
 * the owner's mark alone would pass a person's copy or edit for the resource's own. The first release did not write it.
 * https://docs.aws.amazon.com/AmazonS3/latest/API/API_CopyObject.html
 */
export const WRITE_KEY = 'stackhand-write';

const MAX_CONTESTED_WRITES = 4;

export interface ObjectOwner {
  owner: string;
  signal: AbortSignal;
  repairing?: boolean;
}

export interface WrittenVersion {
  ETag?: string;
  VersionId?: string;
}

export async function headObject(
  { Bucket, Key }: ObjectLocation,
  abortSignal: AbortSignal,
): Promise<HeadObjectCommandOutput | undefined> {
  const s3 = await connectS3();
  try {
    return await unlessMissing(s3.client.send(new s3.HeadObjectCommand({ Bucket, Key }), { abortSignal }));
  } catch (cause) {
    // The reply to a HEAD has no body, so the SDK's message is only "Unknown".
    const status = httpStatusOf(cause);
    if (status !== 400 && status !== 403) throw cause;
    const why = status === 400 ? 'it may be encrypted with SSE-C' : "check the bucket's policy and the grant's keys";
    throw new RefusedError(`S3 denies access to s3://${Bucket}/${Key}: ${why}`, { cause });
  }
}

/** Whether the resource wrote `current`, as far as its marks show. */
async function isOwnObject(
  location: ObjectLocation,
  current: HeadObjectCommandOutput,
  { owner, signal }: ObjectOwner,
): Promise<boolean> {
  const { Metadata = {}, ETag = '', ContentLength = 0 } = current;
  if (Metadata[OWNER_KEY] !== owner) return false;
  const mark = Metadata[WRITE_KEY];
  if (mark === undefined || mark === formatWriteMark(location, ETag.replaceAll('"', ''))) return true;
  if (ContentLength > MAX_READ_BYTES) return false;
  // Under a KMS key, the ETag is not the content's MD5. https://docs.aws.amazon.com/AmazonS3/latest/API/API_Object.html
  const s3 = await connectS3();
  const command = new s3.GetObjectCommand({ Bucket: location.Bucket, Key: location.Key });
  const live = await unlessMissing(s3.client.send(command, { abortSignal: signal }));
  if (!live?.Body) return false;
  return mark === formatWriteMark(location, hash('md5', await live.Body.transformToByteArray()));
}

/**
 * Whether the resource may write over `current`. A deployment writes only over the resource's own object. A repair, for
 * which the ledger has shown that the key is the resource's, also undoes a person's edit: an object that has kept the
 * resource's mark, or an unmarked one that S3 keeps as an earlier version. Any other object would be lost for good.
 * https://docs.aws.amazon.com/AmazonS3/latest/userguide/versioning-workflows.html
 */
export async function mayOverwrite(
  location: ObjectLocation,
  current: HeadObjectCommandOutput,
  writer: ObjectOwner,
): Promise<boolean> {
  if (!writer.repairing) return isOwnObject(location, current, writer);
  const { Metadata: { [OWNER_KEY]: owner } = {}, VersionId = 'null' } = current;
  return owner === undefined ? VersionId !== 'null' : owner === writer.owner;
}

function formatWriteMark({ Bucket, Key }: ObjectLocation, contentMd5: string): string {
  return hash('sha256', JSON.stringify([Bucket, Key, contentMd5])).slice(0, 16);
}

/** Resolves to undefined, having written nothing, when the key holds someone else's object. */
export async function putOwnObject(
  object: PutObjectCommandInput & ObjectLocation & { Body: Buffer },
  writer: ObjectOwner,
): Promise<WrittenVersion | undefined> {
  const { owner, signal } = writer;
  const s3 = await connectS3();
  const marks = { [OWNER_KEY]: owner, [WRITE_KEY]: formatWriteMark(object, hash('md5', object.Body)) };
  const marked = { ...object, Metadata: { ...object.Metadata, ...marks } };
  for (let attempt = 1; ; attempt++) {
    const current = await headObject(object, signal);
    if (current && !(await mayOverwrite(object, current, writer))) return undefined;
    const unchanged = current ? { IfMatch: current.ETag } : { IfNoneMatch: '*' };
    try {
      return await s3.client.send(new s3.PutObjectCommand({ ...marked, ...unchanged }), { abortSignal: signal });
    } catch (error) {
      const denied = httpStatusOf(error) === 403;
      if (denied || (error as Error).name === 'NoSuchBucket') {
        const why = denied ? (error as Error).message : 'there is no such bucket';
        throw new RefusedError(`S3 refuses the write to ${object.Bucket}: ${why}`, { cause: error });
      }
      if (!isWriteConflict(error) || attempt === MAX_CONTESTED_WRITES) throw error;
    }
  }
}

/** Deletes from the newest version down, as far as they are the owner's. Resolves to why it stopped. */
export async function deleteOwnVersions(
  location: ObjectLocation,
  writer: ObjectOwner,
  hasTime: () => boolean,
): Promise<'gone' | 'foreign' | 'more'> {
  do {
    const current = await headObject(location, writer.signal);
    if (!current) return 'gone';
    if (!(await isOwnObject(location, current, writer))) return 'foreign';
    await deleteVersion(location, current, writer.signal).catch((error) => {
      if (!isWriteConflict(error)) throw error;
    });
  } while (hasTime());
  return 'more';
}

export async function deleteVersion(
  { Bucket, Key }: ObjectLocation,
  { VersionId, ETag }: WrittenVersion,
  abortSignal: AbortSignal,
): Promise<unknown> {
  const s3 = await connectS3();
  const remove = (IfMatch?: string): Promise<unknown> =>
    s3.client.send(new s3.DeleteObjectCommand({ Bucket, Key, VersionId, IfMatch }), { abortSignal });
  if (!VersionId) return remove(ETag);
  // A version's content never changes, so deleting it needs no If-Match. The exception is the version "null", which the
  // next write overwrites.
  if (VersionId !== 'null') return remove();
  // Whether S3 takes a condition beside a version id is not documented. See docs/assumptions.md#ready-made-types-and-drift.
  return remove(ETag).catch((error) => {
    if (httpStatusOf(error) !== 400 && httpStatusOf(error) !== 501) throw error;
    return remove();
  });
}

/** The object changed between the HEAD and the write. The other writer may be the SDK's own retry of this call. */
export function isWriteConflict(error: unknown): boolean {
  return (
    error instanceof Error && ['PreconditionFailed', 'ConditionalRequestConflict', 'NoSuchKey'].includes(error.name)
  );
}
