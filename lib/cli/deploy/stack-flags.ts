import { type Command, InvalidArgumentError } from 'commander';
import { parseStackPolicy, type StackPolicy } from '../../cfn/index.ts';
import {
  checkGates,
  createArtifactStore,
  type DeploySession,
  ensureArtifactBucket,
  GATES,
  guessStackName,
  inspectPlan,
  listNoEchoValues,
  type Plan,
  type PlanGate,
  type PlanRequest,
  readDeployedSource,
  readSource,
  reviewDrift,
  STACKS_PREFIX,
} from '../../deploy/index.ts';
import { readDocument, readParameters } from '../../input/files/index.ts';
import { InputError, type Json } from '../../input/index.ts';
import { integerBetween, keyValue, repeated } from '../options.ts';
import { type SessionFlags, withSessionOptions } from './progress.ts';

/** What `plan` and `apply` share. */
export interface StackFlags extends SessionFlags {
  file?: string[];
  stack?: string;
  parameter?: string[];
  parameters?: string[];
  tag?: Record<string, string>;
  roleArn?: string;
  stackPolicy?: string;
  rollbackAlarm?: string[];
  monitorMinutes?: number;
  bucket?: string;
  events: boolean;
  nested: boolean;
  revertDrift?: boolean;
  diff?: boolean;
  failOn?: PlanGate[];
}

function parseGates(text: string, earlier: PlanGate[] = []): PlanGate[] {
  const gates = text.split(',').map((name) => GATES.find((gate) => gate === name.trim()));
  if (gates.every((gate) => gate !== undefined)) return [...earlier, ...gates];
  throw new InvalidArgumentError(`It takes any of ${GATES.join(', ')}.`);
}

export function withStackOptions(command: Command): Command {
  command
    .option(
      '-f, --file <path...>',
      'a template, a cdk.out folder, or manifests in files and folders; - is standard input',
    )
    .option('-s, --stack <name>', "the stack (default: the file's or folder's name)")
    .option('-p, --parameter <key=value>', 'a parameter; those not given keep their values (repeatable)', repeated)
    .option('--parameters <file>', 'a file of parameters: JSON, YAML or Key=Value lines (repeatable)', repeated)
    .option('-t, --tag <key=value>', 'a tag to add or change; an empty value removes it (repeatable)', keyValue)
    .option('--role-arn <arn>', 'the service role that CloudFormation acts as')
    .option('--stack-policy <file>', 'a stack policy, in JSON or YAML, to replace the present one')
    .option('--rollback-alarm <arn>', 'roll back if this alarm goes off; none removes them (repeatable)', repeated)
    .option('--monitor-minutes <n>', 'how long to watch the alarms afterwards', integerBetween(0, 180))
    .option('--bucket <name>', "where to upload code and large templates (default: the platform's bucket)")
    .option('--revert-drift', 'also put drifted resources back; without -f, to the deployed template')
    .option('--no-events', "do not add the platform's topic to the stack's notification ARNs")
    .option('--no-nested', 'make no change sets for nested stacks')
    .option('--diff', 'show each value before and after, with secrets redacted')
    .option('--fail-on <what...>', `exit with 1 and change nothing on any of: ${GATES.join(', ')}`, parseGates);
  return withSessionOptions(command);
}

function toPolicy(value: Json, file: string): StackPolicy {
  try {
    return parseStackPolicy(JSON.stringify(value));
  } catch (cause) {
    throw new InputError(`${file}: ${(cause as Error).message}`, { cause });
  }
}

export async function readPolicy({ stackPolicy }: StackFlags): Promise<StackPolicy | undefined> {
  return stackPolicy === undefined ? undefined : toPolicy((await readDocument(stackPolicy)).value, stackPolicy);
}

function readFlaggedSource(
  session: DeploySession,
  { file, stack, revertDrift }: StackFlags,
): Promise<PlanRequest['source']> {
  if (file) return readSource(file, session.namespace, (message) => session.warn(message), stack);
  if (revertDrift && stack) return readDeployedSource(session, stack);
  throw new InputError(
    revertDrift ? 'say which stack to revert, with --stack NAME' : 'say what to deploy, with -f FILE',
  );
}

/** Reads every file that the flags name. It calls AWS only if no template is named, to read the deployed one. */
export async function readPlanRequest(session: DeploySession, flags: StackFlags): Promise<PlanRequest> {
  const source = await readFlaggedSource(session, flags);
  const { cdkStack } = source;
  const { parameters, tags, stackPolicy } = await readParameters(flags.parameters, flags.parameter);
  const policy = stackPolicy && toPolicy(stackPolicy.value, stackPolicy.file);
  return {
    stackName: cdkStack?.name ?? flags.stack ?? guessStackName(flags.file ?? []),
    guessedName: flags.stack === undefined && !cdkStack,
    source,
    store: createArtifactStore(session, async () => flags.bucket ?? ensureArtifactBucket(session), STACKS_PREFIX),
    parameters,
    tags: { ...cdkStack?.tags, ...tags, ...flags.tag },
    roleArn: flags.roleArn,
    events: flags.events && !source.isDeployed,
    revertDrift: flags.revertDrift,
    rollbackAlarms: flags.rollbackAlarm?.filter((alarm) => alarm !== 'none'),
    monitorMinutes: flags.monitorMinutes,
    nested: flags.nested,
    policy: (await readPolicy(flags)) ?? policy,
    terminationProtection: cdkStack?.terminationProtection || undefined,
  };
}

/** Completes a plan for its reviewer, and holds it against `--fail-on`. */
export async function reviewPlan(
  session: DeploySession,
  plan: Plan,
  { diff, failOn = [], revertDrift }: StackFlags,
  request?: PlanRequest,
  policy: StackPolicy | undefined = request?.policy,
): Promise<Plan> {
  const inspected = await inspectPlan(session, plan, { diff, secrets: request && listNoEchoValues(request) });
  const revertsDrift = revertDrift || plan.changeSet?.DeploymentMode === 'REVERT_DRIFT';
  const reviewed = revertsDrift ? await reviewDrift(session, inspected, { policy, diff }) : inspected;
  const failedOn = checkGates(reviewed, failOn);
  return failedOn.length > 0 ? { ...reviewed, failedOn } : reviewed;
}
