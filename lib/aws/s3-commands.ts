// `import()` of the SDK itself would keep all of its commands in a bundle. Importing this module keeps these.
import { S3Client } from '@aws-sdk/client-s3';

export { DeleteObjectCommand, GetObjectCommand, ListObjectsV2Command, PutObjectCommand } from '@aws-sdk/client-s3';

export function createS3Client(): S3Client {
  // By default the SDK waits for ever on a silent connection.
  return new S3Client({
    maxAttempts: 5,
    requestHandler: { connectionTimeout: 5000, requestTimeout: 15_000, throwOnRequestTimeout: true },
  });
}
