import type { ReadReply } from '../../ledger/index.ts';
import { judge, logicalIdOf, type Verdict } from '../judge.ts';
import { describeStack, revisionOf } from '../stacks.ts';
import type { CheckContext, CustomTask, Step } from '../types.ts';

/** Asks a custom resource's provider, since CloudFormation cannot. */
export async function checkCustom(task: CustomTask, context: CheckContext): Promise<Step> {
  const { place: resource, member, revision } = task;
  const { stackId } = member;
  const { resourceType: type, physicalId = '' } = resource;
  const verdict = verdictOf(
    await context.askProvider?.({ stackId, logicalId: logicalIdOf(resource), type, physicalId }),
  );
  if (verdict.status === 'in-sync') return {};

  const drifted = verdict.status !== 'unchecked';
  if (drifted && revisionOf(await describeStack(context.cloudFormation, stackId)) !== revision) {
    const interrupted: Verdict = { status: 'unchecked', reason: 'the stack was deployed during the check' };
    return judge(resource, interrupted, await context.declarations(member), context);
  }
  return judge(resource, verdict, await context.declarations(member), context);
}

function verdictOf(reply: ReadReply | undefined): Verdict {
  switch (reply?.status) {
    case undefined:
      return { status: 'unchecked', reason: 'its provider keeps no record of it in the ledger', lasting: true };
    case 'IN_SYNC':
      return { status: 'in-sync' };
    case 'DELETED':
      return { status: 'deleted' };
    case 'MODIFIED':
      return { status: 'modified', differences: reply.differences };
    default:
      return {
        status: 'unchecked',
        reason: reply?.reason ?? `its provider answered ${reply?.status}`,
        lasting: String(reply?.status) === 'UNSUPPORTED',
      };
  }
}
