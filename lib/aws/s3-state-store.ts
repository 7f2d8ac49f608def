import type { S3Client } from '@aws-sdk/client-s3';
import { backOffMs } from './back-off.ts';
import { clientSettings, errorNameOf } from './clients.ts';
import type { ListedObject, StateStore, StoredObject, WriteCondition } from './state-store.ts';

const MAX_CONFLICTS = 8;
const CONFLICT_BACK_OFF = { firstMs: 25, maxMs: 200 };

type S3Sdk = typeof import('./sdk/s3.ts');

export interface S3StateStore extends StateStore {
  /** Loads the SDK and constructs the client ahead of the first call. */
  preload(): Promise<unknown>;
}

/** A state store in a bucket. The SDK is loaded on first use, so that a cold start that stores nothing pays nothing. */
export function s3StateStore(bucket: string, client?: S3Client): S3StateStore {
  let loading: Promise<{ sdk: S3Sdk; s3: S3Client }> | undefined;
  const connect = (): NonNullable<typeof loading> => {
    loading ??= import('./sdk/s3.ts').then((sdk) => ({
      sdk,
      s3: client ?? new sdk.S3Client(clientSettings({ cacheMiddleware: true })),
    }));
    return loading;
  };

  return {
    preload: connect,

    async get(key: string): Promise<StoredObject | undefined> {
      const { sdk, s3 } = await connect();
      try {
        const { Body, ETag = '' } = await s3.send(new sdk.GetObjectCommand({ Bucket: bucket, Key: key }));
        return { body: (await Body?.transformToString()) ?? '', etag: ETag };
      } catch (error) {
        // For a missing key, S3 gives a role without s3:ListBucket a 403 instead. That stays an error, because it does
        // not prove that the key is absent. See docs/assumptions.md#settled-assumptions.
        if (errorNameOf(error) === 'NoSuchKey') return undefined;
        throw error;
      }
    },

    async put(key: string, body: string, condition?: WriteCondition): Promise<string | undefined> {
      const { sdk, s3 } = await connect();
      const guard = condition && ('ifMatch' in condition ? { IfMatch: condition.ifMatch } : { IfNoneMatch: '*' });
      const input = { Bucket: bucket, Key: key, Body: body, ContentType: 'application/json', ...guard };
      for (let conflicts = 1; ; conflicts++) {
        try {
          return (await s3.send(new sdk.PutObjectCommand(input))).ETag ?? '""';
        } catch (error) {
          const name = errorNameOf(error);
          // S3 gives 412 when the condition fails, and 404 for If-Match on a deleted key.
          // https://docs.aws.amazon.com/AmazonS3/latest/userguide/conditional-writes.html
          if (name === 'PreconditionFailed' || name === 'NoSuchKey') return undefined;
          // S3's 409 means that two writes overlapped. It does not say that the other one succeeded, so try again.
          // https://docs.aws.amazon.com/AmazonS3/latest/userguide/conditional-writes.html
          if (name !== 'ConditionalRequestConflict' || conflicts === MAX_CONFLICTS) throw error;
          await new Promise((resolve) => setTimeout(resolve, backOffMs(conflicts, CONFLICT_BACK_OFF)));
        }
      }
    },

    async delete(key: string): Promise<void> {
      const { sdk, s3 } = await connect();
      await s3.send(new sdk.DeleteObjectCommand({ Bucket: bucket, Key: key }));
    },

    async *list(prefix: string): AsyncIterable<ListedObject> {
      const { sdk, s3 } = await connect();
      let token: string | undefined;
      do {
        const page = await s3.send(
          new sdk.ListObjectsV2Command({ Bucket: bucket, Prefix: prefix, ContinuationToken: token }),
        );
        for (const { Key = '', ETag = '', LastModified = new Date(0) } of page.Contents ?? []) {
          yield { key: Key, etag: ETag, modified: LastModified };
        }
        token = page.NextContinuationToken;
      } while (token);
    },
  };
}
