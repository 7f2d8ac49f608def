// Reads what a change set and its nested change sets would do.
import type { ResourceChange, Stack, StackResourceSummary } from '@aws-sdk/client-cloudformation';
import { parseArn } from '../aws/index.ts';
import { isEmptyChangeSet, parseStackPolicy, STACK_TYPE, type StackPolicy } from '../cfn/index.ts';
import { isSecretName, looksSecret, MASK, redactUrls } from '../redact/index.ts';
import { type DescribedChangeSet, describeChangeSet } from './change-set.ts';
import type { DriftReview } from './drift-review.ts';
import { fetchStackPolicy } from './guards.ts';
import {
  classifyChange,
  findPolicyViolation,
  mayRemoveResource,
  type PlannedChange,
  type PlannedViolation,
  toPlannedChange,
} from './planned-changes.ts';
import type { DeploySession } from './session.ts';
import { fetchTemplate, findStack, isDeployed, listResources } from './stacks.ts';
import type { PlanFinding } from './validations.ts';

export interface ChangeReview {
  changes: PlannedChange[];
  violations: PlannedViolation[];
  /** Nested stacks that change in ways that CloudFormation did not work out. */
  unseen: string[];
  /** This and the lists below are absent when they would be empty. */
  permissions?: PermissionChange[];
  outputChanges?: OutputChange[];
  findings?: PlanFinding[];
  failedOn?: GateFailure[];
}

/** A policy statement, an attached policy or a security-group rule that a resource gains or loses. */
export interface PermissionChange {
  path: string;
  type: string;
  change: 'add' | 'remove';
  kind: 'statement' | 'attachment' | 'network';
  property: string;
  /** `Allow` or `Deny`; for a rule, `Ingress` or `Egress`; for an attachment, its property. */
  effect: string;
  /** For a rule: its addresses or groups. */
  principals: string[];
  /** For a rule: its protocol and ports. */
  actions: string[];
  resources: string[];
  condition?: string;
}

export interface OutputChange {
  path: string;
  action: 'add' | 'remove' | 'modify' | 'may-modify';
  exportBefore?: string;
  exportAfter?: string;
  /** The values are there only with `--diff`. */
  before?: string;
  after?: string;
}

export const GATES = ['data-loss', 'replace', 'delete', 'iam', 'changes'] as const;
export type PlanGate = (typeof GATES)[number];

export interface GateFailure {
  gate: PlanGate;
  /** The resources that it is about, or the stack. */
  paths: string[];
}

export interface SettingChange {
  /** Such as `parameter Env` or `tag team`. */
  name: string;
  before?: string;
  after?: string;
}

export interface Plan extends ChangeReview {
  stack: string;
  stackId: string;
  operation: 'create' | 'update' | 'none';
  /**
   * An operation failed with rollback disabled. CloudFormation then takes an update only with rollback disabled again.
   * https://docs.aws.amazon.com/AWSCloudFormation/latest/UserGuide/stack-failure-options.html
   */
  resumes?: boolean;
  settings: SettingChange[];
  /** Present under `--revert-drift`. */
  drift?: DriftReview;
  /** Absent when nothing would change, or only the stack policy or termination protection. */
  changeSet?: DescribedChangeSet;
}

/** Reads a change set and those of its nested stacks. `policy`, if given, is checked in place of the stack's own. */
export async function reviewChangeSet(
  session: DeploySession,
  changeSet: DescribedChangeSet,
  policy?: StackPolicy,
  prefix = '',
): Promise<ChangeReview> {
  const { StackId, ChangeSetId } = changeSet;
  const changes = (changeSet.Changes ?? []).flatMap(({ ResourceChange }) => ResourceChange ?? []);
  const updates = changes.some(({ Action }) => Action !== 'Add') && isDeployed(await findStack(session, StackId));
  const policyText = updates && !policy ? await fetchStackPolicy(session, StackId) : undefined;
  const inForce = policyText ? parseStackPolicy(policyText) : policy;
  // A change may have no PolicyAction, and then the templates say whether the old resource is retained. See
  // docs/assumptions.md#install-plan-and-apply.
  const needsTemplates =
    updates &&
    changes.some(
      (change) => mayRemoveResource(classifyChange(change)) && (!change.PolicyAction || change.Action === 'Dynamic'),
    );
  const context = {
    prefix,
    before: needsTemplates ? await fetchTemplate(session, { StackName: StackId }) : undefined,
    after: needsTemplates
      ? await fetchTemplate(session, { StackName: StackId, ChangeSetName: ChangeSetId })
      : undefined,
  };

  const review: ChangeReview = { changes: [], violations: [], unseen: [] };
  for (const change of changes) {
    const planned = toPlannedChange(change, context);
    const inner = change.ResourceType === STACK_TYPE ? await reviewNested(session, change, planned) : undefined;
    // CloudFormation lists every nested stack in every change set, even an unchanged one, which is left out here. See
    // docs/assumptions.md#install-plan-and-apply.
    if (
      inner &&
      planned.action === 'modify' &&
      planned.causes.length + inner.changes.length + inner.unseen.length === 0
    )
      continue;
    const violation = findPolicyViolation(change, inForce, prefix);
    review.changes.push(planned, ...(inner?.changes ?? []));
    review.violations.push(...(violation ? [violation] : []), ...(inner?.violations ?? []));
    review.unseen.push(...(inner?.unseen ?? []));
  }
  return review;
}

