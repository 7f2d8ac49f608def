// How a Custom::S3Copy names what it makes: its physical id, the mark on each copy, and the keys of backups.

import { hash } from 'node:crypto';
import type { HeadObjectCommandOutput } from '@aws-sdk/client-s3';
import type { ObjectLocation } from '../s3-object/location.ts';

/** The key of the mark in a copy's metadata. */
export const MARK_KEY = 'stackhand-copy';
const BACKUP_FOLDER = '.stackhand-backup/';

/** One physical resource. */
export interface Generation {
  Bucket: string;
  Prefix: string;
  /** A hash and the length of `Prefix`, so that the prefix can be told from the key of any of its copies. */
  name: string;
}

export interface CopyMark {
  /** The name of the generation that wrote the object. */
  generation: string;
  /** The name of the generation whose object it overwrote. */
  replaces?: string;
}

/** The form of a generation's name, as `createGeneration` writes it. */
const NAME = /[\da-f]{16}-\d+/.source;
const PHYSICAL_ID = new RegExp(`^s3://([^/]+)/(.*)#(${NAME})$`, 's');
const GENERATION_FOLDER = new RegExp(`^${NAME}/`);

const hashOf = (...values: unknown[]): string => hash('sha256', JSON.stringify(values)).slice(0, 24);

export function createGeneration({ Bucket, Prefix }: Omit<Generation, 'name'>, token: string): Generation {
  return { Bucket, Prefix, name: `${hashOf(token).slice(0, 16)}-${Prefix.length}` };
}

export function formatGeneration({ Bucket, Prefix, name }: Generation): string {
  return `s3://${Bucket}/${Prefix}#${name}`;
}

export function parseGeneration(id: string): Generation | undefined {
  const [, Bucket, Prefix = '', name] = PHYSICAL_ID.exec(id) ?? [];
  return Bucket && name ? { Bucket, Prefix, name } : undefined;
}

export function isBackupKey(key: string): boolean {
  return key
    .split(BACKUP_FOLDER)
    .slice(1)
    .some((rest) => GENERATION_FOLDER.test(rest));
}

/**
 * The folder of all backups of a generation's objects. `key` is its prefix, or the key of any of them. The folder lies
 * under that prefix, so a policy that guards the objects guards their backups.
 */
export function formatBackupFolder(generation: string, key: string): string {
  return `${key.slice(0, Number(generation.split('-')[1]))}${BACKUP_FOLDER}${generation}/`;
}

/** Where the generation `by` keeps the object that `generation` had at `key`. */
export function formatBackupKey(generation: string, by: string, key: string): string {
  return `${formatBackupFolder(generation, key)}${by}/${hashOf(key)}`;
}

/**
 * An ETag is the content's MD5 unless the object was uploaded in parts or is encrypted with a KMS key.
 * https://docs.aws.amazon.com/AmazonS3/latest/API/API_Object.html
 */
function findMd5({ ETag = '', ServerSideEncryption }: HeadObjectCommandOutput): string | undefined {
  return ServerSideEncryption?.startsWith('aws:kms') ? undefined : /^"?([\da-f]{32})"?$/.exec(ETag)?.[1];
}

/**
 * Tools that copy or edit an object keep its metadata. So that such an object does not pass for ours, the mark holds a
 * hash of the owner, the location and the size, and the content's MD5 if the ETag gives it.
 */
export function formatMark(
  { generation, replaces = '' }: CopyMark,
  owner: string,
  { Bucket, Key }: ObjectLocation,
  source: HeadObjectCommandOutput,
): string {
  return [generation, replaces, hashOf(owner, Bucket, Key, source.ContentLength), findMd5(source) ?? ''].join(':');
}

/** Undefined if the object is not one that `owner` copied to this location. */
export function readMark(
  object: HeadObjectCommandOutput,
  owner: string,
  { Bucket, Key }: ObjectLocation,
): CopyMark | undefined {
  const [generation = '', replaces, proof, md5] = object.Metadata?.[MARK_KEY]?.split(':') ?? [];
  if (proof !== hashOf(owner, Bucket, Key, object.ContentLength)) return undefined;
  if (md5 && md5 !== (findMd5(object) ?? md5)) return undefined;
  return { generation, replaces: replaces || undefined };
}
