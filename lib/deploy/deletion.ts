import type { StackResourceSummary } from '@aws-sdk/client-cloudformation';
import { parseStackId, STACK_TYPE } from '../cfn/index.ts';
import { didYouMean, InputError } from '../input/index.ts';
import { parseEmptyBucketId } from '../platform/index.ts';
import { inspectDeletion } from './inspect/inspect.ts';
import type { PlannedChange } from './planned-changes.ts';
import { createUnrelatedStackError, sharesGenerator, sharesLogicalId } from './relatedness.ts';
import { type ChangeReview, planRemovals } from './review.ts';
import type { DeploySession } from './session.ts';
import { readSource } from './source.ts';
import { type FoundStack, findStack, isDeployed, listImporters, listResources } from './stacks.ts';

export interface DeletionOptions {
  /** Logical ids to leave behind. */
  retain?: string[];
  /** Termination protection is going to be lifted. */
  unprotect?: boolean;
  /** The files from whose name the stack's was guessed. */
  files?: string[];
}

/**
 * Lists what deleting the stack would do. Throws if CloudFormation would refuse the deletion, or fail half-way through
 * it.
 */
export async function reviewDeletion(
  session: DeploySession,
  stack: FoundStack,
  { retain = [], unprotect, files }: DeletionOptions,
): Promise<ChangeReview> {
  const { StackId, StackName, StackStatus, RootId } = stack;
  if (RootId && RootId !== StackId) {
    throw new Error(`${StackName} is a nested stack: remove it from its root, ${parseStackId(RootId).name}`);
  }
  if (stack.EnableTerminationProtection && !unprotect) {
    throw new Error(
      `${StackName} has termination protection. To delete it all the same, add --no-termination-protection`,
    );
  }
  if (StackStatus === 'DELETE_IN_PROGRESS') throw new Error(`${StackName} is being deleted already`);
  if (retain.length > 0 && StackStatus !== 'DELETE_FAILED') {
    throw new InputError(`--retain works only after a failed deletion, and ${StackName} is in ${StackStatus}`);
  }
  if (files) {
    const { template } = await readSource(files, session.namespace, () => {}, StackName);
    const isRelated =
      (await sharesLogicalId(session, stack, template)) || (await sharesGenerator(session, stack, template));
    if (!isRelated) throw createUnrelatedStackError(stack);
  }

  const resources = isDeployed(stack) ? await listResources(session, StackId) : [];
  const removals = await planRemovals(session, StackId, resources);
  const paths = removals.map(({ path }) => path);
  const unknown = retain.find((id) => !paths.includes(id));
  if (unknown) throw new InputError(`${StackName} has no resource ${unknown}${didYouMean(unknown, paths)}`);
  refuseEmptyingRetained(resources, retain);
  const changes = removals.map((change) =>
    retain.includes(change.path.split('/')[0] ?? '')
      ? { ...change, fate: 'retained' as const, losesData: false }
      : change,
  );
  const importers = await listOutsideImporters(session, stack, changes);
  if (importers.length > 0) {
    throw new Error(`${StackName} cannot go while its exports are used by ${importers.join(', ')}`);
  }
  return inspectDeletion(session, StackId, { changes, violations: [], unseen: [] });
}

/**
 * No API tells a provider which resources a DeleteStack retains, so a Custom::EmptyBucket would empty a retained bucket.
 * See docs/assumptions.md#critical-open-assumptions.
 */
function refuseEmptyingRetained(resources: StackResourceSummary[], retain: string[]): void {
  const isRetained = ({ LogicalResourceId = '' }): boolean => retain.includes(LogicalResourceId);
  for (const bucket of resources.filter((each) => each.ResourceType === 'AWS::S3::Bucket' && isRetained(each))) {
    const emptier = resources.find(
      (each) =>
        each.ResourceType === 'Custom::EmptyBucket' &&
        parseEmptyBucketId(each.PhysicalResourceId ?? '').bucket === bucket.PhysicalResourceId &&
        !isRetained(each),
    )?.LogicalResourceId;
    if (emptier) {
      throw new InputError(
        `${emptier} (Custom::EmptyBucket) would empty the retained bucket ${bucket.LogicalResourceId}. Add: --retain ${emptier}`,
      );
    }
  }
}

/**
 * The other stacks that import from this one or from its nested stacks. CloudFormation would fail on a nested stack's
 * export only after it had deleted other resources.
 * https://docs.aws.amazon.com/AWSCloudFormation/latest/UserGuide/using-cfn-stack-exports.html
 */
async function listOutsideImporters(
  session: DeploySession,
  root: FoundStack,
  changes: PlannedChange[],
): Promise<string[]> {
  const doomed = changes.filter(({ type, fate }) => type === STACK_TYPE && fate === 'deleted').map(({ path }) => path);
  const stackTree = [{ stack: root, prefix: '' }];
  const importers = new Set<string>();
  for (const { stack, prefix } of stackTree) {
    for (const name of await listImporters(session, stack)) importers.add(name);
    const resources = doomed.some((path) => path.startsWith(prefix)) ? await listResources(session, stack.StackId) : [];
    for (const { LogicalResourceId, PhysicalResourceId } of resources) {
      const path = prefix + LogicalResourceId;
      const child = doomed.includes(path) && PhysicalResourceId && (await findStack(session, PhysicalResourceId));
      if (child) stackTree.push({ stack: child, prefix: `${path}/` });
    }
  }
  return [...importers].filter((name) => !stackTree.some(({ stack }) => stack.StackName === name));
}
