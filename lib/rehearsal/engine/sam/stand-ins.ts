// Stand-ins for the SAM resources that are not translated, and for those that SAM would have generated beside them.

import { copySpellings, isObject, own } from '../../../input/index.ts';
import { referencesOf } from '../../../template/index.ts';
import { asList, asSamObject, pick, type SamObject } from './shapes.ts';

/** No service has types of this prefix, so each is a stand-in that has any attribute. */
const PREFIX = 'Rehearsal::Serverless::';

/**
 * By SAM's type: the type that it gives the resource of the same logical id, so that invented values have its form.
 * https://docs.aws.amazon.com/serverless-application-model/latest/developerguide/sam-specification-generated-resources.html
 */
const STAND_IN_TYPES: Record<string, string> = {
  'AWS::Serverless::Api': 'AWS::ApiGateway::RestApi',
  'AWS::Serverless::Application': `${PREFIX}Application`,
  'AWS::Serverless::CapacityProvider': 'AWS::Lambda::CapacityProvider',
  'AWS::Serverless::Connector': `${PREFIX}Connector`,
  'AWS::Serverless::GraphQLApi': 'AWS::AppSync::GraphQLApi',
  'AWS::Serverless::HttpApi': 'AWS::ApiGatewayV2::Api',
  'AWS::Serverless::SimpleTable': 'AWS::DynamoDB::Table',
  'AWS::Serverless::StateMachine': 'AWS::StepFunctions::StateMachine',
};

/** The APIs that SAM creates for the events that name none. */
const IMPLICIT_APIS: Record<string, string> = {
  ServerlessRestApi: 'AWS::ApiGateway::RestApi',
  ServerlessHttpApi: 'AWS::ApiGatewayV2::Api',
};

/** What `Ref` may name after a dot, as in `Api.Stage`. */
const GENERATED_NAME =
  /^(\w+)\.(DestinationTopic|DestinationQueue|Stage|Deployment|DomainName|DomainNameV2|UsagePlan|UsagePlanKey|ApiKey)$/;

/** Undefined if SAM has no such type. */
export function createStandIn(resource: SamObject): SamObject | undefined {
  const Type = own(STAND_IN_TYPES, String(resource.Type));
  const attributes = pick(resource, ['Condition', 'DependsOn', 'DeletionPolicy', 'UpdateReplacePolicy']);
  return Type ? { Type, ...attributes, Properties: pick(asSamObject(resource.Properties), ['TableName']) } : undefined;
}

/** Replaces what no translator can find here: an application in AWS's repository, and an image that `sam build` makes. */
export function replaceAccountContent(template: SamObject, notify: (message: string) => void): SamObject {
  if (!isObject(template.Resources)) return template;
  const globals = asSamObject(asSamObject(template.Globals).Function);
  const entries = Object.entries(template.Resources).map(([id, declared]) => {
    const resource = asSamObject(declared);
    const properties = asSamObject(resource.Properties);
    if (resource.Type === 'AWS::Serverless::Application' && asSamObject(properties.Location).ApplicationId) {
      notify(`Resources.${id} is a stand-in: its template is in the Serverless Application Repository`);
      return [id, createStandIn(resource)];
    }
    const { PackageType, ImageUri } = { ...globals, ...properties };
    if (resource.Type !== 'AWS::Serverless::Function' || PackageType !== 'Image' || ImageUri) return [id, declared];
    return [id, { ...resource, Properties: { ...properties, ImageUri: `images.invalid/${id.toLowerCase()}` } }];
  });
  return copySpellings({ ...template, Resources: Object.fromEntries(entries) }, template);
}

/** Applies `rename` to each dotted name in a `Ref` or a `Fn::Sub`. */
export function renameReferences(node: unknown, rename: (name: string) => string): unknown {
  if (Array.isArray(node)) return node.map((item) => renameReferences(item, rename));
  if (!isObject(node)) return node;
  const renameVariables = (text: unknown): unknown =>
    typeof text === 'string' ? text.replace(/(?<=\$\{)\w+\.\w+(?=\})/g, rename) : text;
  const entries = Object.entries(node).map(([key, value]) => {
    const renamed = renameReferences(value, rename);
    if (key === 'Ref' && typeof value === 'string' && rename(value) !== value)
      return ['Fn::Sub', `\${${rename(value)}}`];
    if (key !== 'Fn::Sub') return [key, renamed];
    return [key, Array.isArray(renamed) ? renamed.with(0, renameVariables(renamed[0])) : renameVariables(renamed)];
  });
  return Object.fromEntries(entries);
}

/**
 * Adds a stand-in for each resource that the template refers to and that SAM would have generated. SAM starts the logical
 * id of such a resource with that of its source. `incompleteIds` are the sources that were not translated in full.
 */
export function addGeneratedStandIns(translated: SamObject, incompleteIds: Set<string>): SamObject {
  const sources = [...incompleteIds, ...Object.keys(IMPLICIT_APIS), 'ServerlessDeploymentApplication'];
  const template = renameReferences(translated, (name) => {
    const [, source = '', kind] = GENERATED_NAME.exec(name) ?? [];
    return sources.includes(source) ? source + kind : name;
  }) as SamObject;
  const resources = asSamObject(template.Resources);
  const referenced = [
    ...referencesOf([resources, template.Outputs]).map(({ name }) => name),
    ...Object.values(resources).flatMap((resource) => asList(asSamObject(resource).DependsOn).map(String)),
  ];
  const isDeclared = (id: string): boolean => id in resources || id in asSamObject(template.Parameters);
  const generated = referenced
    .filter((id) => /^\w+$/.test(id) && !isDeclared(id) && sources.some((source) => id.startsWith(source)))
    .map((id) => [id, { Type: own(IMPLICIT_APIS, id) ?? `${PREFIX}Generated` }]);
  return { ...template, Resources: { ...resources, ...Object.fromEntries(generated) } };
}
