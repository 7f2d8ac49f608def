// The physical id of a Custom::EmptyBucket. Its provider writes it, and `stackhand delete` reads the bucket from it.

/** A resource's policies, with the default filled in. One that is not plain text is `unknown`. */
export interface RetentionPolicies {
  deletion: string;
  replacement: string;
}

/** What the template said of the bucket when the Custom::EmptyBucket was created. */
export interface PolicySnapshot extends RetentionPolicies {
  logicalId: string;
  /** When that was, in milliseconds since 1970. */
  at: number;
}

/** The snapshot is stored in the physical id, which CloudFormation hands back unchanged with the Delete. */
export function formatEmptyBucketId(bucket: string, snapshot: PolicySnapshot | undefined): string {
  return snapshot
    ? [bucket, 'v1', snapshot.logicalId, snapshot.deletion, snapshot.replacement, snapshot.at].join('|')
    : bucket;
}

export function parseEmptyBucketId(id: string): { bucket: string; snapshot?: PolicySnapshot } {
  const [bucket = '', version, logicalId = '', deletion = '', replacement = '', at] = id.split('|');
  return version === 'v1' ? { bucket, snapshot: { logicalId, deletion, replacement, at: Number(at) } } : { bucket };
}
