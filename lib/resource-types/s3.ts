// What the S3 types share: the client, which is loaded on first use, and the handling of a 404.

import type { S3Client } from '@aws-sdk/client-s3';

export type S3Connection = typeof import('./s3-sdk.ts') & { client: S3Client };

export const bucketSchema = {
  description: "The bucket's name.",
  type: 'string',
  pattern: '^[A-Za-z0-9][A-Za-z0-9._-]{2,254}$',
} as const;

/** A long Delete or copy stops this long before the invocation's end, and goes on in the next invocation. */
export const WORK_MARGIN_MS = 15_000;

let connection: Promise<S3Connection> | undefined;

export function connectS3(): Promise<S3Connection> {
  connection ??= import('./s3-sdk.ts').then((sdk) => ({ ...sdk, client: sdk.createClient() }));
  return connection;
}

/** Resolves to undefined where S3 says that the bucket, or what was asked for in it, does not exist. */
export async function unlessMissing<T>(call: Promise<T>): Promise<T | undefined> {
  try {
    return await call;
  } catch (error) {
    if (httpStatusOf(error) === 404) return undefined;
    throw error;
  }
}

/** A key of a listing that was requested with `EncodingType: 'url'`, since XML cannot carry every character of a key. */
export function decodeListedKey({ EncodingType }: { EncodingType?: string }, key = ''): string {
  return EncodingType === 'url' ? decodeURIComponent(key.replaceAll('+', ' ')) : key;
}

export function httpStatusOf(error: unknown): number | undefined {
  return (error as { $metadata?: { httpStatusCode?: number } } | undefined)?.$metadata?.httpStatusCode;
}
