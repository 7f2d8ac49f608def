// Gives each Custom::AwsCall a function of its own, whose role has that resource's `Policy` and the wiring.

import { hasReferenceTo, isIntrinsic } from '../cfn/index.ts';
import { copySpellings, isObject, type Json, type JsonObject, own, type Path } from '../input/index.ts';
import { AWS_CALL_ID_INFIX, sha256 } from '../platform/index.ts';
import { isListType, referencesOf, soleKey, type Template, TemplateError } from '../template/index.ts';

const AWS_CALL_TYPE = 'Custom::AwsCall';

/** The code is in a layer of the core part. `require.resolve` finds it through NODE_PATH, which `import` ignores. */
const LOADER = `const provider = import(require('node:url').pathToFileURL(require.resolve('stackhand-aws-call/index.mjs')));
exports.handler = async (event, context) => (await provider).handler(event, context);
`;

/** A managed policy's description has at most 1,000 characters. */
const MAX_DESCRIBED_VALUES = 6;
const LOG_RETENTION_DAYS = 30;

/**
 * Changes `template` in place, and must run before providers are wired. A resource that names its own `ServiceToken`,
 * as one that was expanded earlier does, is left alone.
 */
export function addAwsCallFunctions(template: Template, namespace: string): void {
  const resources = template.Resources as unknown as Record<string, Json>;
  for (const [id, resource] of Object.entries(resources)) {
    if (!isObject(resource) || resource.Type !== AWS_CALL_TYPE) continue;
    const refuse: (path: Path, reason: string) => never = (path, reason) => {
      throw new TemplateError({ path: ['Resources', id, ...path] }, reason);
    };
    const declared = resource.Properties;
    if (!isObject(declared) || isIntrinsic(declared))
      refuse(['Properties'], `${AWS_CALL_TYPE} needs a map of properties. Put Fn::If inside each property`);
    const { Policy, PermissionsBoundary, ...properties } = declared;
    if (properties.ServiceToken !== undefined) {
      if (Policy === undefined) continue;
      refuse(['Properties', 'ServiceToken'], `${AWS_CALL_TYPE} gets a function of its own: remove ServiceToken`);
    }

    const name = (part: string): string => id + AWS_CALL_ID_INFIX + part;
    const statements = readStatements(Policy, (reason) => refuse(['Properties', 'Policy'], reason));
    const added: Record<string, JsonObject> = {
      ...buildFunction(name, namespace, PermissionsBoundary),
      ...(statements && { [name('Policy')]: buildPolicy(statements, name('Role'), template) }),
    };
    for (const [addedId, definition] of Object.entries(added)) {
      if (Object.hasOwn(resources, addedId)) refuse([], `its function needs the logical id ${addedId}, which is taken`);
      resources[addedId] = { ...definition, ...(resource.Condition && { Condition: resource.Condition }) };
    }
    const ServiceToken = { 'Fn::GetAtt': [name('Function'), 'Arn'] };
    resource.Properties = copySpellings({ ServiceToken, ...properties }, declared);
    if (statements) resource.DependsOn = [resource.DependsOn ?? [], name('Policy')].flat();
  }
}

/** Takes a list of statements, one statement or a policy document. `Effect` is `Allow` unless it is given. */
function readStatements(policy: Json | undefined, refuse: (reason: string) => never): Json[] | undefined {
  if (policy === undefined) return undefined;
  const complete = (statement: Json): Json => {
    if (!isObject(statement)) return refuse('must be a list of IAM statements, each with Action and Resource');
    const choice = statement['Fn::If'];
    if (Array.isArray(choice)) {
      if (choice.some(Array.isArray)) refuse('Fn::If must choose one statement here, not a list');
      return { 'Fn::If': choice.map((branch, index) => (index === 0 ? branch : complete(branch))) };
    }
    if (isIntrinsic(statement)) return statement;
    for (const key of ['Action', 'Resource']) {
      if (!(key in statement || `Not${key}` in statement)) refuse(`a statement has no ${key}`);
    }
    return { Effect: 'Allow', ...statement };
  };
  const statements = [(isObject(policy) && policy.Statement) || policy].flat().map(complete);
  return statements.length > 0 ? statements : undefined;
}

