// Sends the core part's rescue function each request that a function left without a response.
// https://docs.aws.amazon.com/lambda/latest/dg/invocation-async-retain-records.html
import { isObject, isSameJson, type Json, type JsonObject, type Path } from '../../input/index.ts';
import { coreExportNames, WIRING_SETTINGS } from '../../platform/index.ts';
import type { Resource } from '../../template/index.ts';
import { type FunctionRoutes, namesIn, type QualifiedFunction } from './callers.ts';
import type { MarkedFunction } from './marked-functions.ts';
import { addRolePolicy, type WiringContext } from './role-policy.ts';
import { SAM_FUNCTION, samInvokeConfigIdOf } from './template-editor.ts';

const INVOKE_CONFIG = 'AWS::Lambda::EventInvokeConfig';
const LATEST = '$LATEST';
/** The position of the alias or version in `arn:aws:lambda:REGION:ACCOUNT:function:NAME:QUALIFIER`. */
const QUALIFIER_INDEX = 7;

export function buildRedrivePolicy(namespace: string): JsonObject {
  return {
    deadLetterTargetArn: { 'Fn::ImportValue': coreExportNames(namespace).rescueQueue },
    maxReceiveCount: WIRING_SETTINGS.maxReceiveCount,
  };
}

/**
 * Returns the logical ids of the function's EventInvokeConfigs. Lambda keeps one for each alias and version, and allows
 * no second, so one that the template has is completed in place. Lambda refuses a destination that the role may not
 * invoke, so each depends on `policies`.
 */
export function connectRescue(
  context: WiringContext,
  marked: MarkedFunction,
  routes: FunctionRoutes,
  policies: string[],
): string[] {
  const { editor } = context;
  const { id, resource } = marked;
  connectRequestQueues(context, marked, routes);

  // SAM puts the function's own config on its alias, if it has one.
  const samTarget = routes.qualified.find(({ name }) => name === `${id}.Alias`);
  const added: string[] = [];
  const configs = [undefined, ...routes.qualified].map((target) => {
    const isSamTarget = target === samTarget;
    if (isSamTarget && resource.Type === SAM_FUNCTION && editor.readProperty(id, 'EventInvokeConfig') !== undefined)
      return completeSamConfig(context, marked);
    const [existingId, existing] =
      editor.listByType(INVOKE_CONFIG).find(([, config]) => isConfigOf(context, id, target, config)) ?? [];
    if (existingId && existing) {
      const path = ['Resources', existingId, 'Properties'];
      if (existing.Condition !== undefined && existing.Condition !== (target?.condition ?? resource.Condition))
        editor.refuse(
          ['Resources', existingId, 'Condition'],
          `rescue needs this resource whenever ${id} exists: give both the same condition`,
        );
      existing.Properties = completeConfig(context, marked, existing.Properties, path, {}) as JsonObject;
      editor.addDependsOn(existingId, ...policies);
      return existingId;
    }
    // SAM's id for the config is used where it is free, so that the resource stays when SAM's property is removed.
    const samId = samInvokeConfigIdOf(id);
    const ownId = `${target?.name.replace('.', '') ?? id}StackhandInvokeConfig`;
    const takesSamId = !editor.isDeclared(samId) && isSamTarget;
    const configId = takesSamId ? samId : ownId;
    added.push(configId);
    return editor.addResource(id, configId, {
      Type: INVOKE_CONFIG,
      Condition: target?.condition ?? resource.Condition,
      DependsOn: policies,
      Properties: completeConfig(
        context,
        marked,
        { FunctionName: { Ref: id }, Qualifier: qualifierOf(target) },
        [],
        {},
      ) as JsonObject,
    });
  });
  createOneAtATime(context, marked, configs, added);
  return configs;
}

/**
 * Makes each added config depend on those before it, because Lambda may refuse two for one function at the same moment.
 * https://github.com/terraform-aws-modules/terraform-aws-lambda/issues/263
 */
function createOneAtATime(
  { editor }: WiringContext,
  { resource }: MarkedFunction,
  configs: string[],
  added: string[],
): void {
  const conditionOf = (id: string): string | undefined => editor.resources[id]?.Condition ?? resource.Condition;
  const earlier = configs.filter((id) => !added.includes(id));
  for (const id of added) {
    // `DependsOn` must not name a resource whose condition is false.
    editor.addDependsOn(
      id,
      ...earlier.filter((other) => [resource.Condition, conditionOf(id)].includes(conditionOf(other))),
    );
    earlier.push(id);
  }
}

