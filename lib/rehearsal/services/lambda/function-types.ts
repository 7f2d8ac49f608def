// The resource types that hold code: `AWS::Lambda::Function` and `AWS::Lambda::LayerVersion`.

import {
  buildArn,
  defineResourceType,
  type EmulatedResourceType,
  findDeliveryTarget,
  generatePhysicalName,
  listTagsForDrift,
  type ResourceTag,
  type ServiceContext,
  toTagMap,
  unsupported,
} from '../../core/index.ts';
import { findRuntime, findRuntimeDefinition, type LambdaRuntime } from '../../runtimes/index.ts';
import { iamService } from '../iam/index.ts';
import { describeFunction } from './api.ts';
import type { CodeLocation } from './code.ts';
import {
  buildFunctionArn,
  type FunctionSettings,
  getExecutionRole,
  type LambdaFunction,
  reserveConcurrency,
} from './functions.ts';
import type { LambdaState } from './state.ts';
import { parseMemorySize, parseTimeout, parseVariables } from './validate.ts';

interface FunctionProperties {
  FunctionName?: string;
  Runtime?: string;
  Handler: string;
  Role: string;
  Code: CodeLocation;
  Description?: string;
  Timeout?: unknown;
  MemorySize?: unknown;
  ReservedConcurrentExecutions?: unknown;
  Environment?: { Variables?: Record<string, unknown> };
  DeadLetterConfig?: { TargetArn?: string };
  RecursiveLoop?: string;
  LoggingConfig?: { LogGroup?: string };
  Layers?: string[];
  Tags?: ResourceTag[];
}

/**
 * Lambda checks that the function's role may send to a destination when the destination is configured.
 * See docs/assumptions.md#the-rehearsal-lambda-and-the-services.
 */
export function requireDestinationAccess(context: ServiceContext, fn: LambdaFunction, arn: string | undefined): void {
  if (arn?.endsWith('.fifo')) throw new Error(`Lambda sends no event to a FIFO queue or topic: ${arn}`);
  const permission = arn && findDeliveryTarget(context, arn)?.permission;
  if (permission) context.authorizer.require(getExecutionRole(fn), permission);
}

