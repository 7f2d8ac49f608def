import { join } from 'node:path';
import { PublishCommand, SNSClient } from '@aws-sdk/client-sns';
import { GetParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { type Rehearsal, rehearse } from '../../lib/rehearsal/public.ts';
import { folderWith } from '../support/cli.ts';

let aws: Rehearsal;
beforeAll(async () => {
  aws = await rehearse();
});
afterAll(() => aws.close());

test('a serverless function gets its Globals, its policies and its events', async () => {
  const folder = folderWith({
    'template.yaml': `
Transform: AWS::Serverless-2016-10-31
Globals:
  Function:
    Runtime: nodejs24.x
    Timeout: 30
    Environment: { Variables: { PREFIX: /heard } }
Resources:
  Topic: { Type: AWS::SNS::Topic }
  Listener:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: src
      Handler: app/main.handler
      Environment: { Variables: { NAME: last } }
      Policies:
        - Statement: [{ Effect: Allow, Action: ssm:PutParameter, Resource: "*" }]
      Events:
        Message: { Type: SNS, Properties: { Topic: !Ref Topic } }`,
    'src/app/main.ts': `
import { PutParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
export const handler = async (event: any): Promise<void> => {
  const Name = process.env.PREFIX + '/' + process.env.NAME;
  await new SSMClient().send(new PutParameterCommand({ Name, Type: 'String', Value: event.Records[0].Sns.Message }));
};`,
  });
  const stack = await aws.deploy({ template: join(folder, 'template.yaml') });
  expect(stack.failures).toEqual([]);
  expect(Object.keys(stack.resources).sort()).toEqual([
    'Listener',
    'ListenerMessage',
    'ListenerMessagePermission',
    'ListenerRole',
    'Topic',
  ]);

  const TopicArn = stack.resource('Topic').physicalId;
  await new SNSClient(aws.clientConfig).send(new PublishCommand({ TopicArn, Message: 'hello' }));
  await aws.settle();
  const { Parameter } = await new SSMClient(aws.clientConfig).send(new GetParameterCommand({ Name: '/heard/last' }));
  expect(Parameter.Value).toBe('hello');
});

test('a serverless layer reaches its function', async () => {
  const folder = folderWith({
    'template.yaml': `
Transform: AWS::Serverless-2016-10-31
Resources:
  Shared: { Type: AWS::Serverless::LayerVersion, Properties: { ContentUri: layer } }
  Greeter:
    Type: AWS::Serverless::Function
    Properties:
      Runtime: nodejs24.x
      Handler: index.handler
      Timeout: 30
      Layers: [!Ref Shared]
      InlineCode: exports.handler = async () => require('greeting')`,
    'layer/nodejs/node_modules/greeting/index.js': "module.exports = 'hello';",
  });
  const stack = await aws.deploy({ template: join(folder, 'template.yaml') });
  expect(await aws.invoke(stack.resource('Greeter').physicalId, {})).toBe('hello');
});

const serverless = (Type: string, extra: object) => ({
  Transform: 'AWS::Serverless-2016-10-31',
  Resources: {
    Thing: { Type, Properties: { Runtime: 'nodejs24.x', Handler: 'index.handler', InlineCode: ';', ...extra } },
  },
});

const FUNCTION = 'AWS::Serverless::Function';

test.each([
  ['AWS::Serverless::Api', {}, /Resources\.Thing: .*AWS::Serverless::Api, so it is a stand-in/],
  [FUNCTION, { SnapStart: { ApplyOn: 'None' } }, /Resources\.Thing\.Properties: .*SnapStart, so it is left out/],
  [FUNCTION, { Events: { Web: { Type: 'Api' } } }, /Events\.Web: .*events of type Api/],
  [
    FUNCTION,
    { Policies: [{ DynamoDBCrudPolicy: {} }] },
    /DynamoDBCrudPolicy, so the function's role allows everything/,
  ],
  [FUNCTION, { EventInvokeConfig: { DestinationConfig: { OnFailure: { Type: 'SQS' } } } }, /OnFailure: .*destination/],
])('what is not modelled of SAM gets a notice that names --python: %s %j', async (type, extra, message) => {
  const stack = await aws.deploy({ template: serverless(type, extra) });
  expect(stack.status).toBe('CREATE_COMPLETE');
  const notice = aws.notices.find((each) => each.message.startsWith(`${stack.name}: `)).message;
  expect(notice).toMatch(message);
  expect(notice).toContain('Add --python');
});

test.each([
  ['AWS::Serverless::Apy', {}, 'SAM has no type AWS::Serverless::Apy'],
  [FUNCTION, { Timeuot: 5 }, 'a serverless function has no Timeuot (did you mean Timeout?)'],
  [FUNCTION, { Events: { Web: { Type: 'Web' } } }, 'SAM has no events of type Web'],
])('what SAM does not have is refused: %s %j', async (type, extra, message) => {
  const stack = await aws.deploy({ template: serverless(type, extra) });
  expect(stack.failures.join()).toContain(message);
});

const WITH_GENERATED = `
Transform: AWS::Serverless-2016-10-31
Resources:
  Table: { Type: AWS::Serverless::SimpleTable, Properties: { TableName: orders } }
  Api: { Type: AWS::Serverless::Api, Properties: { StageName: prod } }
  Shared: { Type: AWS::Serverless::Application, Properties: { Location: { ApplicationId: shared, SemanticVersion: 1.0.0 } } }
  Worker:
    Type: AWS::Serverless::Function
    DependsOn: ApiprodStage
    Connectors: { Reads: { Properties: { Destination: { Id: Table }, Permissions: [Read] } } }
    Properties:
      Runtime: nodejs24.x
      Handler: index.handler
      InlineCode: exports.handler = async () => 'ran'
      AutoPublishAlias: live
      Events: { Web: { Type: Api, Properties: { Path: /, Method: get } } }
Outputs:
  Url: { Value: !Sub 'https://\${ServerlessRestApi}.example/\${Api.Stage}' }
  Alias: { Value: !Ref Worker.Alias }
  Table: { Value: !GetAtt Table.Arn }
  Shared: { Value: !GetAtt Shared.Outputs.Name }`;

test('what SAM would have generated can be referred to, and any other name is still an error', async () => {
  const { outputs, failures } = await aws.deploy({ template: WITH_GENERATED });
  expect(failures).toEqual([]);
  expect(outputs.Url).toMatch(/^https:\/\/[\w-]+\.example\/[\w-]+$/);
  expect(outputs.Table).toBe('arn:aws:dynamodb:us-east-1:123456789012:table/orders');
  expect(await aws.invoke(outputs.Alias, {})).toBe('ran');
  const misspelt = await aws.deploy({ template: WITH_GENERATED.replace('!GetAtt Table.Arn', '!Ref Tabel') });
  expect(misspelt.failures.join()).toContain('Tabel');
});

test("with stubMissing, an API's definition may be included from a bucket that does not exist", async () => {
  await using stubbing = await rehearse({ stubMissing: true });
  const DefinitionBody = {
    'Fn::Transform': { Name: 'AWS::Include', Parameters: { Location: 's3://absent/api.yaml' } },
  };
  const stack = await stubbing.deploy({ template: serverless('AWS::Serverless::Api', { DefinitionBody }) });
  expect(stack.status).toBe('CREATE_COMPLETE');
});

test('a function does not get the Globals that IgnoreGlobals names', async () => {
  const fn = (IgnoreGlobals: unknown) => ({
    Type: 'AWS::Serverless::Function',
    IgnoreGlobals,
    Properties: { Runtime: 'nodejs24.x', Handler: 'index.handler', InlineCode: '//' },
  });
  const stack = await aws.deploy({
    name: 'ignoring',
    template: {
      Transform: 'AWS::Serverless-2016-10-31',
      Globals: { Function: { Timeout: 30, MemorySize: 512 } },
      Resources: { Some: fn(['Timeout']), All: fn('*') },
    },
  });
  expect(stack.failures).toEqual([]);
  const globalsOf = (id: string) =>
    stack.events.find((event) => event.LogicalResourceId === id).ResourceProperties.match(/Timeout|MemorySize/g);
  expect([globalsOf('Some'), globalsOf('All')]).toEqual([['MemorySize'], null]);
});
