// The account's functions: their settings, names and reserved concurrency.

import {
  buildArn,
  buildTagConditionKeys,
  type PolicyStatement,
  type Principal,
  type RequiredPermission,
  type ServiceContext,
  ServiceError,
} from '../../core/index.ts';
import type { CodeFile, LambdaRuntime, ProcessSettings } from '../../runtimes/index.ts';

/** An update replaces this object. A process that was started with an older one is not used again. */
export interface FunctionSettings extends ProcessSettings {
  readCode: () => CodeFile[];
  layerArns: string[];
  handler: string;
  /** Such as `nodejs24.x`. */
  runtimeIdentifier: string;
  runtime: LambdaRuntime;
  roleArn: string;
  timeoutSeconds: number;
  description: string;
  deadLetterArn?: string;
  allowsRecursion: boolean;
  /** From `LoggingConfig`. */
  logGroup?: string;
}

export interface AsyncInvokeSettings {
  retries: number;
  maxAgeSeconds: number;
  onSuccess?: string;
  onFailure?: string;
}

export const DEFAULT_ASYNC_SETTINGS: AsyncInvokeSettings = { retries: 2, maxAgeSeconds: 21_600 };

export interface LambdaFunction {
  name: string;
  arn: string;
  configuration: FunctionSettings;
  /** By qualifier. A version or an alias does not inherit the settings of `$LATEST`. */
  invokeConfigs: Map<string, AsyncInvokeSettings>;
  reservedConcurrency?: number;
  tags: Map<string, string>;
  /** The names of its versions and aliases. All of them run the latest code. */
  qualifiers: Set<string>;
  /** Its resource policy, by statement id. */
  policyStatements: Map<string, PolicyStatement>;
}

/** By name. */
export type FunctionStore = Map<string, LambdaFunction>;

export function getLogGroupName({ name, configuration }: LambdaFunction): string {
  return configuration.logGroup ?? `/aws/lambda/${name}`;
}

/** The function's name, given a name, a partial ARN or an ARN. A qualifier is dropped. */
export function parseFunctionName(target: string): string {
  return /^(?:.*:function:)?([^:]*)/s.exec(target)?.[1] ?? '';
}

/** Keeps the qualifier of `target`, because a permission for an alias is not one for the function, nor the reverse. */
export function buildFunctionArn(context: ServiceContext, target: string): string {
  return target.startsWith('arn:')
    ? target
    : buildArn(context, 'lambda', `function:${target.replace(/^.*:function:/, '')}`);
}

export function parseQualifier(target: string): string | undefined {
  return target.replace(/^.*:function:/, '').split(':')[1];
}

export function findFunction(functions: FunctionStore, target: string): LambdaFunction | undefined {
  const found = functions.get(parseFunctionName(target));
  if (!found || (target.startsWith('arn:') && !target.startsWith(found.arn))) return undefined;
  return found.qualifiers.has(parseQualifier(target) ?? '$LATEST') ? found : undefined;
}

export function requireFunction(functions: FunctionStore, target: string): LambdaFunction {
  const found = findFunction(functions, target);
  if (!found) throw new ServiceError(404, 'ResourceNotFoundException', `Function not found: ${target}`);
  return found;
}

export function getExecutionRole({ name, configuration }: LambdaFunction): Principal {
  return { kind: 'role', roleArn: configuration.roleArn, session: name };
}

export function buildFunctionPermission(
  fn: LambdaFunction,
  target: string,
  action = 'lambda:InvokeFunction',
  conditionKeys?: RequiredPermission['conditionKeys'],
): RequiredPermission {
  const policy = { Statement: [...fn.policyStatements.values()] };
  const resource = [fn.arn, parseQualifier(target) ?? []].flat().join(':');
  return { action, resource, policy, conditionKeys: { ...buildTagConditionKeys(fn.tags), ...conditionKeys } };
}

export function countUnreservedConcurrency(context: ServiceContext, functions: FunctionStore): number {
  return [...functions.values()].reduce(
    (left, { reservedConcurrency = 0 }) => left - reservedConcurrency,
    context.concurrency,
  );
}

/**
 * AWS keeps 100 executions unreserved, or all of them in an account that has fewer.
 * See docs/assumptions.md#the-rehearsal-lambda-and-the-services.
 */
export function reserveConcurrency(
  context: ServiceContext,
  functions: FunctionStore,
  fn: LambdaFunction,
  count: number | undefined,
): void {
  const minimum = Math.min(context.concurrency, 100);
  if (countUnreservedConcurrency(context, functions) + (fn.reservedConcurrency ?? 0) - (count ?? 0) < minimum) {
    const what =
      "Specified ReservedConcurrentExecutions for function decreases account's UnreservedConcurrentExecution";
    throw new ServiceError(400, 'InvalidParameterValueException', `${what} below its minimum value of [${minimum}].`);
  }
  fn.reservedConcurrency = count;
}

export { parseFunctionName as functionNameIn };