function requireAssumableRole(context: ServiceContext, roleArn: string): void {
  if (!/^arn:[\w-]+:iam::\d{12}:role\//.test(roleArn))
    throw new Error(`Role must be the ARN of a role, not ${roleArn}`);
  if (context.permissions && !context.services.get(iamService).trustsService(roleArn, 'lambda.amazonaws.com')) {
    throw new Error('The role defined for the function cannot be assumed by Lambda.');
  }
}

function installCode(
  { context, code, layers }: LambdaState,
  runtime: LambdaRuntime,
  { Code, Layers = [] }: FunctionProperties,
): Pick<FunctionSettings, 'codeFolder' | 'readCode' | 'layerArns' | 'lacksLayers'> {
  const readCode =
    Code.ZipFile === undefined ? code.fetch(Code) : () => runtime.packageInlineCode(String(Code.ZipFile));
  const layerFiles = Layers.flatMap((arn) => {
    const readFiles = layers.get(arn);
    const message = `The layer ${arn} was not made in the rehearsal, so functions run without it`;
    if (!readFiles) context.recorder.notice({ kind: 'unsupported', message });
    return readFiles?.() ?? [];
  });
  const codeFolder = code.install(runtime, readCode(), layerFiles);
  return { codeFolder, readCode, layerArns: Layers, lacksLayers: !Layers.every((arn) => layers.has(arn)) };
}

function buildSettings(lambda: LambdaState, properties: FunctionProperties): FunctionSettings {
  const runtimeIdentifier = String(properties.Runtime);
  const runtime = findRuntime(lambda.context, runtimeIdentifier);
  if (!runtime) throw unsupported(`changing a function that it runs to the runtime ${runtimeIdentifier}`);
  runtime.validateIdentifier(runtimeIdentifier);
  requireAssumableRole(lambda.context, properties.Role);
  return {
    ...installCode(lambda, runtime, properties),
    handler: properties.Handler,
    runtime,
    runtimeIdentifier,
    roleArn: properties.Role,
    timeoutSeconds: parseTimeout(properties.Timeout ?? 3),
    memoryMb: parseMemorySize(properties.MemorySize ?? 128),
    variables: parseVariables(properties.Environment?.Variables),
    description: properties.Description ?? '',
    deadLetterArn: properties.DeadLetterConfig?.TargetArn,
    allowsRecursion: properties.RecursiveLoop === 'Allow',
    logGroup: properties.LoggingConfig?.LogGroup,
  };
}

/**
 * A function whose code is in a bucket that does not exist fails as on AWS, unless `stubMissing` is set. If its runtime
 * needs a flag, it stays the stand-in that it is without the flag, so that adding the flag breaks no stack.
 */
function isStandIn({ context, code }: LambdaState, { Runtime, Code }: FunctionProperties): boolean {
  if (!findRuntime(context, Runtime)) return true;
  const isOptional = findRuntimeDefinition(Runtime)?.flag !== undefined;
  if (!code.lacksBucket(Code) || (!isOptional && !context.stubMissing)) return false;
  const message = `The code at s3://${Code.S3Bucket}/${Code.S3Key} is in a bucket that does not exist, so its function is a stand-in`;
  context.recorder.notice({ kind: 'unsupported', message });
  return true;
}

export function defineFunctionType(lambda: LambdaState): EmulatedResourceType {
  const { context, functions, createdNames, executor } = lambda;
  return defineResourceType<FunctionProperties>({
    required: ['Code', 'Role', 'Handler'],
    standsIn: (properties) => isStandIn(lambda, properties),
    name: ({ FunctionName }, request) => FunctionName ?? generatePhysicalName(request, 64),
    exists: (name) => functions.has(name),
    apply(name, properties) {
      if (!/^[\w-]{1,64}$/.test(name))
        throw new Error(`A function's name has 1 to 64 letters, digits, hyphens or underscores: ${name}`);
      const configuration = buildSettings(lambda, properties);
      const arn = buildFunctionArn(context, name);
      const fn: LambdaFunction = functions.get(name) ?? {
        name,
        arn,
        configuration,
        invokeConfigs: new Map(),
        tags: new Map(),
        qualifiers: new Set(['$LATEST']),
        policyStatements: new Map(),
      };
      requireDestinationAccess(context, { ...fn, configuration }, configuration.deadLetterArn);
      const { ReservedConcurrentExecutions: reserved } = properties;
      reserveConcurrency(context, functions, fn, reserved === undefined ? undefined : Number(reserved));
      functions.set(name, Object.assign(fn, { configuration, tags: toTagMap(properties.Tags) }));
      createdNames.add(name);
      executor.refresh();
      return {
        attributes: { Arn: arn, 'SnapStartResponse.ApplyOn': 'None', 'SnapStartResponse.OptimizationStatus': 'Off' },
      };
    },
    remove(name) {
      functions.delete(name);
      executor.refresh();
    },
    read(name, { Tags }) {
      const fn = functions.get(name);
      return (
        fn && {
          ...describeFunction(fn),
          ReservedConcurrentExecutions: fn.reservedConcurrency,
          Tags: listTagsForDrift(fn.tags, Tags),
        }
      );
    },
  });
}

export function defineLayerType({ context, code, layers }: LambdaState): EmulatedResourceType {
  const latestVersions = new Map<string, number>();
  return defineResourceType<{ LayerName?: string; Content: CodeLocation }>({
    required: ['Content'],
    standsIn: ({ Content }) => !Content?.S3Bucket || code.lacksBucket(Content),
    name({ LayerName }, { logicalId }) {
      const arn = buildArn(context, 'lambda', `layer:${LayerName ?? logicalId}`);
      latestVersions.set(arn, (latestVersions.get(arn) ?? 0) + 1);
      return `${arn}:${latestVersions.get(arn)}`;
    },
    apply(arn, { Content }) {
      layers.set(arn, code.fetch(Content));
      return { attributes: { LayerVersionArn: arn } };
    },
    remove: (arn) => layers.delete(arn),
  });
}
