import { describe, expect, test } from 'vitest';
import { expandLocally, warnOfIgnoredMarks } from '../../lib/macro/index.ts';
import { packagePath } from '../../lib/platform/index.ts';
import { expand, parseTemplate, readTemplateFile, writeTemplate } from '../../lib/template/index.ts';
import { validatorFindings } from '../support/validate.ts';

const WHERE = { region: 'eu-west-1', account: '123456789012' };
const SAM = 'AWS::Serverless-2016-10-31';
const RESCUE = { 'Fn::ImportValue': 'stackhand-rescue' };
const NO_VALUE = { Ref: 'AWS::NoValue' };
const WIRING = ['FnStackhandPolicy', 'FnEventInvokeConfig', 'FnStackhandPollSource'];

const arnOf = (id: string) => ({ 'Fn::GetAtt': [id, 'Arn'] });
const Role = {
  Type: 'AWS::IAM::Role',
  Properties: {
    AssumeRolePolicyDocument: {
      Version: '2012-10-17',
      Statement: [{ Effect: 'Allow', Principal: { Service: 'lambda.amazonaws.com' }, Action: 'sts:AssumeRole' }],
    },
  },
};
const lambda = (properties = {}, Stackhand: unknown = { Provider: true }) => ({
  Type: 'AWS::Lambda::Function',
  Metadata: { Stackhand },
  Properties: {
    Runtime: 'nodejs24.x',
    Handler: 'index.handler',
    Code: { ZipFile: '//' },
    Role: arnOf('Role'),
    ...properties,
  },
});
const serverless = (properties = {}) => ({
  Type: 'AWS::Serverless::Function',
  Metadata: { Stackhand: { Provider: true } },
  Properties: properties,
});
const thing = (ServiceToken: unknown = arnOf('Fn')) => ({ Type: 'Custom::Thing', Properties: { ServiceToken } });
const alias = (more = {}) => ({ Type: 'AWS::Lambda::Alias', Properties: { FunctionName: { Ref: 'Fn' }, ...more } });
const invokeConfig = (more = {}) => ({
  Type: 'AWS::Lambda::EventInvokeConfig',
  Properties: { FunctionName: { Ref: 'Fn' }, Qualifier: '$LATEST', ...more },
});
const UNKNOWN_CONDITION = {
  Parameters: { Flag: { Type: 'String' } },
  Conditions: { On: { 'Fn::Equals': [{ Ref: 'Flag' }, 'on'] } },
};

/** Expands a template that has `Role`, `Fn` and `Thing`, unless `resources` replaces them. */
async function wire(resources = {}, sections = {}, onWarning?: (message: string) => void) {
  const template = {
    Transform: 'Stackhand',
    ...sections,
    Resources: { Role, Fn: lambda(), Thing: thing(), ...resources },
  };
  const result = await expandLocally(parseTemplate(JSON.stringify(template)), {
    ...WHERE,
    keepParameters: true,
    onWarning,
  });
  return JSON.parse(writeTemplate(result));
}

