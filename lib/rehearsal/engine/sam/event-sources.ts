// Translates a serverless function's events, destinations and URL into plain resources.

import {
  allow,
  asSamObject,
  formatManagedPolicyArn,
  getArnAttribute,
  LEFT_OUT,
  pick,
  type ReportUnsupported,
  type SamAdditions,
  type SamObject,
  type SamResource,
} from './shapes.ts';

/** https://docs.aws.amazon.com/serverless-application-model/latest/developerguide/sam-property-function-eventsource.html */
const OTHER_EVENT_TYPES =
  'AlexaSkill Api CloudWatchLogs Cognito DocumentDB DynamoDB HttpApi IoTRule Kinesis MQ MSK S3 ScheduleV2 SelfManagedKafka'.split(
    ' ',
  );

function buildPermission(functionId: string, properties: SamObject): SamResource {
  return {
    Type: 'AWS::Lambda::Permission',
    Properties: { Action: 'lambda:InvokeFunction', FunctionName: { Ref: functionId }, ...properties },
  };
}

function buildRule(functionId: string, id: string, given: SamObject, trigger: SamObject): SamAdditions {
  const target = { Id: `${id}LambdaTarget`, Arn: getArnAttribute(functionId), ...pick(given, ['Input', 'InputPath']) };
  const state = String(given.Enabled) === 'false' ? { State: 'DISABLED' } : {};
  return {
    resources: {
      [id]: {
        Type: 'AWS::Events::Rule',
        Properties: { ...trigger, ...state, ...pick(given, ['Name', 'State', 'EventBusName']), Targets: [target] },
      },
      [`${id}Permission`]: buildPermission(functionId, {
        Principal: 'events.amazonaws.com',
        SourceArn: getArnAttribute(id),
      }),
    },
  };
}

/** A function's `Events`, under the logical ids that SAM gives them. */
export function translateEvents(
  functionId: string,
  events: unknown,
  reportUnsupported: ReportUnsupported,
): SamAdditions[] {
  return Object.entries(asSamObject(events)).map(([name, event]): SamAdditions => {
    const id = functionId + name;
    const location = `Resources.${functionId}.Properties.Events.${name}`;
    const { Type, Properties } = asSamObject(event);
    const given = asSamObject(Properties);
    switch (Type) {
      case 'SQS': {
        const { Queue, ...rest } = given;
        const mapping = { ...rest, EventSourceArn: Queue, FunctionName: { Ref: functionId } };
        return {
          resources: { [id]: { Type: 'AWS::Lambda::EventSourceMapping', Properties: mapping } },
          managedPolicies: [formatManagedPolicyArn('service-role/AWSLambdaSQSQueueExecutionRole')],
        };
      }
      case 'SNS': {
        const { Topic, SqsSubscription, ...rest } = given;
        if (SqsSubscription) reportUnsupported(location, 'SqsSubscription', 'the event is left out');
        if (SqsSubscription) return {};
        const subscription = { ...rest, TopicArn: Topic, Protocol: 'lambda', Endpoint: getArnAttribute(functionId) };
        return {
          resources: {
            [id]: { Type: 'AWS::SNS::Subscription', Properties: subscription },
            [`${id}Permission`]: buildPermission(functionId, { Principal: 'sns.amazonaws.com', SourceArn: Topic }),
          },
        };
      }
      case 'Schedule':
        return buildRule(functionId, id, given, { ScheduleExpression: given.Schedule });
      case 'EventBridgeRule':
      case 'CloudWatchEvent':
        return buildRule(functionId, id, given, { EventPattern: given.Pattern });
      default:
        if (!OTHER_EVENT_TYPES.includes(String(Type)))
          throw new Error(`${location}: SAM has no events of type ${Type}`);
        reportUnsupported(location, `events of type ${Type}`, 'this one never invokes the function');
        return {};
    }
  });
}

const SEND_ACTIONS = new Map([
  ['SQS', 'sqs:SendMessage'],
  ['SNS', 'sns:Publish'],
  ['Lambda', 'lambda:InvokeFunction'],
  ['EventBridge', 'events:PutEvents'],
]);

/** The statement that lets the function's role send to a destination or a dead-letter queue. */
export function buildSendStatement(type: unknown, target: unknown, location: string): SamObject {
  const action = SEND_ACTIONS.get(String(type));
  if (action && target !== undefined) return allow([action], target);
  throw new Error(`${location}: give the target, and one of these as its Type: ${[...SEND_ACTIONS.keys()].join(', ')}`);
}

export function translateInvokeConfig(
  functionId: string,
  { EventInvokeConfig: config, AutoPublishAlias: alias }: SamObject,
  reportUnsupported: ReportUnsupported,
): SamAdditions {
  if (config === undefined) return {};
  const { DestinationConfig, ...rest } = asSamObject(config);
  const location = `Resources.${functionId}.Properties.EventInvokeConfig.DestinationConfig`;
  const destinations = Object.entries(asSamObject(DestinationConfig)).flatMap(([when, given]) => {
    const to = asSamObject(given);
    // SAM creates the queue or topic of a destination that names none.
    const isGenerated = to.Destination === undefined && (to.Type === 'SQS' || to.Type === 'SNS');
    if (!isGenerated && to.Type !== 'S3Bucket') return [{ when, to }];
    reportUnsupported(`${location}.${when}`, 'this destination', LEFT_OUT);
    return [];
  });
  const Properties = {
    ...rest,
    FunctionName: { Ref: functionId },
    // The name is read from the alias's ARN, so that the config is created after the alias.
    Qualifier: alias ? { 'Fn::Select': [7, { 'Fn::Split': [':', { Ref: `${functionId}.Alias` }] }] } : '$LATEST',
    DestinationConfig: Object.fromEntries(destinations.map(({ when, to }) => [when, pick(to, ['Destination'])])),
  };
  return {
    resources: { [`${functionId}EventInvokeConfig`]: { Type: 'AWS::Lambda::EventInvokeConfig', Properties } },
    statements: destinations.map(({ when, to }) => buildSendStatement(to.Type, to.Destination, `${location}.${when}`)),
  };
}

export function translateUrlConfig(functionId: string, config: unknown): SamAdditions {
  if (config === undefined) return {};
  const url = { ...asSamObject(config), TargetFunctionArn: { Ref: functionId } };
  const grants = asSamObject(config).AuthType === 'NONE' && {
    [`${functionId}UrlPublicPermissions`]: buildPermission(functionId, {
      Action: 'lambda:InvokeFunctionUrl',
      Principal: '*',
      FunctionUrlAuthType: 'NONE',
    }),
    [`${functionId}URLInvokeAllowPublicAccess`]: buildPermission(functionId, {
      Principal: '*',
      InvokedViaFunctionUrl: true,
    }),
  };
  return { resources: { [`${functionId}Url`]: { Type: 'AWS::Lambda::Url', Properties: url }, ...grants } };
}
