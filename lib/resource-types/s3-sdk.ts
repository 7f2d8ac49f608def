// Loaded by `import()`. Naming the commands here keeps the rest of the SDK out of the bundle.
import { S3Client } from '@aws-sdk/client-s3';
import { clientSettings, requestTimeouts } from '../aws/index.ts';

export {
  AbortMultipartUploadCommand,
  CompleteMultipartUploadCommand,
  CopyObjectCommand,
  CreateMultipartUploadCommand,
  DeleteObjectCommand,
  DeleteObjectsCommand,
  GetBucketTaggingCommand,
  GetObjectCommand,
  HeadBucketCommand,
  HeadObjectCommand,
  ListMultipartUploadsCommand,
  ListObjectsV2Command,
  ListObjectVersionsCommand,
  PutObjectCommand,
  UploadPartCopyCommand,
} from '@aws-sdk/client-s3';

export function createClient(): S3Client {
  const client = new S3Client(
    clientSettings({ followRegionRedirects: true, maxAttempts: 6, requestHandler: requestTimeouts(30_000) }),
  );
  sendDispositionUnsigned(client);
  return client;
}

/**
 * A source's Content-Disposition may name a file in UTF-8. Node reads and writes a header as Latin-1, which keeps its
 * bytes, but the SDK signs it as UTF-8, so the signature would not match. S3 does not require this header to be signed.
 * https://docs.aws.amazon.com/AmazonS3/latest/API/sig-v4-header-based-auth.html
 */
function sendDispositionUnsigned({ middlewareStack }: S3Client): void {
  const headersOf = (request: unknown): Record<string, string> =>
    (request as { headers: Record<string, string> }).headers;
  middlewareStack.add(
    (next) => (call) => {
      delete headersOf(call.request)['content-disposition'];
      return next(call);
    },
    { step: 'build' },
  );
  middlewareStack.add(
    (next) => (call) => {
      const { ContentDisposition } = call.input as { ContentDisposition?: string };
      if (ContentDisposition !== undefined) headersOf(call.request)['content-disposition'] = ContentDisposition;
      return next(call);
    },
    { step: 'deserialize' },
  );
}