/** A message from a queue is no asynchronous invocation, so it reaches rescue only as a dead letter. */
function connectRequestQueues(
  { editor, namespace }: WiringContext,
  { id }: MarkedFunction,
  { queues, hasGeneratedQueue }: FunctionRoutes,
): void {
  const RedrivePolicy = buildRedrivePolicy(namespace);
  for (const queueId of queues) {
    const given = editor.readProperty(queueId, 'RedrivePolicy');
    if (given === undefined) editor.setProperties(queueId, { RedrivePolicy: structuredClone(RedrivePolicy) });
    else if (!isObject(given) || !isSameJson(given.deadLetterTargetArn, RedrivePolicy.deadLetterTargetArn)) {
      const { rescueQueue } = coreExportNames(namespace);
      editor.warn(
        ['Resources', queueId],
        `rescue sees this queue's requests only if its dead-letter queue is ${rescueQueue}`,
      );
    }
  }
  if (hasGeneratedQueue) {
    const message =
      'rescue cannot see the requests in a queue that SAM generates: declare the queue and its subscription yourself';
    editor.warn(['Resources', id, 'Properties', 'Events'], message);
  }
}

function qualifierOf(target: QualifiedFunction | undefined): Json {
  return target ? { 'Fn::Select': [QUALIFIER_INDEX, { 'Fn::Split': [':', { Ref: target.name }] }] } : LATEST;
}

function isConfigOf(
  { editor }: WiringContext,
  id: string,
  target: QualifiedFunction | undefined,
  { Properties }: Resource,
): boolean {
  const { FunctionName, Qualifier } = Properties ?? {};
  const names = namesIn(editor, id, FunctionName);
  if (target && names.includes(target.name)) return true;
  if (!names.includes(id)) return false;
  if (!target) return Qualifier === LATEST;
  const aliasName =
    target.name === `${id}.Alias`
      ? editor.readProperty(id, 'AutoPublishAlias')
      : editor.readProperty(target.name, 'Name');
  return (
    editor.referencedNames(Qualifier).includes(target.name) ||
    (aliasName !== undefined && isSameJson(Qualifier, aliasName))
  );
}

function completeSamConfig(context: WiringContext, marked: MarkedFunction): string {
  const { editor } = context;
  const { id } = marked;
  const path = ['Resources', id, 'Properties', 'EventInvokeConfig'];
  const EventInvokeConfig = completeConfig(context, marked, editor.readProperty(id, 'EventInvokeConfig'), path, {
    Type: 'Lambda',
  });
  editor.setProperties(id, { EventInvokeConfig });
  // SAM allows the destination only in a role of its own making. Its config cannot be made to wait for a policy, but the
  // function can, as long as that policy does not name the function.
  if (editor.readProperty(id, 'Role') !== undefined && !marked.roleHasStatements)
    editor.addDependsOn(id, addRolePolicy(context, marked, `${id}StackhandRescuePolicy`, 'Rescue'));
  return samInvokeConfigIdOf(id);
}

function completeConfig(
  { editor, namespace }: WiringContext,
  { kind }: MarkedFunction,
  given: Json | undefined,
  path: Path,
  destinationFields: JsonObject,
): Json {
  const Destination = { 'Fn::ImportValue': coreExportNames(namespace).rescue };
  const limits = {
    MaximumRetryAttempts: WIRING_SETTINGS.maxRetryAttempts,
    MaximumEventAgeInSeconds: WIRING_SETTINGS.maxEventAgeSeconds[kind],
  };
  return editor.editMap(given, path, (config) => {
    for (const [name, limit] of Object.entries(limits)) {
      if (config[name] !== undefined && String(config[name]) !== String(limit))
        editor.warn([...path, name], `${name} becomes ${limit}, so that rescue answers in time`);
    }
    const DestinationConfig = editor.editMap(
      config.DestinationConfig,
      [...path, 'DestinationConfig'],
      (destinations) => {
        const { OnFailure } = destinations;
        if (OnFailure !== undefined && !(isObject(OnFailure) && isSameJson(OnFailure.Destination, Destination))) {
          editor.refuse(
            [...path, 'DestinationConfig', 'OnFailure'],
            'Lambda allows one on-failure destination, and rescue must be it: remove OnFailure. A dead-letter queue on the function can keep the failed events',
          );
        }
        return { ...destinations, OnFailure: { ...destinationFields, Destination } };
      },
    );
    return { ...config, ...limits, DestinationConfig };
  });
}
