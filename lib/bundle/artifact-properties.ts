export interface Stored {
  bucket: string;
  key: string;
  /** The address from which CloudFormation reads it. */
  url: string;
}

export interface ArtifactProperty {
  name: string;
  /** `function` may be bundled, `archive` is zipped, `template` is packaged in its turn, `file` goes as it is. */
  kind: 'function' | 'archive' | 'template' | 'file';
  /** What the property says once the artifact is in S3. */
  pointTo(stored: Stored): unknown;
}

export const s3Uri = ({ bucket, key }: Stored): string => `s3://${bucket}/${key}`;
const s3Prefixed = ({ bucket, key }: Stored): object => ({ S3Bucket: bucket, S3Key: key });
const bucketAndKey = ({ bucket, key }: Stored): object => ({ Bucket: bucket, Key: key });
const url = (stored: Stored): string => stored.url;

/** The properties that may name a local path, as they may for `aws cloudformation package`. */
export const ARTIFACT_PROPERTIES: ReadonlyMap<string, ArtifactProperty> = new Map<string, ArtifactProperty>([
  ['AWS::Lambda::Function', { name: 'Code', kind: 'function', pointTo: s3Prefixed }],
  ['AWS::Lambda::LayerVersion', { name: 'Content', kind: 'archive', pointTo: s3Prefixed }],
  ['AWS::CloudFormation::Stack', { name: 'TemplateURL', kind: 'template', pointTo: url }],
  ['AWS::CloudFormation::StackSet', { name: 'TemplateURL', kind: 'template', pointTo: url }],
  ['AWS::ApiGateway::RestApi', { name: 'BodyS3Location', kind: 'file', pointTo: bucketAndKey }],
  ['AWS::AppSync::GraphQLSchema', { name: 'DefinitionS3Location', kind: 'file', pointTo: s3Uri }],
  ['AWS::StepFunctions::StateMachine', { name: 'DefinitionS3Location', kind: 'file', pointTo: bucketAndKey }],
  ['AWS::Serverless::Function', { name: 'CodeUri', kind: 'function', pointTo: s3Uri }],
  ['AWS::Serverless::LayerVersion', { name: 'ContentUri', kind: 'archive', pointTo: s3Uri }],
  ['AWS::Serverless::Application', { name: 'Location', kind: 'template', pointTo: url }],
  ['AWS::Serverless::Api', { name: 'DefinitionUri', kind: 'file', pointTo: s3Uri }],
  ['AWS::Serverless::HttpApi', { name: 'DefinitionUri', kind: 'file', pointTo: s3Uri }],
  ['AWS::Serverless::StateMachine', { name: 'DefinitionUri', kind: 'file', pointTo: s3Uri }],
]);
