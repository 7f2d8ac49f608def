// Deletes a generation of a Custom::S3Copy, and restores what it overwrote of a generation that still exists.

import { RefusedError } from '../refusal.ts';
import { connectS3, httpStatusOf, unlessMissing } from '../s3.ts';
import { deleteVersion, headObject, isWriteConflict } from '../s3-object/owned-object.ts';
import { formatBackupFolder, formatBackupKey, readMark } from './generation.ts';
import { copyObject, type Transfer, visitObjects } from './transfer.ts';

/** Resolves to false if there is more to do in a later invocation. */
export async function removeObjects(transfer: Transfer): Promise<boolean> {
  const { generation, progress, signal: abortSignal } = transfer;
  const s3 = await connectS3();
  const bucket = new s3.HeadBucketCommand({ Bucket: generation.Bucket });
  if (!(await unlessMissing(s3.client.send(bucket, { abortSignal })))) return true;
  if (!(await visitObjects(transfer, generation, (key) => removeObject(transfer, key)))) return false;
  // An unreadable object may be a copy, which a repeated Delete must restore from another generation's backups.
  const others = progress.refusal ? [] : progress.backupFolders;
  for (const folder of [formatBackupFolder(generation.name, generation.Prefix), ...others]) {
    if (!(await deleteBackups(transfer, folder))) return false;
  }
  if (!progress.refusal) return true;
  throw new Error(
    `${progress.refusal}. Every copy that can be read is removed, so if the rest is someone else's, retain this resource`,
  );
}

/**
 * In a versioned bucket, deleting a version may uncover one of a generation that is already deleted. That is deleted
 * too.
 */
async function removeObject(transfer: Transfer, Key: string): Promise<boolean> {
  const { owner, signal, progress } = transfer;
  const location = { Bucket: transfer.generation.Bucket, Key };
  function discardBackups(generation: string, by: string): void {
    const folder = `${formatBackupFolder(generation, Key)}${by}/`;
    if (!progress.backupFolders.includes(folder)) progress.backupFolders.push(folder);
  }

  for (let name = transfer.generation.name; ; ) {
    const current = await headObject(location, signal).catch((error) => {
      if (!(error instanceof RefusedError)) throw error;
      // S3 responds with 400 for an object under SSE-C, which no copy uses. After a 403, its owner is unknown.
      if (httpStatusOf(error.cause) === 403) progress.refusal ??= error.message;
      return undefined;
    });
    const mark = current && readMark(current, owner, location);
    if (!current || !mark) return true;
    if (mark.generation !== name) {
      // A copy that failed may have backed the object up without overwriting it.
      discardBackups(mark.generation, name);
      return true;
    }
    const { replaces } = mark;
    const from = replaces ? { ...location, Key: formatBackupKey(replaces, name, Key) } : undefined;
    const backup = from && (await headObject(from, signal));
    const isVersion = (current.VersionId ?? 'null') !== 'null';
    if (replaces && backup) discardBackups(replaces, name);
    try {
      if (backup && !isVersion)
        return await copyObject(transfer, { from, source: backup, Key, overwrites: current.ETag });
      await deleteVersion(location, current, signal);
    } catch (error) {
      if (isWriteConflict(error)) continue;
      throw error;
    }
    if (!replaces || !current.VersionId) return true;
    if (!backup) name = replaces;
    // Deleting the version has uncovered the one that it overwrote, unless a lifecycle rule has removed that.
    else return Boolean(await headObject(location, signal)) || copyObject(transfer, { from, source: backup, Key });
  }
}

async function deleteBackups(transfer: Transfer, Prefix: string): Promise<boolean> {
  const { generation, signal: abortSignal } = transfer;
  const { Bucket } = generation;
  const s3 = await connectS3();
  do {
    const page = await s3.client.send(new s3.ListObjectVersionsCommand({ Bucket, Prefix }), { abortSignal });
    const versions = [...(page.Versions ?? []), ...(page.DeleteMarkers ?? [])];
    if (versions.length === 0) return true;
    const Delete = { Objects: versions.map(({ Key, VersionId }) => ({ Key, VersionId })), Quiet: true };
    const { Errors: [refused] = [] } = await s3.client.send(new s3.DeleteObjectsCommand({ Bucket, Delete }), {
      abortSignal,
    });
    if (refused) throw new Error(`S3 refuses to delete the backup s3://${Bucket}/${refused.Key}: ${refused.Message}`);
  } while (transfer.hasTime());
  return false;
}
