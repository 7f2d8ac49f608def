// The resource types that say who may invoke a function, and how: permissions, mappings, URLs, versions and aliases.

import { randomUUID } from 'node:crypto';
import { tryJson } from '../../../input/index.ts';
import {
  buildArn,
  defineAttachmentType,
  type EmulatedResourceType,
  findPatternError,
  generateRandomText,
  isTrue,
  parseResourceName,
} from '../../core/index.ts';
import { sqsService } from '../sqs/index.ts';
import { listPollingPermissions, startPolling } from './event-source-mapping.ts';
import { requireDestinationAccess } from './function-types.ts';
import { FUNCTION_URL_PREFIX } from './function-url.ts';
import {
  buildFunctionArn,
  DEFAULT_ASYNC_SETTINGS,
  getExecutionRole,
  parseFunctionName,
  parseQualifier,
  requireFunction,
} from './functions.ts';
import { buildStatement, type PermissionProperties } from './resource-policy.ts';
import type { LambdaState } from './state.ts';
import { parseWholeNumber } from './validate.ts';

/**
 * Lambda starts with this many batches at a time.
 * https://docs.aws.amazon.com/lambda/latest/dg/services-sqs-scaling.html
 */
const DEFAULT_MAX_CONCURRENCY = 5;

/** A resource that is attached to a stand-in function is a stand-in too. */
function isStandIn({ createdNames }: LambdaState, target: unknown): boolean {
  return target !== undefined && !createdNames.has(parseFunctionName(String(target)));
}

export function definePermissionType(lambda: LambdaState): EmulatedResourceType {
  const { context } = lambda;
  return defineAttachmentType<PermissionProperties>({
    required: ['FunctionName', 'Action', 'Principal'],
    standsIn: ({ FunctionName }) => isStandIn(lambda, FunctionName),
    attach(properties, id) {
      const { policyStatements } = requireFunction(lambda.functions, properties.FunctionName);
      policyStatements.set(id, buildStatement(properties, buildFunctionArn(context, properties.FunctionName)));
      return { attributes: { Id: id }, detach: () => policyStatements.delete(id) };
    },
  });
}

interface InvokeConfigProperties {
  FunctionName: string;
  Qualifier?: unknown;
  MaximumRetryAttempts?: unknown;
  MaximumEventAgeInSeconds?: unknown;
  DestinationConfig?: Partial<Record<'OnSuccess' | 'OnFailure', { Destination?: string }>>;
}

export function defineInvokeConfigType(lambda: LambdaState): EmulatedResourceType {
  const { context } = lambda;
  return defineAttachmentType<InvokeConfigProperties>({
    required: ['FunctionName'],
    standsIn: ({ FunctionName }) => isStandIn(lambda, FunctionName),
    attach({
      FunctionName,
      Qualifier,
      MaximumRetryAttempts = DEFAULT_ASYNC_SETTINGS.retries,
      MaximumEventAgeInSeconds = DEFAULT_ASYNC_SETTINGS.maxAgeSeconds,
      DestinationConfig,
    }) {
      const fn = requireFunction(lambda.functions, FunctionName);
      const qualifier = String(Qualifier ?? parseQualifier(FunctionName) ?? '$LATEST');
      if (fn.invokeConfigs.has(qualifier))
        throw new Error(`The function ${fn.name} already has an EventInvokeConfig for the qualifier ${qualifier}`);
      const settings = {
        retries: parseWholeNumber('MaximumRetryAttempts', MaximumRetryAttempts, 0, 2),
        maxAgeSeconds: parseWholeNumber('MaximumEventAgeInSeconds', MaximumEventAgeInSeconds, 60, 21_600),
        onSuccess: DestinationConfig?.OnSuccess?.Destination,
        onFailure: DestinationConfig?.OnFailure?.Destination,
      };
      for (const destination of [settings.onSuccess, settings.onFailure])
        requireDestinationAccess(context, fn, destination);
      fn.invokeConfigs.set(qualifier, settings);
      return { detach: () => fn.invokeConfigs.delete(qualifier) };
    },
  });
}

interface MappingProperties {
  FunctionName: string;
  EventSourceArn?: string;
  Enabled?: unknown;
  BatchSize?: unknown;
  MaximumBatchingWindowInSeconds?: unknown;
  FunctionResponseTypes?: string[];
  ScalingConfig?: { MaximumConcurrency?: unknown };
  FilterCriteria?: { Filters?: { Pattern: string }[] };
}

function parseFilterPattern({ Pattern }: { Pattern: string }): unknown {
  const issue = findPatternError(tryJson(Pattern));
  if (issue) throw new Error(`Invalid filter pattern definition: ${issue}`);
  return tryJson(Pattern);
}

