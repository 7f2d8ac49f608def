// Whether CloudFormation is about to delete a bucket. A Delete alone does not say so: it also comes when the
// resource is taken out of the template, renamed or rolled back, and the bucket stays.
// The behaviour of CloudFormation that this relies on is listed in docs/assumptions.md#critical-open-assumptions
// and docs/assumptions.md#ready-made-types-and-drift.

import { isProvisioned } from '../../cfn/index.ts';
import type { PolicySnapshot, RetentionPolicies } from '../../platform/index.ts';

export interface BucketEvent {
  logicalId: string;
  bucket: string;
  status: string;
}

export interface StackFacts {
  status: string;
  /** The stack's buckets and their latest statuses. */
  buckets: BucketEvent[];
  /** By logical id, from the template that the stack has now. */
  policies: Map<string, RetentionPolicies>;
  /** Gathered during the clean-up of an update only. */
  update?: UpdateFacts;
}

export interface UpdateFacts {
  startedAt: number;
  /** When the operation before this one began. */
  previousStartedAt: number;
  /** The events of buckets in this operation. */
  events: BucketEvent[];
  /** The events of buckets in the previous operation. */
  previousEvents: BucketEvent[];
  /** `PolicyAction` by bucket name, where the update came from a change set. */
  policyActions: Map<string, string>;
}

/** The reason to leave the bucket alone, or undefined when it may be emptied. */
export function findReasonToKeep(
  bucket: string,
  snapshot: PolicySnapshot | undefined,
  facts: StackFacts,
): string | undefined {
  const { status, update } = facts;
  const listed = facts.buckets.find((resource) => resource.bucket === bucket);
  const policies = listed && facts.policies.get(listed.logicalId);
  if (listStatuses(bucket, facts).includes('DELETE_SKIPPED')) return 'CloudFormation has retained it';

  if (status === 'DELETE_IN_PROGRESS' || status === 'ROLLBACK_IN_PROGRESS') {
    if (!listed) return 'it is not a resource of this stack';
    // A stack's creation can import an existing bucket, and RetainExceptOnCreate keeps such a bucket in the rollback.
    const undoingCreation = status === 'ROLLBACK_IN_PROGRESS' && listed.status === 'CREATE_COMPLETE';
    return checkPolicy('DeletionPolicy', policies?.deletion, undoingCreation);
  }
  if (!update) return `the stack is ${status}, so it is not deleting the bucket`;

  const rollingBack = status === 'UPDATE_ROLLBACK_COMPLETE_CLEANUP_IN_PROGRESS';
  const action = rollingBack ? undefined : update.policyActions.get(bucket);
  if (action === 'Delete') return undefined;
  if (policies) return 'it stays in the stack';
  if (action && action !== 'ReplaceAndDelete') return `the change set's policy for it is ${action}`;
  return rollingBack
    ? checkRollbackCleanup(bucket, snapshot, facts, update)
    : checkUpdateCleanup(bucket, snapshot, facts, update);
}

/** Whether the stack created or imported the bucket. It may also list one whose creation failed because the name was taken. */
export function wasCompleted(bucket: string, facts: StackFacts): boolean {
  return listStatuses(bucket, facts).some(isProvisioned);
}

function listStatuses(bucket: string, { buckets, update }: StackFacts): string[] {
  return [...buckets, ...(update?.events ?? []), ...(update?.previousEvents ?? [])]
    .filter((event) => event.bucket === bucket)
    .map(({ status }) => status);
}

function checkUpdateCleanup(
  bucket: string,
  snapshot: PolicySnapshot | undefined,
  facts: StackFacts,
  update: UpdateFacts,
): string | undefined {
  // The first event of a replacement still carries the old physical id.
  const replaced = update.events.find((event) => event.bucket === bucket && event.status === 'UPDATE_IN_PROGRESS');
  if (replaced) return checkPolicy('UpdateReplacePolicy', facts.policies.get(replaced.logicalId)?.replacement);
  if (!snapshot) return 'it is not a resource of this stack';
  if (facts.buckets.some(({ logicalId, bucket: name }) => logicalId === snapshot.logicalId && name !== bucket)) {
    return 'it is no longer a resource of this stack';
  }
  // A removed bucket's policy is in the previous template, which no API returns, so the snapshot is used. It may be
  // outdated if another update came between: CloudFormation sends no request when only a policy changes.
  if (snapshot.at < update.previousStartedAt) {
    return 'it has left the template, and its last DeletionPolicy can be read only when the update is a change set';
  }
  return checkPolicy('DeletionPolicy', snapshot.deletion);
}

function checkRollbackCleanup(
  bucket: string,
  snapshot: PolicySnapshot | undefined,
  facts: StackFacts,
  update: UpdateFacts,
): string | undefined {
  if (!snapshot || snapshot.at < update.startedAt) return 'the update that is rolling back did not create it';
  const own = update.events.filter((event) => event.logicalId === snapshot.logicalId && event.bucket === bucket);
  const reached = (status: string): boolean => own.some((event) => event.status === status);
  if (own.some(({ status }) => status.startsWith('IMPORT_'))) return 'the update that is rolling back imported it';
  if (reached('CREATE_COMPLETE')) return checkPolicy('DeletionPolicy', snapshot.deletion, true);
  const original = facts.buckets.find(({ logicalId }) => logicalId === snapshot.logicalId);
  if (!original || original.bucket === bucket || !reached('UPDATE_COMPLETE')) {
    return 'the update that is rolling back did not create it';
  }
  // Which of the two policies governs a replacement that is rolled back is not documented.
  return (
    checkPolicy('DeletionPolicy', snapshot.deletion, true) ?? checkPolicy('UpdateReplacePolicy', snapshot.replacement)
  );
}

/** The reason to keep the bucket, if this policy retains it. */
function checkPolicy(name: string, policy = 'unknown', undoingCreation = false): string | undefined {
  if (policy === 'Delete' || (undoingCreation && policy === 'RetainExceptOnCreate')) return undefined;
  return policy === 'unknown' ? `its ${name} cannot be read as plain text` : `its ${name} is ${policy}`;
}