async function reviewNested(
  session: DeploySession,
  change: ResourceChange,
  { path, action, fate }: PlannedChange,
): Promise<ChangeReview> {
  const nothing: ChangeReview = { changes: [], violations: [], unseen: [] };
  if (action === 'remove') {
    if (fate !== 'deleted' || !change.PhysicalResourceId) return nothing;
    return { ...nothing, changes: await listRemovals(session, change.PhysicalResourceId, `${path}/`) };
  }
  const child = change.ChangeSetId
    ? await describeChangeSet(session, { ChangeSetName: change.ChangeSetId })
    : undefined;
  if (child && isEmptyChangeSet(child)) return nothing;
  if (!child || child.Status === 'FAILED') return { ...nothing, unseen: [path] };
  return reviewChangeSet(session, child, undefined, `${path}/`);
}

/** What deleting a stack does to each resource, through its nested stacks. */
export async function listRemovals(session: DeploySession, stackId: string, prefix = ''): Promise<PlannedChange[]> {
  return planRemovals(session, stackId, await listResources(session, stackId), prefix);
}

/** As `listRemovals`, for a caller that has listed the stack's resources. */
export async function planRemovals(
  session: DeploySession,
  stackId: string,
  resources: StackResourceSummary[],
  prefix = '',
): Promise<PlannedChange[]> {
  if (resources.length === 0) return [];
  const before = await fetchTemplate(session, { StackName: stackId });
  const removals: PlannedChange[] = [];
  for (const { LogicalResourceId, PhysicalResourceId, ResourceType } of resources) {
    const change: ResourceChange = { Action: 'Remove', LogicalResourceId, PhysicalResourceId, ResourceType };
    const planned = toPlannedChange(change, { prefix, before });
    removals.push(planned);
    if (ResourceType === STACK_TYPE) removals.push(...(await reviewNested(session, change, planned)).changes);
  }
  return removals;
}

type Settings = Pick<Stack, 'Parameters' | 'Tags' | 'NotificationARNs' | 'RollbackConfiguration'>;

/**
 * Compares parameters, tags, topics and alarms. CloudFormation gives asterisks for a NoEcho parameter, so a change of
 * one does not show.
 * https://docs.aws.amazon.com/AWSCloudFormation/latest/UserGuide/parameters-section-structure.html
 */
export function diffSettings(stack: Settings, changeSet: Settings): SettingChange[] {
  const before = flattenSettings(stack);
  const after = flattenSettings({
    Parameters: changeSet.Parameters,
    Tags: changeSet.Tags ?? stack.Tags,
    NotificationARNs: changeSet.NotificationARNs ?? stack.NotificationARNs,
    RollbackConfiguration: { ...stack.RollbackConfiguration, ...changeSet.RollbackConfiguration },
  });
  return [...new Set([...after.keys(), ...before.keys()])]
    .map((name) => ({ name, before: before.get(name), after: after.get(name) }))
    .filter((setting) => setting.before !== setting.after)
    .map(({ name, before, after }) => {
      // A plan is often posted to a pull request, so a value that looks secret is redacted even without NoEcho.
      const shown = (value?: string): string | undefined =>
        value && (isSecretName(name) || looksSecret(value) ? MASK : redactUrls(value));
      return { name, before: shown(before), after: shown(after) };
    });
}

function flattenSettings({
  Parameters = [],
  Tags = [],
  NotificationARNs = [],
  RollbackConfiguration,
}: Settings): Map<string, string | undefined> {
  const names = (arns: (string | undefined)[] = []): string | undefined =>
    arns
      .map((arn) => parseArn(arn)?.resource.replace(/^alarm:/, '') ?? arn)
      .sort()
      .join(', ') || undefined;
  return new Map([
    ...Parameters.map(({ ParameterKey, ParameterValue }) => [`parameter ${ParameterKey}`, ParameterValue] as const),
    ...Tags.map(({ Key, Value }) => [`tag ${Key}`, Value] as const),
    ['notification topics', names(NotificationARNs)],
    ['rollback alarms', names(RollbackConfiguration?.RollbackTriggers?.map(({ Arn }) => Arn))],
    ['monitoring minutes', String(RollbackConfiguration?.MonitoringTimeInMinutes || '') || undefined],
  ]);
}
