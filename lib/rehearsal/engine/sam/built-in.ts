// The part of the SAM transform that a provider needs: AWS::Serverless::Function, with Globals and layers.

import { isIntrinsicName } from '../../../cfn/index.ts';
import { didYouMean, isObject, own, withDecimalsAsText } from '../../../input/index.ts';
import { translateAlias } from './alias.ts';
import { buildSendStatement, translateEvents, translateInvokeConfig, translateUrlConfig } from './event-sources.ts';
import { translatePolicies } from './policies.ts';
import {
  asSamObject,
  formatManagedPolicyArn,
  getArnAttribute,
  LEFT_OUT,
  pick,
  type ReportUnsupported,
  type SamAdditions,
  type SamObject,
} from './shapes.ts';
import { addGeneratedStandIns, createStandIn, renameReferences } from './stand-ins.ts';

/** The properties that AWS::Lambda::Function takes unchanged. */
const PASSED_ON = [
  'Architectures',
  'CodeSigningConfigArn',
  'Description',
  'Environment',
  'EphemeralStorage',
  'FileSystemConfigs',
  'FunctionName',
  'Handler',
  'ImageConfig',
  'KmsKeyArn',
  'Layers',
  'LoggingConfig',
  'MemorySize',
  'PackageType',
  'RecursiveLoop',
  'ReservedConcurrentExecutions',
  'Role',
  'Runtime',
  'RuntimeManagementConfig',
  'Timeout',
  'VpcConfig',
];

const TRANSLATED = [
  'AssumeRolePolicyDocument',
  'AutoPublishAlias',
  'CodeUri',
  'DeadLetterQueue',
  'EventInvokeConfig',
  'Events',
  'FunctionUrlConfig',
  'ImageUri',
  'InlineCode',
  'PermissionsBoundary',
  'Policies',
  'PropagateTags',
  'RolePath',
  'Tags',
  'Tracing',
];

/** https://docs.aws.amazon.com/serverless-application-model/latest/developerguide/sam-resource-function.html */
const NOT_MODELLED = [
  'AutoPublishAliasAllProperties',
  'AutoPublishCodeSha256',
  'CapacityProviderConfig',
  'DeploymentPreference',
  'DurableConfig',
  'FunctionScalingConfig',
  'ProvisionedConcurrencyConfig',
  'PublishToLatestPublished',
  'SnapStart',
  'SourceKMSKeyArn',
  'TenancyConfig',
  'VersionDeletionPolicy',
  'VersionDescription',
];

const LAMBDA_TRUST = {
  Version: '2012-10-17',
  Statement: [{ Effect: 'Allow', Action: ['sts:AssumeRole'], Principal: { Service: ['lambda.amazonaws.com'] } }],
};

export function translateBuiltIn({ Globals, ...template }: SamObject, reportUnsupported: ReportUnsupported): SamObject {
  const incompleteIds = new Set<string>();
  const resources = new Map<string, unknown>();
  const logicalIds: Record<string, string> = {};
  // Merging copies the values, which would turn `4.0` into 4.
  const globals = withDecimalsAsText(asSamObject(Globals));
  for (const [id, resource] of Object.entries(asSamObject(template.Resources))) {
    const reportForResource: ReportUnsupported = (...details) => {
      incompleteIds.add(id);
      reportUnsupported(...details);
    };
    for (const [generatedId, generatedResource] of Object.entries(
      translateResource(id, asSamObject(resource), globals, logicalIds, reportForResource),
    )) {
      if (resources.has(generatedId))
        throw new Error(`Resources.${generatedId}: SAM makes a resource with this logical id too`);
      resources.set(generatedId, generatedResource);
    }
  }
  let translated: SamObject = { ...template, Resources: Object.fromEntries(resources) };
  if (Object.keys(logicalIds).length > 0)
    translated = renameReferences(translated, (name) => own(logicalIds, name) ?? name) as SamObject;
  return incompleteIds.size > 0 ? addGeneratedStandIns(translated, incompleteIds) : translated;
}

const NO_PERMISSIONS = 'it grants no permissions';

/** Adds to `logicalIds` the generated resources that have a name with a dot. */
function translateResource(
  id: string,
  { Connectors, ...resource }: SamObject,
  globals: SamObject,
  logicalIds: Record<string, string>,
  reportUnsupported: ReportUnsupported,
): SamObject {
  const { Type } = resource;
  if (Connectors !== undefined) reportUnsupported(`Resources.${id}.Connectors`, 'a connector', NO_PERMISSIONS);
  if (!String(Type).startsWith('AWS::Serverless::')) return { [id]: resource };
  if (Type === 'AWS::Serverless::LayerVersion') return { [id]: translateLayer(id, resource) };
  if (Type === 'AWS::Serverless::Function')
    return translateFunction(id, resource, globals, logicalIds, reportUnsupported);
  const standIn = createStandIn(resource);
  if (!standIn) throw new Error(`Resources.${id}: SAM has no type ${Type}`);
  reportUnsupported(
    `Resources.${id}`,
    String(Type),
    Type === 'AWS::Serverless::Connector' ? NO_PERMISSIONS : 'it is a stand-in',
  );
  return { [id]: standIn };
}

