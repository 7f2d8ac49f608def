// Translates a serverless function's `AutoPublishAlias` into a version and an alias.
// https://docs.aws.amazon.com/serverless-application-model/latest/developerguide/sam-specification-generated-resources-function.html

import { sha256 } from '../../../platform/index.ts';
import { pick, type SamAdditions, type SamObject } from './shapes.ts';

/** The properties whose change publishes a new version. */
const VERSIONED = ['CodeUri', 'InlineCode', 'ImageUri', 'Environment', 'MemorySize'];

/** `given` has the function's properties. */
export function translateAlias(functionId: string, given: SamObject): SamAdditions {
  const { AutoPublishAlias: Name } = given;
  if (Name === undefined) return {};
  const FunctionName = { Ref: functionId };
  const versionId = `${functionId}Version${sha256(JSON.stringify(pick(given, VERSIONED))).slice(0, 10)}`;
  const aliasId = `${functionId}Alias${typeof Name === 'string' ? Name.replaceAll('-', 'D').replaceAll('_', 'U') : ''}`;
  const FunctionVersion = { 'Fn::GetAtt': [versionId, 'Version'] };
  return {
    resources: {
      [versionId]: { Type: 'AWS::Lambda::Version', Properties: { FunctionName } },
      [aliasId]: { Type: 'AWS::Lambda::Alias', Properties: { FunctionName, FunctionVersion, Name } },
    },
    logicalIds: { [`${functionId}.Version`]: versionId, [`${functionId}.Alias`]: aliasId },
  };
}