describe('Provider: true', () => {
  test('adds the statements and settings that provider.yaml has', async () => {
    const runtime = {
      exports: (name: string) => `export of ${name}`,
      refs: (id: string) => (/^(Fn|Function)$/.test(id) ? 'stackhand-provider' : id.replace('FnStackhand', '')),
      attributes: (id: string) => `arn of ${id.replace('FnStackhand', '')}`,
    };
    const shipped = (
      await expand(await readTemplateFile(packagePath('templates/provider.yaml')), { ...WHERE, runtime })
    ).Resources;
    const wired = (await expand(await wire({ Fn: lambda({ Timeout: '120' }) }), { ...WHERE, runtime })).Resources;
    const [{ PolicyDocument }] = shipped.Role.Properties.Policies;
    expect(wired.FnStackhandPolicy.Properties.PolicyDocument.Statement).toEqual(
      PolicyDocument.Statement.map((statement) => ({ ...statement, Action: [statement.Action].flat() })),
    );
    const pairs = { FnStackhandPolls: 'Polls', FnEventInvokeConfig: 'Invocation', FnStackhandPollSource: 'PollSource' };
    for (const [ours, theirs] of Object.entries(pairs))
      expect(wired[ours].Properties).toEqual(shipped[theirs].Properties);
    for (const name of ['Environment', 'Tags', 'RecursiveLoop', 'Timeout'])
      expect(wired.Fn.Properties[name]).toEqual(shipped.Function.Properties[name]);
  });

  test('gives plain CloudFormation, which a second pass leaves alone', async () => {
    const wired = await wire();
    expect(wired.Transform).toBeUndefined();
    expect(wired.Resources.Thing.DependsOn).toEqual(WIRING);
    expect(validatorFindings(wired)).toEqual([]);
    const Transform = { Name: 'Stackhand', Parameters: { Mode: 'minimal' } };
    expect(await wire(wired.Resources, { Transform })).toEqual(wired);
  });

  test('keeps what the function has', async () => {
    const own = {
      FunctionName: 'mine',
      Timeout: { Ref: 'Seconds' },
      VpcConfig: { SubnetIds: ['a'] },
      DeadLetterConfig: { TargetArn: 'b' },
    };
    const Fn = lambda(
      { ...own, Environment: { Variables: { A: 'a' } }, Tags: [{ Key: 'team', Value: 'data' }] },
      { Provider: true, IgnoreDrift: true },
    );
    const { Resources } = await wire({ Fn }, { Parameters: { Seconds: { Type: 'Number' } } });
    expect(Resources.Fn).toMatchObject({
      Properties: {
        ...own,
        Environment: { Variables: { A: 'a' } },
        Tags: [{ Key: 'team' }, { Key: 'stackhand:namespace' }],
      },
    });
    expect(Resources.Fn.Metadata).toEqual({ Stackhand: { IgnoreDrift: true } });
    expect(Resources.FnStackhandPolls.Properties.VisibilityTimeout).toEqual({ Ref: 'Seconds' });
  });

  test('keeps the spelling of a decimal', async () => {
    const text = JSON.stringify({
      Resources: { Role, Fn: lambda({ Environment: { Variables: { V: 'X' } }, Tags: [{ Key: 'v', Value: 'X' }] }) },
    });
    const written = writeTemplate(await expandLocally(parseTemplate(text.replaceAll('"X"', '4.0')), WHERE));
    expect(written.match(/4\.0/g)).toHaveLength(2);
  });

  test('uses the namespace of the macro', async () => {
    const text = JSON.stringify(await wire({}, { Transform: 'Stackhand-blue' }));
    expect(text).toContain('"blue-rescue"');
    expect(text).not.toMatch(/stackhand[-/]/);
  });

  test('wires each function of a loop, with a policy of its own on their one role', async () => {
    const long = 'L'.repeat(150);
    const { Resources } = await wire({
      'Fn::ForEach::All': ['Name', ['A', `${long}1`, `${long}2`], { 'Fn&{Name}': lambda() }],
    });
    const policies = Object.values(Resources).filter(({ Type }) => Type === 'AWS::IAM::Policy');
    const names = policies.map(({ Properties }) => Properties.PolicyName);
    expect(new Set(names).size).toBe(4);
    expect(names.filter((name) => name.length > 128)).toEqual([]);
    expect(Resources.FnA.Properties.Environment.Variables.STACKHAND_QUEUE_URL).toEqual({ Ref: 'FnAStackhandPolls' });
    expect(Resources.Thing.DependsOn).toEqual(WIRING);
  });

  test('follows conditions that stay for CloudFormation', async () => {
    const either = (value: unknown, otherwise: unknown = NO_VALUE) => ({
      'Fn::If': ['On', value, otherwise],
    });
    const wired = await wire(
      {
        Fn: { ...lambda({ Environment: either({ Variables: { A: 'a' } }), Tags: either([]) }), Condition: 'On' },
        Thing: { ...thing(), Condition: 'On' },
        Always: thing(either(arnOf('Fn'), { 'Fn::ImportValue': 'other' })),
      },
      UNKNOWN_CONDITION,
    );
    const { Fn, Thing, Always } = wired.Resources;
    for (const id of [...WIRING, 'FnStackhandPolls']) expect(wired.Resources[id].Condition).toBe('On');
    expect(JSON.stringify(Fn).match(/STACKHAND_QUEUE_URL|stackhand:namespace/g)).toHaveLength(4);
    expect([Thing.DependsOn, Always.DependsOn]).toEqual([WIRING, undefined]);
    expect(Object.values(Always.Metadata.StackhandDependsOn)).toEqual(WIRING.map((Ref) => either({ Ref }, '')));
    expect(validatorFindings(wired, ['ERROR', 'FATAL'])).toEqual([]);
  });

  test.each([1, { Ref: 'Flag' }])('sets no maximum concurrency for a function that reserves %j', async (reserved) => {
    const { Resources } = await wire({ Fn: lambda({ ReservedConcurrentExecutions: reserved }) }, UNKNOWN_CONDITION);
    expect(Resources.FnStackhandPollSource.Properties).not.toHaveProperty('ScalingConfig');
  });
});