function buildFunction(
  name: (part: string) => string,
  namespace: string,
  PermissionsBoundary: Json | undefined,
): Record<string, JsonObject> {
  const allow = (statement: JsonObject): JsonObject => ({
    Version: '2012-10-17',
    Statement: [{ Effect: 'Allow', ...statement }],
  });
  const logging = allow({
    Action: ['logs:CreateLogStream', 'logs:PutLogEvents'],
    Resource: { 'Fn::GetAtt': [name('Logs'), 'Arn'] },
  });
  return {
    [name('Logs')]: { Type: 'AWS::Logs::LogGroup', Properties: { RetentionInDays: LOG_RETENTION_DAYS } },
    [name('Role')]: {
      Type: 'AWS::IAM::Role',
      Properties: {
        AssumeRolePolicyDocument: allow({ Principal: { Service: 'lambda.amazonaws.com' }, Action: 'sts:AssumeRole' }),
        Policies: [{ PolicyName: 'logs', PolicyDocument: logging }],
        ...(PermissionsBoundary && { PermissionsBoundary }),
      },
    },
    [name('Function')]: {
      Type: 'AWS::Lambda::Function',
      Metadata: { Stackhand: { Provider: true } },
      Properties: {
        Description: `Provides one ${AWS_CALL_TYPE}`,
        Runtime: 'nodejs24.x',
        Architectures: ['arm64'],
        Handler: 'index.handler',
        Code: { ZipFile: LOADER },
        // The layer's ARN comes from a parameter. An export cannot change while a stack imports it, which would block
        // every upgrade.
        Layers: [`{{resolve:ssm:/${namespace}/aws-call-layer}}`],
        MemorySize: 512,
        Timeout: 300,
        Role: { 'Fn::GetAtt': [name('Role'), 'Arn'] },
        LoggingConfig: { LogGroup: { Ref: name('Logs') } },
      },
    },
  };
}

/**
 * The Delete of a replaced resource comes in the clean-up, and needs the permissions from before the update. A new
 * `Description` replaces a managed policy, so that the old one stays attached until the clean-up reaches it, which is
 * after that Delete. The same holds for the new one in a rollback. The description therefore holds a hash of the
 * statements, and the values that only CloudFormation knows.
 * https://docs.aws.amazon.com/AWSCloudFormation/latest/TemplateReference/aws-resource-iam-managedpolicy.html
 */
function buildPolicy(Statement: Json[], roleId: string, template: Template): JsonObject {
  const statementsHash = sha256(JSON.stringify(Statement)).slice(0, 16);
  const distinct = new Map(listDeferredValues(Statement, template).map((value) => [JSON.stringify(value), value]));
  const values = [...distinct.values()].slice(0, MAX_DESCRIBED_VALUES);
  return {
    Type: 'AWS::IAM::ManagedPolicy',
    Properties: {
      Description: values.length > 0 ? { 'Fn::Join': [' ', [statementsHash, ...values]] } : statementsHash,
      Roles: [{ Ref: roleId }],
      PolicyDocument: { Version: '2012-10-17', Statement },
    },
  };
}

/** Expressions for the texts on which `node` depends. */
function listDeferredValues(node: Json, template: Template, isText = false): Json[] {
  if (Array.isArray(node)) return node.flatMap((item) => listDeferredValues(item, template, true));
  if (!isObject(node)) return typeof node === 'string' && hasReferenceTo('ssm', node) ? [node] : [];
  const name = isIntrinsic(node) ? soleKey(node) : undefined;
  const args = own(node, name ?? '');
  if (name === 'Fn::If' && Array.isArray(args)) {
    const [condition = '', ...branches] = args;
    const texts = branches.map((branch, index) => {
      const values = listDeferredValues(branch, template, isText);
      return values.length > 0 ? { 'Fn::Join': [' ', [String(index), ...values]] } : String(index);
    });
    return [{ 'Fn::If': [condition, ...texts] }];
  }
  if (name === 'Fn::ImportValue' || name === 'Fn::Select') return [node];
  if (name === 'Fn::Join' && Array.isArray(args)) return listDeferredValues(args[1] ?? [], template);
  if (name !== 'Ref' && name !== 'Fn::GetAtt' && name !== 'Fn::Sub')
    return Object.values(node).flatMap((child) => listDeferredValues(child, template));

  const [text, variables] = name === 'Fn::Sub' && Array.isArray(args) ? args : [];
  const direct = isObject(variables)
    ? referencesOf({ 'Fn::Sub': text }).filter((reference) => !Object.hasOwn(variables, reference.name))
    : referencesOf(node);
  const values = direct.flatMap(({ name: target, attribute }): Json[] => {
    if (target.startsWith('AWS::')) return [];
    const parameter = own(template.Parameters, target);
    if (parameter && isListType(parameter)) return [{ 'Fn::Join': [',', { Ref: target }] }];
    // Outside a text, an attribute may be a list, which Fn::Join refuses. The resource's Ref is used instead, since
    // that too changes when the resource is replaced.
    const isTextAttribute = isText || name === 'Fn::Sub' || attribute?.startsWith('Outputs.');
    return [attribute && isTextAttribute ? { 'Fn::GetAtt': [target, attribute] } : { Ref: target }];
  });
  return [...values, ...listDeferredValues(Object.values(isObject(variables) ? variables : {}), template)];
}