export function defineMappingType(lambda: LambdaState): EmulatedResourceType {
  const { context } = lambda;
  const mappedPairs = new Set<string>();
  return defineAttachmentType<MappingProperties>({
    required: ['FunctionName'],
    standsIn: ({ FunctionName, EventSourceArn }) =>
      isStandIn(lambda, FunctionName) || !EventSourceArn?.startsWith(buildArn(context, 'sqs', '')),
    name: () => randomUUID(),
    attach({ FunctionName, EventSourceArn, Enabled = true, BatchSize = 10, ...properties }, id) {
      const fn = requireFunction(lambda.functions, FunctionName);
      const queue = context.services.get(sqsService).requireQueue(EventSourceArn);
      for (const permission of listPollingPermissions(queue))
        context.authorizer.require(getExecutionRole(fn), permission);
      const [visibilitySeconds, { timeoutSeconds }] = [Number(queue.attributes.VisibilityTimeout), fn.configuration];
      if (visibilitySeconds < timeoutSeconds) {
        throw new Error(
          `Queue visibility timeout: ${visibilitySeconds} seconds is less than Function timeout: ${timeoutSeconds} seconds`,
        );
      }
      const windowSeconds = parseWholeNumber(
        'MaximumBatchingWindowInSeconds',
        properties.MaximumBatchingWindowInSeconds ?? 0,
        0,
        300,
      );
      if (windowSeconds > 0 && queue.isFifo) throw new Error('Batching window is not supported for FIFO queues');
      const pair = `${queue.arn} and ${buildFunctionArn(context, FunctionName)}`;
      if (mappedPairs.has(pair)) throw new Error(`An event source mapping between ${pair} already exists`);
      const mapping = {
        fn,
        queue,
        windowSeconds,
        batchSize: parseWholeNumber('BatchSize', BatchSize, 1, windowSeconds > 0 ? 10_000 : 10),
        maxConcurrency: parseWholeNumber(
          'MaximumConcurrency',
          properties.ScalingConfig?.MaximumConcurrency ?? DEFAULT_MAX_CONCURRENCY,
          2,
          1000,
        ),
        reportsFailures: properties.FunctionResponseTypes?.includes('ReportBatchItemFailures') ?? false,
        filters: properties.FilterCriteria?.Filters?.map(parseFilterPattern) ?? [],
      };
      const attributes = { Id: id, EventSourceMappingArn: buildArn(context, 'lambda', `event-source-mapping:${id}`) };
      const stop = isTrue(Enabled) ? startPolling(lambda, mapping) : undefined;
      mappedPairs.add(pair);
      return { attributes, detach: () => mappedPairs.delete(pair) && stop?.() };
    },
  });
}

export function defineUrlType(lambda: LambdaState): EmulatedResourceType {
  const { context } = lambda;
  return defineAttachmentType<{ TargetFunctionArn: string; AuthType: string; Qualifier?: string }>({
    required: ['TargetFunctionArn', 'AuthType'],
    standsIn: ({ TargetFunctionArn }) => isStandIn(lambda, TargetFunctionArn),
    name: () => generateRandomText(32).toLowerCase(),
    attach({ TargetFunctionArn, AuthType, Qualifier }, id) {
      if (!['NONE', 'AWS_IAM'].includes(AuthType)) throw new Error(`AuthType is NONE or AWS_IAM, not ${AuthType}`);
      const target = Qualifier ? `${TargetFunctionArn}:${Qualifier}` : TargetFunctionArn;
      const { arn } = requireFunction(lambda.functions, target);
      lambda.urls.set(id, { target, authType: AuthType });
      const attributes = { FunctionArn: arn, FunctionUrl: `${context.endpoint}${FUNCTION_URL_PREFIX}${id}/` };
      return { attributes, detach: () => lambda.urls.delete(id) };
    },
  });
}

/** `AWS::Lambda::Version` and `AWS::Lambda::Alias`. Each is a further name for the function's latest code. */
export function defineQualifierType(lambda: LambdaState): EmulatedResourceType {
  const published = new Map<string, number>();
  return defineAttachmentType<{ FunctionName: string; Name?: string }>({
    required: ['FunctionName'],
    standsIn: ({ FunctionName }) => isStandIn(lambda, FunctionName),
    name({ FunctionName, Name }) {
      const { arn } = requireFunction(lambda.functions, parseFunctionName(FunctionName));
      if (!Name) published.set(arn, (published.get(arn) ?? 0) + 1);
      return `${arn}:${Name ?? published.get(arn)}`;
    },
    attach(_, arn) {
      const { qualifiers } = requireFunction(lambda.functions, parseFunctionName(arn));
      const Version = parseResourceName(arn);
      qualifiers.add(Version);
      return { attributes: { AliasArn: arn, FunctionArn: arn, Version }, detach: () => qualifiers.delete(Version) };
    },
  });
}