test('Rescue: true adds a policy and a config, and leaves the function as it is', async () => {
  const Fn = lambda({ Runtime: 'python3.13' }, { Rescue: true });
  const { Resources } = await wire({ Fn });
  expect(Resources.Fn).toEqual({ Type: Fn.Type, Properties: Fn.Properties });
  expect(Object.keys(Resources)).toEqual(['Role', 'Fn', 'Thing', 'FnStackhandPolicy', 'FnEventInvokeConfig']);
  expect(Resources.FnStackhandPolicy.Properties.PolicyDocument.Statement).toEqual([
    { Effect: 'Allow', Action: ['lambda:InvokeFunction'], Resource: RESCUE },
  ]);
});

test('false adds nothing', async () => {
  expect(Object.keys((await wire({ Fn: lambda({}, { Provider: 'false' }) })).Resources)).toEqual([
    'Role',
    'Fn',
    'Thing',
  ]);
});

describe('who waits for the wiring', () => {
  const picked = { 'Fn::Select': [{ 'Fn::ImportValue': 'index' }, ['blue', 'green']] };
  test.each([
    ['Fn::Sub', { Thing: thing({ 'Fn::Sub': '${Fn.Arn}' }) }],
    [
      'the ARN spelt out',
      {
        Fn: lambda({ FunctionName: 'mine' }),
        Thing: thing({ 'Fn::Sub': 'arn:aws:lambda:${AWS::Region}:${AWS::AccountId}:function:mine' }),
      },
    ],
    ...[
      { 'Fn::Sub': 'arn:aws:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-fn' },
      { 'Fn::Sub': ['arn:aws:lambda:us-east-1:1:function:${Name}-fn:live', { Name: { Ref: 'AWS::StackName' } }] },
      { 'Fn::Join': ['', ['arn:aws:lambda:us-east-1:1:function:', { Ref: 'AWS::StackName' }, '-fn']] },
    ].map((token) => [
      `an ARN with a name that is not known yet: ${JSON.stringify(token)}`,
      { Fn: lambda({ FunctionName: { 'Fn::Sub': '${AWS::StackName}-fn' } }), Thing: thing(token) },
    ]),
    [
      'an ARN that Fn::Select picks',
      {
        Fn: lambda({ FunctionName: 'mine' }),
        Thing: thing({
          'Fn::Select': [{ 'Fn::ImportValue': 'index' }, ['other', 'arn:aws:lambda:us-east-1:1:function:mine']],
        }),
      },
    ],
    [
      'an ARN around a name that Fn::Select picks',
      {
        Fn: lambda({ FunctionName: picked }),
        Thing: thing({ 'Fn::Sub': ['arn:aws:lambda:us-east-1:1:function:${Name}', { Name: picked }] }),
      },
    ],
    [
      'a StackSet',
      {
        Thing: {
          Type: 'AWS::CloudFormation::StackSet',
          Properties: { Parameters: [{ ParameterKey: 'Token', ParameterValue: arnOf('Fn') }] },
        },
      },
    ],
    [
      'a parameter store entry',
      {
        Entry: { Type: 'AWS::SSM::Parameter', Properties: { Value: arnOf('Fn') } },
        Thing: thing({ 'Fn::GetAtt': ['Entry', 'Value'] }),
      },
    ],
    [
      'a nested stack',
      { Thing: { Type: 'AWS::CloudFormation::Stack', Properties: { Parameters: { Token: arnOf('Fn') } } } },
    ],
  ])('a resource that is given the function by %s', async (_, resources) => {
    expect((await wire(resources)).Resources.Thing.DependsOn).toEqual(WIRING);
  });

  test("not another provider's resource, nor one that the wiring itself waits for", async () => {
    const Config = invokeConfig({ DestinationConfig: { OnSuccess: { Destination: { Ref: 'Thing' } } } });
    const { Resources } = await wire({ Config, Other: thing('arn:aws:lambda:eu-west-1:123456789012:function:other') });
    expect([Resources.Thing.DependsOn, Resources.Other.DependsOn]).toEqual([
      ['FnStackhandPolicy', 'FnStackhandPollSource'],
      undefined,
    ]);
  });

  test('not for the config of an alias whose version the resource gives', async () => {
    const { Resources } = await wire({ Live: alias({ FunctionVersion: { 'Fn::GetAtt': ['Thing', 'Version'] } }) });
    expect(Resources.Thing.DependsOn).toEqual(WIRING);
  });

  const output = { 'Fn::GetAtt': ['Nested', 'Outputs.Value'] };
  test.each([
    [{ Events: { In: { Type: 'SNS', Properties: { Topic: output } } } }, WIRING],
    [
      { AutoPublishAlias: 'live', DeploymentPreference: { Alarms: [output] } },
      ['FnStackhandPolicy', 'FnStackhandInvokeConfig'],
    ],
  ])('a nested stack, but not for what SAM generates from its output: %j', async (properties, expected) => {
    const Nested = { Type: 'AWS::CloudFormation::Stack', Properties: { Parameters: { Name: { Ref: 'Fn' } } } };
    const { Resources } = await wire(
      { Fn: serverless(properties), Nested, Thing: thing(output) },
      { Transform: ['Stackhand', SAM] },
    );
    expect(new Set(Resources.Nested.DependsOn)).toEqual(new Set([...expected, 'FnStackhandPollSource']));
  });

  test("a topic's resources wait for the whole route, whose queue ends in rescue's", async () => {
    const { Resources } = await wire({
      Topic: { Type: 'AWS::SNS::Topic' },
      Queue: { Type: 'AWS::SQS::Queue' },
      Admit: { Type: 'AWS::SQS::QueuePolicy', Properties: { Queues: [{ Ref: 'Queue' }] } },
      Subscription: {
        Type: 'AWS::SNS::Subscription',
        Properties: { TopicArn: { Ref: 'Topic' }, Endpoint: arnOf('Queue') },
      },
      Source: {
        Type: 'AWS::Lambda::EventSourceMapping',
        Properties: { EventSourceArn: arnOf('Queue'), FunctionName: { Ref: 'Fn' } },
      },
      Thing: thing({ Ref: 'Topic' }),
    });
    expect(Resources.Thing.DependsOn).toEqual([...WIRING, 'Subscription', 'Source', 'Admit']);
    expect(Resources.Queue.Properties.RedrivePolicy.deadLetterTargetArn).toEqual({
      'Fn::ImportValue': 'stackhand-rescue-queue',
    });
    // Lambda would refuse Source if the timeout exceeded the queue's default visibility timeout.
    expect(Resources.Fn.Properties.Timeout).toBe(30);
  });
});

