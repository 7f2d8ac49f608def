// What a function that runs the framework gets beyond rescue: its settings, and the queue that carries its polls.
import { isIntrinsic } from '../../cfn/index.ts';
import { isObject, isSameJson, type Json } from '../../input/index.ts';
import {
  buildProviderVariables,
  coreExportNames,
  isOtherLanguage,
  NAMESPACE_TAG,
  pollMaxConcurrencyFor,
  pollQueuePrefixOf,
  WIRING_SETTINGS,
} from '../../platform/index.ts';
import type { FunctionRoutes } from './callers.ts';
import type { MarkedFunction } from './marked-functions.ts';
import { buildRedrivePolicy } from './rescue.ts';
import { pollQueueIdOf, type WiringContext } from './role-policy.ts';
import { mapBranches, SAM_FUNCTION } from './template-editor.ts';

/** https://docs.aws.amazon.com/AWSCloudFormation/latest/UserGuide/aws-resource-sqs-queue.html */
const DEFAULT_VISIBILITY_SECONDS = 30;

export function configureFunction(context: WiringContext, marked: MarkedFunction, routes: FunctionRoutes): void {
  const { editor } = context;
  const { id } = marked;
  const runtime = editor.readProperty(id, 'Runtime');
  if (isOtherLanguage(runtime)) {
    editor.refuse(
      ['Resources', id, 'Metadata', 'Stackhand', 'Provider'],
      `Provider is for a Node function that uses Stackhand's framework, and this one runs ${runtime}: use Rescue: true`,
    );
  }
  const { recursiveLoop } = WIRING_SETTINGS;
  if ((editor.readProperty(id, 'RecursiveLoop') ?? recursiveLoop) !== recursiveLoop)
    editor.warn(
      ['Resources', id, 'Properties', 'RecursiveLoop'],
      `RecursiveLoop becomes ${recursiveLoop}, or Lambda would stop a wait after 16 polls`,
    );
  editor.setProperties(id, {
    Timeout: mapBranches(
      editor.readProperty(id, 'Timeout'),
      (seconds) => seconds ?? chooseTimeoutSeconds(context, routes),
    ),
    RecursiveLoop: recursiveLoop,
    Environment: buildEnvironment(context, marked),
    Tags: buildTags(context, marked),
  });
}

/**
 * For a function that has no timeout. It must not exceed the visibility timeout of a queue that carries its requests.
 * https://docs.aws.amazon.com/lambda/latest/dg/services-sqs-configure.html
 */
function chooseTimeoutSeconds({ editor }: WiringContext, { queues, hasGeneratedQueue }: FunctionRoutes): number {
  const limits = queues.map((id) => Number(editor.readProperty(id, 'VisibilityTimeout')) || DEFAULT_VISIBILITY_SECONDS);
  if (hasGeneratedQueue) limits.push(DEFAULT_VISIBILITY_SECONDS);
  return Math.min(WIRING_SETTINGS.defaultTimeoutSeconds, ...limits);
}

function buildEnvironment({ editor, namespace }: WiringContext, { id }: MarkedFunction): Json {
  const path = ['Resources', id, 'Properties', 'Environment'];
  const added = buildProviderVariables<Json>(namespace, {
    stateBucket: { 'Fn::ImportValue': coreExportNames(namespace).stateBucket },
    queueUrl: { Ref: pollQueueIdOf(id) },
  });
  // A function declines the variables of `Globals` with `AWS::NoValue`. SAM would merge them into the map that replaces it.
  const globals = editor.readGlobal(id, 'Environment');
  const globalVariables = isObject(globals) ? globals.Variables : undefined;
  const globalNames = isObject(globalVariables) && !isIntrinsic(globalVariables) ? Object.keys(globalVariables) : [];
  const declined = Object.fromEntries(globalNames.map((name) => [name, { Ref: 'AWS::NoValue' }]));
  return editor.editMap(editor.readProperty(id, 'Environment'), path, (environment) => ({
    ...environment,
    Variables: editor.editMap(environment.Variables, [...path, 'Variables'], (variables) => {
      const conflict = Object.keys(added).find(
        (name) => name in variables && !isSameJson(variables[name], added[name]),
      );
      if (conflict) editor.refuse([...path, 'Variables', conflict], `Provider: true sets ${conflict}: remove it here`);
      return { ...declined, ...variables, ...added };
    }),
  }));
}

function buildTags({ editor, namespace }: WiringContext, { id, resource }: MarkedFunction): Json {
  const path = ['Resources', id, 'Properties', 'Tags'];
  const given = editor.readProperty(id, 'Tags');
  if (resource.Type === SAM_FUNCTION)
    return editor.editMap(given, path, (tags) => ({ ...tags, [NAMESPACE_TAG]: namespace }));
  return mapBranches(given, (tags = []) => {
    if (!Array.isArray(tags))
      return editor.refuse(path, 'the wiring adds a tag, so this must be a list, or a Fn::If between lists');
    return [
      ...tags.filter((tag) => !isObject(tag) || tag.Key !== NAMESPACE_TAG),
      { Key: NAMESPACE_TAG, Value: namespace },
    ];
  });
}

/** Adds the queue, and returns the logical id of its event source. Lambda creates that only after `policies`. */
export function addPollQueue(
  { editor, namespace }: WiringContext,
  marked: MarkedFunction,
  { soleTarget }: FunctionRoutes,
  policies: string[],
): string {
  const { id, resource, roleHasStatements } = marked;
  const { Condition } = resource;
  const stackUuid = { 'Fn::Select': [2, { 'Fn::Split': ['/', { Ref: 'AWS::StackId' }] }] };
  const queueId = editor.addResource(id, pollQueueIdOf(id), {
    Type: 'AWS::SQS::Queue',
    Condition,
    Properties: {
      ...(roleHasStatements && { QueueName: { 'Fn::Join': ['', [pollQueuePrefixOf(namespace, id), stackUuid]] } }),
      SqsManagedSseEnabled: true,
      // Lambda refuses a queue whose visibility timeout is shorter than the function's timeout.
      // https://docs.aws.amazon.com/lambda/latest/dg/services-sqs-configure.html
      VisibilityTimeout: structuredClone(editor.readProperty(id, 'Timeout') as Json),
      RedrivePolicy: buildRedrivePolicy(namespace),
    },
  });
  // A wait should go on in the code that began it, which is not $LATEST when the requests go to an alias.
  const target = soleTarget && soleTarget.condition === Condition ? soleTarget.name : id;
  const MaximumConcurrency = pollMaxConcurrencyFor(editor.readProperty(id, 'ReservedConcurrentExecutions'));
  return editor.addResource(id, `${id}StackhandPollSource`, {
    Type: 'AWS::Lambda::EventSourceMapping',
    Condition,
    DependsOn: policies,
    Properties: {
      FunctionName: { Ref: target },
      EventSourceArn: { 'Fn::GetAtt': [queueId, 'Arn'] },
      BatchSize: WIRING_SETTINGS.pollBatchSize,
      FunctionResponseTypes: ['ReportBatchItemFailures'],
      ...(MaximumConcurrency && { ScalingConfig: { MaximumConcurrency } }),
    },
  });
}
