// Gives a function's role the statements that its wiring needs.

import type { Json, JsonObject } from '../../input/index.ts';
import {
  buildWiringStatements,
  coreExportNames,
  formatStatementsForRole,
  POLL_QUEUE_ID_SUFFIX,
  pollQueuePrefixOf,
  sha256,
  type WiringKind,
  type WiringNames,
} from '../../platform/index.ts';
import { partitionOf } from '../../template/index.ts';
import type { MarkedFunction } from './marked-functions.ts';
import { mapBranches, SAM_FUNCTION, type TemplateEditor } from './template-editor.ts';

export interface WiringContext {
  editor: TemplateEditor;
  namespace: string;
  region?: string;
  account?: string;
}

const MAX_POLICY_NAME_LENGTH = 128;

export function pollQueueIdOf(functionId: string): string {
  return functionId + POLL_QUEUE_ID_SUFFIX;
}

/**
 * Adds a policy with the statements of `kind`, and returns its logical id. It is a resource of its own because it names
 * the function, which names the role: inside the role, it would make a circular dependency.
 */
export function addRolePolicy(context: WiringContext, marked: MarkedFunction, id: string, kind: WiringKind): string {
  const { editor, namespace } = context;
  const exportNames = coreExportNames(namespace);
  const variable = (name: string): string => `\${${name}}`;
  const names: WiringNames = {
    namespace,
    partition: variable('AWS::Partition'),
    region: variable('AWS::Region'),
    account: variable('AWS::AccountId'),
    stateBucket: variable('StackhandStateBucket'),
    rescueArn: variable('StackhandRescue'),
    functionName: variable(marked.id),
    queueArn: variable(`${pollQueueIdOf(marked.id)}.Arn`),
  };
  const toIntrinsic = (arn: string): JsonObject => {
    if (arn === names.rescueArn) return { 'Fn::ImportValue': exportNames.rescue };
    const imports = { StackhandStateBucket: { 'Fn::ImportValue': exportNames.stateBucket } };
    return { 'Fn::Sub': arn.includes(names.stateBucket) ? [arn, imports] : arn };
  };
  const Statement = buildWiringStatements(kind, names).map((each) => ({
    ...each,
    Resource: toIntrinsic(each.Resource),
  }));
  return editor.addResource(marked.id, id, {
    Type: 'AWS::IAM::Policy',
    Condition: marked.resource.Condition,
    Properties: {
      // Functions may share a role, in which a second policy of the same name would replace the first.
      PolicyName: id.length > MAX_POLICY_NAME_LENGTH ? `Stackhand${sha256(id)}` : id,
      Roles: [findRoleName(context, marked)],
      PolicyDocument: { Version: '2012-10-17', Statement },
    },
  });
}

function findRoleName(context: WiringContext, marked: MarkedFunction): Json {
  const { editor } = context;
  const isRole = (id: string): boolean =>
    editor.resources[id]?.Type === 'AWS::IAM::Role' ||
    (id.endsWith('Role') && editor.resources[id.slice(0, -'Role'.length)]?.Type === SAM_FUNCTION);
  const path = ['Resources', marked.id, 'Properties', 'Role'];
  return mapBranches(editor.readProperty(marked.id, 'Role'), (arn) => {
    if (arn === undefined && marked.resource.Type === SAM_FUNCTION) return { Ref: `${marked.id}Role` };
    if (arn === undefined) return editor.refuse(path, 'the function needs a Role');
    const [role, ...others] = new Set(editor.referencedNames(arn).filter(isRole));
    return role && others.length === 0 ? { Ref: role } : editor.refuse(path, explainOutsideRole(context, marked));
  });
}

function explainOutsideRole(context: WiringContext, { id, kind }: MarkedFunction): string {
  const { editor, namespace, region = 'REGION', account = 'ACCOUNT' } = context;
  const name = editor.readProperty(id, 'FunctionName');
  const statements = formatStatementsForRole(kind, pollQueuePrefixOf(namespace, id), {
    namespace,
    partition: partitionOf(region),
    region,
    account,
    functionName: typeof name === 'string' ? name : '*',
  });
  return (
    'the role is not in this template, so the macro cannot add to it. Add these statements to the role, and then set ' +
    `Metadata.Stackhand.RoleHasStatements to true: ${statements}`
  );
}