test("a function's configs are created one at a time, as far as their conditions allow", async () => {
  const { Resources } = await wire(
    { Maybe: { ...alias(), Condition: 'On' }, Live: alias(), Next: alias() },
    UNKNOWN_CONDITION,
  );
  expect(['Maybe', 'Live', 'Next'].map((id) => Resources[`${id}StackhandInvokeConfig`].DependsOn)).toEqual([
    ['FnStackhandPolicy', 'FnEventInvokeConfig'],
    ['FnStackhandPolicy', 'FnEventInvokeConfig'],
    ['FnStackhandPolicy', 'FnEventInvokeConfig', 'LiveStackhandInvokeConfig'],
  ]);
});

describe('an EventInvokeConfig that is there', () => {
  test('is completed, with a warning for what is replaced', async () => {
    const warnings: string[] = [];
    const OnSuccess = { Destination: 'done' };
    const { Resources } = await wire(
      { Config: invokeConfig({ MaximumRetryAttempts: 2, DestinationConfig: { OnSuccess } }) },
      {},
      (text) => warnings.push(text),
    );
    expect(Resources).not.toHaveProperty('FnEventInvokeConfig');
    expect(Resources.Config).toMatchObject({
      DependsOn: ['FnStackhandPolicy'],
      Properties: { MaximumRetryAttempts: 0, DestinationConfig: { OnSuccess, OnFailure: { Destination: RESCUE } } },
    });
    expect(warnings).toEqual([expect.stringContaining('MaximumRetryAttempts becomes 0')]);
  });

  test.each([
    ['a version', 'AWS::Lambda::Version', { Qualifier: { 'Fn::GetAtt': ['Target', 'Version'] } }],
    ["an alias's ARN", 'AWS::Lambda::Alias', { FunctionName: { Ref: 'Target' }, Qualifier: 'live' }],
  ])('for %s gets no second one beside it', async (_, Type, properties) => {
    const Target = { Type, Properties: { FunctionName: { Ref: 'Fn' } } };
    const { Resources } = await wire({ Target, Config: invokeConfig(properties), Thing: thing({ Ref: 'Target' }) });
    expect(Resources).not.toHaveProperty('TargetStackhandInvokeConfig');
    expect(Resources.Config.Properties.DestinationConfig.OnFailure.Destination).toEqual(RESCUE);
  });

  test("of SAM's waits for its permission when the role is the template's own", async () => {
    const { Resources } = await wire(
      { Fn: serverless({ Role: arnOf('Role'), EventInvokeConfig: {} }) },
      { Transform: ['Stackhand', SAM] },
    );
    expect(Resources.Fn.DependsOn).toEqual(['FnStackhandRescuePolicy']);
    expect(JSON.stringify(Resources.FnStackhandRescuePolicy.Properties.PolicyDocument)).not.toContain('{Fn}');
    expect(Resources.Fn.Properties.EventInvokeConfig.DestinationConfig.OnFailure).toEqual({
      Type: 'Lambda',
      Destination: RESCUE,
    });
  });
});

