import type { ResourceChange } from '@aws-sdk/client-cloudformation';
import { expect, test } from 'vitest';
import { resourceFacts } from '../../lib/cfn/resource-facts.ts';
import { parseStackPolicy } from '../../lib/cfn/stack-policy.ts';
import { findPolicyViolation, toPlannedChange } from '../../lib/deploy/planned-changes.ts';
import { UNMARKED_STORES } from '../../lib/deploy/stateful-types.ts';

test.each<[string, Partial<ResourceChange>, object, string, boolean]>([
  ['AWS::S3::Bucket', { Action: 'Remove' }, {}, 'deleted', true],
  ['AWS::S3::Bucket', { Action: 'Remove' }, { DeletionPolicy: 'RetainExceptOnCreate' }, 'retained', false],
  ['AWS::S3::Bucket', { Action: 'Remove' }, { DeletionPolicy: { Ref: 'Policy' } }, 'deleted', true],
  ['AWS::S3::Bucket', { Action: 'Modify', Replacement: 'True' }, { DeletionPolicy: 'Retain' }, 'deleted', true],
  ['AWS::S3::Bucket', { Action: 'Modify', Replacement: 'Conditional' }, {}, 'deleted', true],
  [
    'AWS::S3::Bucket',
    { Action: 'Modify', Replacement: 'True', PolicyAction: 'ReplaceAndRetain' },
    {},
    'retained',
    false,
  ],
  ['AWS::RDS::DBCluster', { Action: 'Remove' }, {}, 'snapshot', false],
  ['AWS::RDS::DBCluster', { Action: 'Modify', Replacement: 'True' }, {}, 'deleted', true],
  ['AWS::ECR::Repository', { Action: 'Modify', Replacement: 'True' }, {}, 'deleted', true],
  ['AWS::RedshiftServerless::Namespace', { Action: 'Remove' }, {}, 'deleted', true],
  ['AWS::EC2::Volume', { Action: 'Remove' }, { DeletionPolicy: 'Snapshot' }, 'snapshot', false],
  [
    'AWS::DynamoDB::Table',
    { Action: 'Modify', Replacement: 'True' },
    { UpdateReplacePolicy: 'Snapshot' },
    'deleted',
    true,
  ],
  ['AWS::DynamoDB::Table', { Action: 'Dynamic' }, { UpdateReplacePolicy: 'Retain' }, 'deleted', true],
  ['AWS::DynamoDB::Table', { Action: 'Dynamic' }, { DeletionPolicy: 'Retain' }, 'deleted', true],
  [
    'AWS::S3::Bucket',
    { Action: 'Dynamic' },
    { DeletionPolicy: 'Retain', UpdateReplacePolicy: 'Retain' },
    'retained',
    false,
  ],
  ['AWS::IAM::Role', { Action: 'Remove' }, {}, 'deleted', false],
])('%s %j with %j is %s', (Type, change, attributes, fate, losesData) => {
  const template = { Resources: { A: { Type, ...attributes } } };
  const context = { prefix: '', before: template, after: template };
  expect(toPlannedChange({ LogicalResourceId: 'A', ResourceType: Type, ...change }, context)).toMatchObject({
    fate,
    losesData,
  });
});

test.each<[string, Partial<ResourceChange>, boolean | undefined]>([
  ['Update:*', { Action: 'Add' }, undefined],
  ['Update:Replace', { Action: 'Modify', Replacement: 'False' }, undefined],
  ['Update:Replace', { Action: 'Modify', Replacement: 'True' }, true],
  ['Update:Replace', { Action: 'Modify', Replacement: 'Conditional' }, false],
  ['Update:*', { Action: 'Modify', Replacement: 'Conditional' }, true],
  ['Update:*', { Action: 'Modify', Details: [{ Evaluation: 'Dynamic', ChangeSource: 'ResourceAttribute' }] }, false],
  ['Update:Delete', { Action: 'Remove' }, true],
])('denying %s, a violation by %j is certain: %s', (Action, change, certain) => {
  const statement = { Principal: '*', Resource: '*' };
  const Statement = [
    { ...statement, Effect: 'Allow', Action: 'Update:*' },
    { ...statement, Effect: 'Deny', Action },
  ];
  const policy = parseStackPolicy(JSON.stringify({ Statement }));
  expect(findPolicyViolation({ LogicalResourceId: 'A', ResourceType: 'T', ...change }, policy, '')?.certain).toBe(
    certain,
  );
});

test('every store that is listed by hand is a type that AWS publishes', () => {
  expect([...UNMARKED_STORES].filter((type) => !resourceFacts(type))).toEqual([]);
});

test('a resource that does not exist yet loses nothing, whatever its action turns out to be', () => {
  const change = { Action: 'Dynamic', LogicalResourceId: 'A', ResourceType: 'AWS::S3::Bucket' } as const;
  expect(toPlannedChange(change, { prefix: '', before: { Resources: {} } }).losesData).toBe(false);
});

test.each([
  ['Orders', 'AWS::SQS::Queue', true],
  ['ProviderStackhandPolls', 'AWS::SQS::Queue', false],
  ['AuditLogs', 'AWS::Logs::LogGroup', true],
  ['SeedAwsCallLogs', 'AWS::Logs::LogGroup', false],
])('removing %s (%s) loses data: %s', (LogicalResourceId, ResourceType, losesData) => {
  const change = { LogicalResourceId, ResourceType, Action: 'Remove' };
  expect(toPlannedChange(change, { prefix: '' })).toMatchObject({ fate: 'deleted', losesData });
});
