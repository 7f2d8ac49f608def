export interface S3Location {
  bucket: string;
  key: string;
  versionId?: string;
}

/** Reads `s3://bucket/key` or `s3://bucket/key?versionId=…`. The key is taken as it is, without URL decoding. */
export function parseS3Location(location: string): S3Location | undefined {
  const [, bucket, key, versionId] = /^s3:\/\/([^/]+)\/(.+?)(?:\?versionId=(.+))?$/s.exec(location) ?? [];
  return bucket && key ? { bucket, key, versionId } : undefined;
}