test('the default timeout fits the queue that SAM generates for a topic', async () => {
  const In = { Type: 'SNS', Properties: { Topic: { Ref: 'Topic' }, SqsSubscription: true } };
  const { Resources } = await wire(
    { Topic: { Type: 'AWS::SNS::Topic' }, Fn: serverless({ Events: { In } }), Thing: thing({ Ref: 'Topic' }) },
    { Transform: ['Stackhand', SAM] },
  );
  expect(Resources.Fn.Properties.Timeout).toBe(30);
});

test('Globals count, unless the function ignores them', async () => {
  const Globals = {
    Function: { Timeout: 77, Environment: { 'Fn::If': ['On', { Variables: { A: 'a' } }, { Variables: { B: 'b' } }] } },
  };
  const { Resources } = await wire(
    { Fn: serverless(), Own: { ...serverless(), IgnoreGlobals: '*' } },
    { Transform: ['Stackhand', SAM], Globals, ...UNKNOWN_CONDITION },
  );
  expect(
    [Resources.FnStackhandPolls, Resources.OwnStackhandPolls].map(({ Properties }) => Properties.VisibilityTimeout),
  ).toEqual([77, 120]);
  expect(Resources.Fn.Properties.Environment['Fn::If']).toMatchObject([
    'On',
    { Variables: { A: 'a' } },
    { Variables: { B: 'b' } },
  ]);
  expect(Resources.FnStackhandPolicy.Properties.Roles).toEqual([{ Ref: 'FnRole' }]);
});

