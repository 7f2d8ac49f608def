// Writes a generation of a Custom::S3Copy.

import { messageOf } from '../../aws/index.ts';
import type { ObjectLocation } from '../s3-object/location.ts';
import { headObject, isWriteConflict } from '../s3-object/owned-object.ts';
import { formatBackupKey, formatMark, MARK_KEY, readMark } from './generation.ts';
import { copyObject, type Transfer, visitObjects } from './transfer.ts';

const MAX_CONTESTED_WRITES = 4;

/** Resolves to false if there is more to do in a later invocation. */
export async function copyObjects(
  transfer: Transfer,
  { SourceBucket, SourcePrefix }: { SourceBucket: string; SourcePrefix: string },
): Promise<boolean> {
  const { Bucket, Prefix } = transfer.generation;
  const source = `s3://${SourceBucket}/${SourcePrefix}`;

  async function copyKey(key: string): Promise<boolean> {
    const Key = Prefix + key.slice(SourcePrefix.length);
    if (Key === '') throw new Error('SourcePrefix is the whole key of an object, so give its new key as Prefix');
    for (let attempt = 1; ; attempt++) {
      try {
        return await copyOwnObject(transfer, { Bucket: SourceBucket, Key: key }, { Bucket, Key });
      } catch (cause) {
        if (!isWriteConflict(cause) || attempt === MAX_CONTESTED_WRITES)
          throw new Error(`${key}: ${messageOf(cause)}`, { cause });
      }
    }
  }

  const done = await visitObjects(transfer, { Bucket: SourceBucket, Prefix: SourcePrefix }, copyKey).catch((cause) => {
    throw new Error(`${source} cannot be copied: ${messageOf(cause)}`, { cause });
  });
  // Fail on an empty source. Otherwise a misspelt prefix would succeed, and the cleanup would delete every earlier
  // copy.
  if (done && transfer.progress.count === 0) throw new Error(`There is no object under ${source}`);
  return done;
}

async function copyOwnObject(transfer: Transfer, from: ObjectLocation, to: ObjectLocation): Promise<boolean> {
  const { owner, signal } = transfer;
  const { name } = transfer.generation;
  const [source, current] = await Promise.all([headObject(from, signal), headObject(to, signal)]);
  const replaces = current && readMark(current, owner, to)?.generation;
  if (replaces === name) return true;
  if (!source) throw new Error('it was deleted during the copy');
  if (current) {
    if (!replaces) {
      throw new Error(
        `s3://${to.Bucket}/${to.Key} already exists, and is not this resource's own copy. Delete it, or use another Prefix`,
      );
    }
    const Key = formatBackupKey(replaces, name, to.Key);
    const isBackedUp =
      (await headObject({ Bucket: to.Bucket, Key }, signal)) ??
      (await copyObject(transfer, { from: to, source: current, Key }));
    if (!isBackedUp) return false;
  }
  const Metadata = {
    ...Object.fromEntries(Object.entries(source.Metadata ?? {}).filter(([key]) => !key.startsWith('stackhand-'))),
    [MARK_KEY]: formatMark({ generation: name, replaces }, owner, to, source),
  };
  return copyObject(transfer, { from, source, Key: to.Key, Metadata, overwrites: current?.ETag });
}
