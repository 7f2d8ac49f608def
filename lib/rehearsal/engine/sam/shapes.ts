// The types and template fragments that the SAM translation shares.

import { isObject } from '../../../input/index.ts';

export type SamObject = Record<string, unknown>;

export interface SamResource {
  Type: string;
  Properties: SamObject;
}

/** What one feature of a serverless function adds to the template and to the function's role. */
export interface SamAdditions {
  resources?: Record<string, SamResource>;
  statements?: unknown[];
  managedPolicies?: unknown[];
  /** The resources that the template may refer to by a name with a dot, such as `Worker.Alias`. */
  logicalIds?: Record<string, string>;
}

export function asSamObject(value: unknown): SamObject {
  return isObject(value) ? value : {};
}

export function asList(value: unknown): unknown[] {
  return value === undefined ? [] : [value].flat();
}

export function pick(from: SamObject, keys: string[]): SamObject {
  return Object.fromEntries(keys.filter((key) => from[key] !== undefined).map((key) => [key, from[key]]));
}

export const getArnAttribute = (logicalId: string): SamObject => ({ 'Fn::GetAtt': [logicalId, 'Arn'] });

export const allow = (Action: string[], Resource: unknown): SamObject => ({ Effect: 'Allow', Action, Resource });

export const formatManagedPolicyArn = (name: string): SamObject => ({
  'Fn::Sub': `arn:\${AWS::Partition}:iam::aws:policy/${name}`,
});

/** Tells the user of a feature of SAM that the built-in translation lacks, and of what happens in its place. */
export type ReportUnsupported = (location: string, feature: string, consequence: string) => void;

export const LEFT_OUT = 'it is left out';
