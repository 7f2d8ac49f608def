import { createHash } from 'node:crypto';
import type { CreateChangeSetInput } from '@aws-sdk/client-cloudformation';
import { type ArtifactStore, packageTemplate } from '../bundle/package-template.ts';
import { InputError } from '../input/errors.ts';
import { parseStackId } from '../platform/stack-id.ts';
import type { StackPolicy } from '../policy/stack-policy.ts';
import type { Template } from '../template/index.ts';
import { type ChangeSet, createChangeSet, describeChangeSet } from './change-set.ts';
import { type Review, reviewChangeSet, type SettingChange, settingChanges } from './review.ts';
import type { Session } from './session.ts';
import { parametersFor, rollbackFor, tagsFor, topicsWith } from './settings.ts';
import { checkStackName, type FoundStack, findStack, isDeployed } from './stacks.ts';

/** A template as its author wrote it: no transform has run. */
export interface Source {
  template: Template;
  /** The template's own text, comments included, where it has one. */
  text?: string;
  /** Where its local paths start. */
  folder: string;
}

export interface PlanRequest {
  stackName: string;
  source: Source;
  store: ArtifactStore;
  parameters?: Record<string, string>;
  tags?: Record<string, string>;
  roleArn?: string;
  /** Added to the stack's notification ARNs. */
  topic?: string;
  rollbackAlarms?: string[];
  monitorMinutes?: number;
  /** Whether nested stacks get change sets too. Default: true. */
  nested?: boolean;
  /** The policy that the update will run under, if not the stack's present one. */
  policy?: StackPolicy;
}

export interface Plan extends Review {
  stack: string;
  stackId: string;
  operation: 'create' | 'update' | 'none';
  settings: SettingChange[];
  /** Absent when nothing would change. */
  changeSet?: ChangeSet;
}

const MAX_BODY_BYTES = 51_200;
const MAX_TEMPLATE_BYTES = 1024 * 1024;

/** Makes a change set and reviews it. */
export async function planStack(session: Session, request: PlanRequest): Promise<Plan> {
  const { stackName, topic } = request;
  checkStackName(stackName);
  const found = await findStack(session, stackName);
  if (found) checkUpdatable(found);
  const stack = isDeployed(found) ? found : undefined;

  const NotificationARNs = topic === undefined ? undefined : topicsWith(topic, stack);
  if (topic && !NotificationARNs) {
    session.report({
      kind: 'warning',
      message: `${stackName} has five notification topics, the most it can, so Stackhand's is not added`,
    });
  }
  const changeSet = await createChangeSet(session, {
    StackName: stackName,
    ChangeSetType: stack ? 'UPDATE' : 'CREATE',
    Parameters: parametersFor(request.source.template, request.parameters ?? {}, stack),
    Tags: tagsFor(request.tags ?? {}, stack),
    RollbackConfiguration: rollbackFor(request.rollbackAlarms, request.monitorMinutes, stack),
    RoleARN: request.roleArn,
    NotificationARNs,
    IncludeNestedStacks: request.nested ?? true,
    ...(await submission(request)),
  });
  if (changeSet) return planOf(session, changeSet, stack, request.policy);
  const nothing = { changes: [], violations: [], unseen: [], settings: [] };
  return { stack: found?.StackName ?? stackName, stackId: found?.StackId ?? '', operation: 'none', ...nothing };
}

/** Reviews a change set that was made earlier, and that must still be the one CloudFormation would execute. */
export async function planFromChangeSet(
  session: Session,
  name: string,
  stackName?: string,
  policy?: StackPolicy,
): Promise<Plan> {
  if (!stackName && !name.startsWith('arn:'))
    throw new InputError("--change-set needs --stack, or the change set's ARN");
  const changeSet = await describeChangeSet(session, { ChangeSetName: name, StackName: stackName }).catch((cause) => {
    if (!String(cause?.name).startsWith('ChangeSetNotFound')) throw cause;
    throw new Error(
      `there is no change set ${name}. CloudFormation drops a stack's change sets when the stack changes: plan again`,
      { cause },
    );
  });
  // Given an ARN, CloudFormation takes no notice of the stack's name.
  if (stackName && stackName !== changeSet.StackName && stackName !== changeSet.StackId) {
    throw new InputError(`that change set is for the stack ${changeSet.StackName}, not ${stackName}`);
  }
  if (changeSet.ExecutionStatus !== 'AVAILABLE') {
    const reason = changeSet.StatusReason ? ` (${changeSet.StatusReason})` : '';
    throw new Error(`the change set ${changeSet.ChangeSetName} is ${changeSet.ExecutionStatus}${reason}: plan again`);
  }
  const found = await findStack(session, changeSet.StackId);
  return planOf(session, changeSet, isDeployed(found) ? found : undefined, policy);
}

async function planOf(
  session: Session,
  changeSet: ChangeSet,
  stack: FoundStack | undefined,
  policy?: StackPolicy,
): Promise<Plan> {
  return {
    stack: changeSet.StackName,
    stackId: changeSet.StackId,
    operation: stack ? 'update' : 'create',
    ...(await reviewChangeSet(session, changeSet, policy)),
    settings: settingChanges(stack ?? {}, changeSet),
    changeSet,
  };
}

export function isRefused({ violations }: Review): boolean {
  return violations.some(({ certain }) => certain);
}

function checkUpdatable({ StackId, StackName, StackStatus = 'REVIEW_IN_PROGRESS', RootId }: FoundStack): void {
  const refuse = (why: string): never => {
    throw new Error(`${StackName} ${why}`);
  };
  if (RootId && RootId !== StackId)
    refuse(`is a nested stack: change it through its root, ${parseStackId(RootId).name}`);
  if (StackStatus.endsWith('_IN_PROGRESS') && StackStatus !== 'REVIEW_IN_PROGRESS') {
    refuse(`is busy (${StackStatus}): try again when that has ended`);
  }
  if (/^(ROLLBACK_COMPLETE|ROLLBACK_FAILED|DELETE_FAILED)$/.test(StackStatus)) {
    refuse(`is in ${StackStatus}, and CloudFormation can only delete it: stackhand delete ${StackName}`);
  }
  if (StackStatus.endsWith('_ROLLBACK_FAILED')) {
    refuse(
      `is in ${StackStatus}. For the cause, and the command that continues the rollback: stackhand why ${StackName}`,
    );
  }
}

/** Never UsePreviousTemplate, which would not run a macro again, and so ignore a changed parameter. */
async function submission({
  source,
  store,
}: PlanRequest): Promise<Pick<CreateChangeSetInput, 'TemplateBody' | 'TemplateURL'>> {
  const packaged = await packageTemplate(source.template, source.folder, store);
  const text = (packaged === source.template && source.text) || JSON.stringify(packaged);
  const bytes = Buffer.from(text);
  if (bytes.length <= MAX_BODY_BYTES) return { TemplateBody: text };
  if (bytes.length > MAX_TEMPLATE_BYTES) {
    throw new InputError(
      `the template takes ${bytes.length} bytes and CloudFormation takes 1 MB: move some resources to a nested stack`,
    );
  }
  return { TemplateURL: (await store.file(`${createHash('sha256').update(bytes).digest('hex')}.template`, bytes)).url };
}
