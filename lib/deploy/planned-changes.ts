// Interprets one resource change of a change set: its causes, any loss of data, and any violation of the stack policy.
import type { ResourceChange, ResourceChangeDetail } from '@aws-sdk/client-cloudformation';
import { defaultDeletionPolicy, type PolicyChange, type StackPolicy, stackPolicyViolations } from '../cfn/index.ts';
import { own } from '../input/index.ts';
import { AWS_CALL_ID_INFIX, POLL_QUEUE_ID_SUFFIX } from '../platform/index.ts';
import type { Template } from '../template/index.ts';
import { holdsData, takesSnapshots } from './stateful-types.ts';

/** What happens to a physical resource when its stack removes or replaces it. */
export type RemovalEffect = 'deleted' | 'retained' | 'snapshot';

export interface PlannedChangeCause {
  /** A property, or another part of the resource, such as `Metadata`. */
  property: string;
  replaces: 'always' | 'maybe' | 'never';
  /** The parameter, resource or attribute that the new value comes from. */
  from?: string;
}

export interface PlannedChange {
  /** The logical ids from the root stack down, joined by `/`. */
  path: string;
  type: string;
  /** `sync` changes only CloudFormation's record of the resource. `repair` is made by a provider, after the change set. */
  action: 'add' | 'import' | 'modify' | 'may-replace' | 'replace' | 'remove' | 'unknown' | 'sync' | 'repair';
  /** In a drift-aware change set, how the resource has drifted. */
  drift?: 'modified' | 'deleted';
  causes: PlannedChangeCause[];
  /** Present when the resource is, or may be, removed or replaced. */
  fate?: RemovalEffect;
  losesData: boolean;
  /** A custom resource is, or may be, deleted, and its provider could not be asked whether it holds data. */
  mayLoseData?: boolean;
  /** Present with `--diff`. */
  diff?: PlannedValueChange[];
}

export interface PlannedValueChange {
  /** A JSON Pointer, such as `/Properties/Tags/0/Value`. */
  path: string;
  /** Absent for a value that is added. */
  before?: string;
  after?: string;
}

export interface PlannedViolation {
  path: string;
  action: PolicyChange['action'];
  /** The denying statement, counted from 1. Absent when no statement allows the change. */
  statement?: number;
  /**
   * False when CloudFormation learns only during the update whether it has to make the change.
   * https://docs.aws.amazon.com/AWSCloudFormation/latest/APIReference/API_ResourceChangeDetail.html
   */
  certain: boolean;
}

/** The stack that a change belongs to, with its templates before and after. */
export interface ChangeContext {
  prefix: string;
  before?: Template;
  after?: Template;
}

type Policy = 'DeletionPolicy' | 'UpdateReplacePolicy';

export function classifyChange({ Action, Replacement }: ResourceChange): PlannedChange['action'] {
  switch (Action) {
    case 'Add':
      return 'add';
    case 'Import':
      return 'import';
    case 'Remove':
      return 'remove';
    case 'SyncWithActual':
      return 'sync';
    case 'Modify':
      if (Replacement === 'True') return 'replace';
      return Replacement === 'Conditional' ? 'may-replace' : 'modify';
    default:
      return 'unknown';
  }
}

export function mayRemoveResource(action: PlannedChange['action']): boolean {
  return action === 'remove' || action === 'replace' || action === 'may-replace' || action === 'unknown';
}

const DRIFT_STATUSES: Record<string, PlannedChange['drift']> = { MODIFIED: 'modified', DELETED: 'deleted' };