test.each([NO_VALUE, { Variables: NO_VALUE }])(
  'Environment: %j still declines the global variables',
  async (Environment) => {
    const Globals = { Function: { Environment: { Variables: { KEY: { Ref: 'Thing' } } } } };
    const { Resources } = await wire({ Fn: serverless({ Environment }) }, { Transform: ['Stackhand', SAM], Globals });
    expect(Resources.Fn.Properties.Environment.Variables.KEY).toEqual(NO_VALUE);
  },
);

describe('it refuses, and names the place', () => {
  const { Metadata, ...unmarked } = lambda();
  test.each([
    [{ Fn: lambda({}, { Provder: true }) }, /Fn.Metadata.Stackhand.Provder: .*did you mean Provider/],
    [{ Fn: lambda({}, { rescue: true }) }, /did you mean Rescue/],
    [{ Fn: { ...unmarked, Metadata: { StackHand: Metadata.Stackhand } } }, /did you mean Stackhand/],
    [{ Fn: lambda({}, 'Provider') }, /write Stackhand: \{ Provider: true \}/],
    [{ Fn: lambda({}, { Provider: 1 }) }, /Provider must be true or false/],
    [{ Fn: lambda({}, { Provider: { Ref: 'Flag' } }) }, /known when the macro runs/],
    [{ Fn: lambda({}, { Provider: true, Rescue: false }) }, /Provider includes rescue/],
    [{ Thing: { ...thing(), Metadata } }, /Thing.Metadata.Stackhand.Provider: .*this is Custom::Thing/],
    [{ Fn: lambda({ Runtime: 'python3.13' }) }, /use Rescue: true/],
    [
      { Fn: lambda({ Environment: { Variables: { STACKHAND_QUEUE_URL: 'mine' } } }) },
      /Variables.STACKHAND_QUEUE_URL: .*remove it/,
    ],
    [{ Fn: lambda({ Tags: { a: 'b' } }) }, /Tags: .*must be a list/],
    [{ FnStackhandPolls: { Type: 'AWS::SNS::Topic' } }, /Resources.FnStackhandPolls: .*rename this one/],
    [
      { Config: invokeConfig({ DestinationConfig: { OnFailure: { Destination: 'mine' } } }) },
      /Config.Properties.DestinationConfig.OnFailure: .*remove OnFailure/,
    ],
    [{ Config: { ...invokeConfig(), Condition: 'On' } }, /Config.Condition: .*the same condition/],
    [
      { Fn: lambda({ Role: { 'Fn::If': ['On', arnOf('Role'), { Ref: 'Flag' }] } }) },
      /Fn.Properties.Role: .*RoleHasStatements.*"s3:PutObject"/,
    ],
  ])('case %#', async (resources, message) => {
    await expect(wire(resources, UNKNOWN_CONDITION)).rejects.toThrow(message);
  });
});

test('a mark is warned of in a template that does not name the macro', () => {
  const warnings: string[] = [];
  for (const Transform of [undefined, SAM, 'Stackhand', [{ Name: 'Stackhand-blue' }, SAM]])
    warnOfIgnoredMarks({ Transform, Resources: { Fn: lambda() } }, (text) => warnings.push(text));
  expect(warnings).toEqual(
    Array(2).fill(expect.stringMatching(/Fn.Metadata.Stackhand.Provider: Provider has no effect/)),
  );
});
