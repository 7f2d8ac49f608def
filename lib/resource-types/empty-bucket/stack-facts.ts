// Reads from CloudFormation what should-empty.ts decides by. Loaded by `import()`, for its SDK client and template parser.

import {
  CloudFormationClient,
  DescribeChangeSetCommand,
  GetTemplateCommand,
  paginateListStackResources,
  type StackEvent,
} from '@aws-sdk/client-cloudformation';
import { clientSettings } from '../../aws/index.ts';
import { describeStack, eventTimeMs, isCleaningUp, readStackOperations } from '../../cfn/index.ts';
import type { RetentionPolicies } from '../../platform/index.ts';
import { parseTemplate } from '../../template/index.ts';
import type { BucketEvent, StackFacts, UpdateFacts } from './should-empty.ts';

const BUCKET = 'AWS::S3::Bucket';

type Row = Pick<StackEvent, 'LogicalResourceId' | 'PhysicalResourceId' | 'ResourceType' | 'ResourceStatus'>;

export async function readStackFacts(stackId: string): Promise<StackFacts> {
  const client = new CloudFormationClient(clientSettings({ maxAttempts: 10 }));
  const stack = await describeStack({ cloudFormation: client }, stackId);
  const status = stack?.StackStatus ?? 'in an unknown state';
  const buckets: BucketEvent[] = [];
  for await (const page of paginateListStackResources({ client }, { StackName: stackId })) {
    buckets.push(...selectBuckets(page.StackResourceSummaries ?? []));
  }
  const facts: StackFacts = { status, buckets, policies: await readPolicies(client, stackId) };
  if (isCleaningUp(status)) {
    const history = await readHistory(client, stackId);
    const policyActions = await readPolicyActions(client, stack?.ChangeSetId, history.previousStartedAt);
    facts.update = { ...history, policyActions };
  }
  return facts;
}

function selectBuckets(rows: Row[]): BucketEvent[] {
  return rows
    .filter((row) => row.ResourceType === BUCKET)
    .map((row) => ({
      logicalId: row.LogicalResourceId ?? '',
      bucket: row.PhysicalResourceId ?? '',
      status: row.ResourceStatus ?? '',
    }));
}

async function readPolicies(client: CloudFormationClient, stackId: string): Promise<Map<string, RetentionPolicies>> {
  const { TemplateBody = '' } = await client.send(
    new GetTemplateCommand({ StackName: stackId, TemplateStage: 'Processed' }),
  );
  const plain = (policy: unknown = 'Delete'): string => (typeof policy === 'string' ? policy : 'unknown');
  return new Map(
    Object.entries(parseTemplate(TemplateBody).Resources ?? {}).map(([logicalId, resource]) => [
      logicalId,
      { deletion: plain(resource.DeletionPolicy), replacement: plain(resource.UpdateReplacePolicy) },
    ]),
  );
}

/** Reads back through this operation and the one before it, and no further. */
async function readHistory(client: CloudFormationClient, stackId: string): Promise<Omit<UpdateFacts, 'policyActions'>> {
  const operations: Pick<UpdateFacts, 'startedAt' | 'events'>[] = [];
  for (const { resumes, opening, events } of await readStackOperations({ cloudFormation: client }, stackId, {
    atLeast: 2,
  })) {
    // A rollback that a user started or continued belongs to the operation that it undoes.
    if (!resumes) operations.unshift({ startedAt: eventTimeMs(opening), events: [] });
    operations[0]?.events.unshift(...selectBuckets(events).reverse());
  }
  const [current, previous] = operations;
  return {
    startedAt: current?.startedAt ?? Number.POSITIVE_INFINITY,
    previousStartedAt: previous?.startedAt ?? Number.POSITIVE_INFINITY,
    events: current?.events ?? [],
    previousEvents: previous?.events ?? [],
  };
}

async function readPolicyActions(
  client: CloudFormationClient,
  changeSetId: string | undefined,
  createdAfterMs: number,
): Promise<Map<string, string>> {
  const actions = new Map<string, string>();
  if (!changeSetId) return actions;
  let NextToken: string | undefined;
  try {
    do {
      const page = await client.send(new DescribeChangeSetCommand({ ChangeSetName: changeSetId, NextToken }));
      // DescribeStacks may still give the change set of an earlier update, which says nothing about this one.
      // See docs/assumptions.md#ready-made-types-and-drift.
      if (!(Number(page.CreationTime) > createdAfterMs)) break;
      for (const { ResourceChange: change } of page.Changes ?? []) {
        if (change?.ResourceType === BUCKET && change.PhysicalResourceId && change.PolicyAction) {
          actions.set(change.PhysicalResourceId, change.PolicyAction);
        }
      }
      NextToken = page.NextToken;
    } while (NextToken);
  } catch (error) {
    if (!(error instanceof Error && error.name.startsWith('ChangeSetNotFound'))) throw error;
  }
  return actions;
}