function translateFunction(
  id: string,
  { IgnoreGlobals, ...resource }: SamObject,
  globals: SamObject,
  logicalIds: Record<string, string>,
  reportUnsupported: ReportUnsupported,
): SamObject {
  const location = `Resources.${id}.Properties`;
  const isIgnored = (name: string): boolean => IgnoreGlobals === '*' || [IgnoreGlobals].flat().includes(name);
  const usedGlobals = Object.entries(asSamObject(globals.Function)).filter(([name]) => !isIgnored(name));
  const given = asSamObject(mergeGlobals(Object.fromEntries(usedGlobals), resource.Properties));
  const known = [...PASSED_ON, ...TRANSLATED, ...NOT_MODELLED];
  for (const key of Object.keys(given)) {
    if (!known.includes(key))
      throw new Error(`${location}: a serverless function has no ${key}${didYouMean(key, known)}`);
    if (NOT_MODELLED.includes(key)) reportUnsupported(location, key, LEFT_OUT);
  }

  const deadLetters = isObject(given.DeadLetterQueue) ? given.DeadLetterQueue : undefined;
  const alias = translateAlias(id, given);
  Object.assign(logicalIds, alias.logicalIds);
  const additions: SamAdditions[] = [
    alias,
    { managedPolicies: [formatManagedPolicyArn('service-role/AWSLambdaBasicExecutionRole')] },
    ...translatePolicies(given.Policies, `${location}.Policies`, reportUnsupported),
    ...translateEvents(id, given.Events, reportUnsupported),
    translateInvokeConfig(id, given, reportUnsupported),
    translateUrlConfig(id, given.FunctionUrlConfig),
    deadLetters
      ? { statements: [buildSendStatement(deadLetters.Type, deadLetters.TargetArn, `${location}.DeadLetterQueue`)] }
      : {},
  ];
  const tags = Object.entries({ 'lambda:createdBy': 'SAM', ...asSamObject(given.Tags) });
  const Properties = {
    Role: getArnAttribute(`${id}Role`),
    ...pick(given, PASSED_ON),
    Code: translateCode(given, location),
    Tags: tags.map(([Key, Value]) => ({ Key, Value })),
    ...(given.Tracing !== undefined && { TracingConfig: { Mode: given.Tracing } }),
    ...(deadLetters && { DeadLetterConfig: { TargetArn: deadLetters.TargetArn } }),
  };
  const generated = additions.flatMap((added) => Object.entries(added.resources ?? {}));
  if (given.Role === undefined)
    generated.push([`${id}Role`, { Type: 'AWS::IAM::Role', Properties: buildRole(id, given, additions) }]);

  const inherited = pick(resource, ['Condition', 'DeletionPolicy', 'UpdateReplacePolicy']);
  return {
    [id]: { ...resource, Type: 'AWS::Lambda::Function', Properties },
    ...Object.fromEntries(
      generated.map(([generatedId, generatedResource]) => [generatedId, { ...generatedResource, ...inherited }]),
    ),
  };
}

/**
 * SAM's rule for Globals: maps are merged, lists are appended, and any other value or function is overridden.
 * https://docs.aws.amazon.com/serverless-application-model/latest/developerguide/sam-specification-template-anatomy-globals.html
 */
function mergeGlobals(global: unknown, local: unknown): unknown {
  if (Array.isArray(global) && Array.isArray(local)) return [...global, ...local];
  if (!isPlainMap(global) || !isPlainMap(local)) return local ?? global;
  const keys = [...new Set([...Object.keys(global), ...Object.keys(local)])];
  return Object.fromEntries(
    keys.map((key) => [
      key,
      key === 'Architectures' ? (local[key] ?? global[key]) : mergeGlobals(global[key], local[key]),
    ]),
  );
}

function isPlainMap(value: unknown): value is SamObject {
  return isObject(value) && !Object.keys(value).some(isIntrinsicName);
}

function translateCode({ InlineCode, ImageUri, CodeUri }: SamObject, location: string): SamObject {
  if (InlineCode !== undefined) return { ZipFile: InlineCode };
  if (ImageUri !== undefined) return { ImageUri };
  return parseS3Location(CodeUri, `${location}.CodeUri`);
}

function parseS3Location(uri: unknown, location: string): SamObject {
  if (isObject(uri) && uri.Bucket !== undefined) return { S3Bucket: uri.Bucket, S3Key: uri.Key };
  const [, S3Bucket, S3Key] = (typeof uri === 'string' && uri.match(/^s3:\/\/([^/]+)\/(.+)$/)) || [];
  if (!S3Key) throw new Error(`${location} must be s3://bucket/key. Package the template first`);
  return { S3Bucket, S3Key };
}

/**
 * SAM adds a hash to a layer's logical id, so that a change creates a new version. The rehearsal replaces the layer
 * instead.
 */
function translateLayer(id: string, resource: SamObject): SamObject {
  const { ContentUri, RetentionPolicy, PublishLambdaVersion: _, ...rest } = asSamObject(resource.Properties);
  const retained = /^retain$/i.test(String(RetentionPolicy));
  return {
    ...resource,
    ...(retained && { DeletionPolicy: 'Retain', UpdateReplacePolicy: 'Retain' }),
    Type: 'AWS::Lambda::LayerVersion',
    Properties: {
      LayerName: id,
      ...rest,
      Content: parseS3Location(ContentUri, `Resources.${id}.Properties.ContentUri`),
    },
  };
}

function buildRole(id: string, given: SamObject, additions: SamAdditions[]): SamObject {
  const Statement = additions.flatMap((added) => added.statements ?? []);
  return {
    AssumeRolePolicyDocument: given.AssumeRolePolicyDocument ?? LAMBDA_TRUST,
    ManagedPolicyArns: additions.flatMap((added) => added.managedPolicies ?? []),
    ...(Statement.length > 0 && {
      Policies: [{ PolicyName: `${id}RolePolicy0`, PolicyDocument: { Version: '2012-10-17', Statement } }],
    }),
    ...(given.RolePath !== undefined && { Path: given.RolePath }),
    ...pick(given, ['PermissionsBoundary']),
  };
}