export function toPlannedChange(change: ResourceChange, { prefix, before, after }: ChangeContext): PlannedChange {
  const { LogicalResourceId: id = '', ResourceType: type = '', PolicyAction, Details = [] } = change;
  const action = classifyChange(change);
  const drift = own(DRIFT_STATUSES, change.ResourceDriftStatus ?? '');
  const planned = { path: prefix + id, type, action, causes: toChangeCauses(Details), ...(drift && { drift }) };
  const isNew = action === 'unknown' && !before?.Resources?.[id];
  if (isNew || !mayRemoveResource(action)) return { ...planned, losesData: false };

  const removed = toRemovalEffect(PolicyAction ?? readPolicy(before, id, 'DeletionPolicy'), type);
  const replaced = toRemovalEffect(PolicyAction ?? readPolicy(after, id, 'UpdateReplacePolicy'), type);
  // A Dynamic action may turn out to be a removal or a replacement, so the worse effect is reported.
  const fate = action === 'remove' || (action === 'unknown' && removed === 'deleted') ? removed : replaced;
  // The macro's queue and log group hold only a provider's polls and log, and the template has no place for their
  // DeletionPolicy.
  const isAddedByMacro =
    (type === 'AWS::SQS::Queue' && id.endsWith(POLL_QUEUE_ID_SUFFIX)) ||
    (type === 'AWS::Logs::LogGroup' && id.endsWith(`${AWS_CALL_ID_INFIX}Logs`));
  return { ...planned, fate, losesData: fate === 'deleted' && holdsData(type) && !isAddedByMacro };
}

function readPolicy(template: Template | undefined, id: string, policy: Policy): unknown {
  const resource = template?.Resources?.[id];
  if (resource?.[policy] !== undefined) return resource[policy];
  return resource && policy === 'DeletionPolicy' ? defaultDeletionPolicy(resource.Type, resource.Properties) : 'Delete';
}

/**
 * A DeletionPolicy or UpdateReplacePolicy that is an intrinsic function could turn out to be Delete, so it counts as
 * that.
 */
function toRemovalEffect(policy: unknown, type: string): RemovalEffect {
  if (typeof policy !== 'string') return 'deleted';
  if (policy.includes('Retain')) return 'retained';
  return policy.includes('Snapshot') && takesSnapshots(type) ? 'snapshot' : 'deleted';
}

const REPLACES = { Always: 'always', Conditionally: 'maybe', Never: 'never' } as const;
const IMPACT = ['always', 'maybe', 'never'];

/**
 * A change set has one detail for an edited property, and one more for each parameter or resource that it takes a
 * value from. This merges them by property.
 * https://docs.aws.amazon.com/AWSCloudFormation/latest/APIReference/API_ResourceChangeDetail.html
 */
function toChangeCauses(details: ResourceChangeDetail[]): PlannedChangeCause[] {
  const named = details.filter(({ ChangeSource }) => ChangeSource !== 'Automatic');
  const byProperty = Map.groupBy(named, ({ Target }) => Target?.Name ?? Target?.Attribute ?? 'Properties');
  return [...byProperty]
    .map(([property, group]): PlannedChangeCause => {
      const from = [...new Set(group.flatMap(({ CausingEntity }) => CausingEntity ?? []))].join(', ');
      const impacts = group.map(({ Target }) => REPLACES[Target?.RequiresRecreation ?? 'Never']);
      const replaces = impacts.reduce((a, b) => (IMPACT.indexOf(a) <= IMPACT.indexOf(b) ? a : b));
      return { property, replaces, ...(from && { from }) };
    })
    .sort((a, b) => IMPACT.indexOf(a.replaces) - IMPACT.indexOf(b.replaces));
}

const POLICY_ACTIONS: Partial<Record<PlannedChange['action'], PolicyChange['action'][]>> = {
  modify: ['Update:Modify'],
  replace: ['Update:Replace'],
  'may-replace': ['Update:Replace', 'Update:Modify'],
  unknown: ['Update:Replace', 'Update:Modify'],
  remove: ['Update:Delete'],
};

/** A violation is certain when the resource surely changes and every way of changing it is forbidden. */
export function findPolicyViolation(
  change: ResourceChange,
  policy: StackPolicy | undefined,
  prefix: string,
): PlannedViolation | undefined {
  const { LogicalResourceId: logicalId = '', ResourceType: type = '', Details = [] } = change;
  const ways = (POLICY_ACTIONS[classifyChange(change)] ?? []).map((action) => ({ logicalId, type, action }));
  const refusals = stackPolicyViolations(policy, ways);
  if (!refusals[0]) return undefined;
  const surelyChanges =
    change.Action !== 'Dynamic' &&
    (Details.length === 0 ||
      Details.some(
        ({ Evaluation, ChangeSource }) => Evaluation !== 'Dynamic' || ChangeSource === 'DirectModification',
      ));
  const { action, statement } = refusals[0];
  return { path: prefix + logicalId, action, statement, certain: surelyChanges && refusals.length === ways.length };
}
