import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { packagePath } from '../../lib/platform/index.ts';
import { type Rehearsal, type RehearsedStack, rehearse } from '../../lib/rehearsal/public.ts';
import { readTemplateFile } from '../../lib/template/index.ts';
import { stackhand } from '../support/cli.ts';
import { blockWith } from '../support/docs.ts';

const SAM = 'AWS::Serverless-2016-10-31';
const PROVIDER = `import { createProvider } from 'stackhand';
export const handler = createProvider([{
  type: 'Custom::Thing',
  create({ props }) {
    if (props.Crash) process.exit(7);
    return { id: 'thing', data: { Greeting: process.env.GREETING ?? '' } };
  },
  update: () => ({ data: { Greeting: 'updated' } }),
  ready: ({ props, state = 0 }) => ({ done: state >= Number(props.Polls ?? 0), state: state + 1, retryInSeconds: 30 }),
}]);`;

let aws: Rehearsal;
let folder: string;
beforeAll(async () => {
  folder = mkdtempSync(join(tmpdir(), 'stackhand-test-'));
  writeFileSync(join(folder, 'provider.ts'), PROVIDER);
  const built = await stackhand(['build', 'provider.ts'], { cwd: folder });
  expect(built.code, built.stderr).toBe(0);
  aws = await rehearse();
});
afterAll(async () => {
  await aws.close();
  rmSync(folder, { recursive: true });
});

const arnOf = (id: string) => ({ 'Fn::GetAtt': [id, 'Arn'] });
const Role = {
  Type: 'AWS::IAM::Role',
  Properties: {
    AssumeRolePolicyDocument: {
      Statement: [{ Effect: 'Allow', Principal: { Service: 'lambda.amazonaws.com' }, Action: 'sts:AssumeRole' }],
    },
  },
};
const lambda = (Stackhand?: object, more = {}) => ({
  Type: 'AWS::Lambda::Function',
  ...(Stackhand && { Metadata: { Stackhand } }),
  Properties: {
    Runtime: 'nodejs24.x',
    Handler: 'index.handler',
    Code: 'dist/provider',
    Role: arnOf('Role'),
    Timeout: 30,
    ...more,
  },
});
const thing = (more = {}) => ({ Type: 'Custom::Thing', Properties: { ServiceToken: arnOf('Fn'), ...more } });
const deploy = (name: string, Resources: object, more = {}) =>
  aws.deploy({ name, folder, template: { Transform: 'Stackhand', Resources, ...more } });
const idsWithStatus = (stack: RehearsedStack, status: string) =>
  stack.events.filter((event) => event.ResourceStatus === status).map((event) => event.LogicalResourceId);

describe('Provider: true', () => {
  test('gives a function with a generated name the ledger and the poll queue, under its own role', async () => {
    const Fn = lambda({ Provider: true }, { Environment: { Variables: { GREETING: 'hello' } } });
    const Outputs = { Greeting: { Value: { 'Fn::GetAtt': ['Thing', 'Greeting'] } } };
    const stack = await deploy('plain', { Role, Fn, Thing: thing({ Polls: 3 }) }, { Outputs });
    expect([stack.failures, stack.outputs]).toEqual([[], { Greeting: 'hello' }]);
    const calls = JSON.stringify(aws.calls);
    expect(calls).toContain(`/Thing/${stack.resource('Fn').physicalId}.json`);
    expect(calls).toContain('SendMessage');

    expect((await stack.delete()).status).toBe('DELETE_COMPLETE');
    const order = stack.events.map((event) => `${event.LogicalResourceId} ${event.ResourceStatus}`);
    for (const id of ['FnStackhandPolicy', 'FnEventInvokeConfig', 'FnStackhandPollSource']) {
      expect(order.indexOf(`${id} CREATE_COMPLETE`)).toBeLessThan(order.indexOf('Thing CREATE_IN_PROGRESS'));
      expect(order.indexOf(`${id} DELETE_IN_PROGRESS`)).toBeGreaterThan(order.indexOf('Thing DELETE_COMPLETE'));
    }
  });

  test.each([
    ['before', ['Stackhand', SAM]],
    ['after', [SAM, 'Stackhand']],
  ])('rescues a serverless function when the macro runs %s SAM', async (name, Transform) => {
    const Fn = {
      Type: 'AWS::Serverless::Function',
      Metadata: { Stackhand: { Provider: true } },
      Properties: { CodeUri: 'dist/provider' },
    };
    const Globals = {
      Function: {
        Runtime: 'nodejs24.x',
        Handler: 'index.handler',
        Timeout: 200,
        EventInvokeConfig: { MaximumRetryAttempts: 2 },
      },
    };
    const stack = await deploy(name, { Fn, Thing: thing({ Crash: true }) }, { Transform, Globals });
    expect(stack.status).toBe('ROLLBACK_COMPLETE');
    expect(stack.failures[0]).toMatch(/did not answer.*exit/i);
  });

  test('can be added to a deployed stack and removed again, with the same function and resource', async () => {
    const template = (marks: object | undefined, Size: number) => ({
      Transform: 'Stackhand',
      Resources: { Role, Fn: lambda(marks), Thing: thing({ Size }) },
    });
    const stack = await aws.deploy({ name: 'moving', folder, template: template(undefined, 0) });
    for (const [index, marks] of [{ Rescue: true }, { Provider: true }, undefined].entries()) {
      await stack.update({ folder, template: template(marks, index + 1) });
      expect([stack.status, stack.failures]).toEqual(['UPDATE_COMPLETE', []]);
    }
    expect(idsWithStatus(stack, 'DELETE_COMPLETE').sort()).toEqual([
      'FnEventInvokeConfig',
      'FnStackhandPolicy',
      'FnStackhandPollSource',
      'FnStackhandPolls',
    ]);
  });

  test("deploys the manual's first example", async () => {
    const stack = await aws.deploy({ name: 'manual', folder, template: blockWith('docs/wiring.md', 'Custom::Thing') });
    expect([stack.status, stack.failures]).toEqual(['CREATE_COMPLETE', []]);
  });

  test('rescues requests to an alias, and sends its polls there', async () => {
    const Version = { Type: 'AWS::Lambda::Version', Properties: { FunctionName: { Ref: 'Fn' } } };
    const Live = {
      Type: 'AWS::Lambda::Alias',
      Properties: {
        FunctionName: { Ref: 'Fn' },
        FunctionVersion: { 'Fn::GetAtt': ['Version', 'Version'] },
        Name: 'live',
      },
    };
    const ServiceToken = { Ref: 'Live' };
    const Crashing = { ...thing({ ServiceToken, Crash: true }), DependsOn: 'Thing' };
    const stack = await deploy('alias', {
      Role,
      Fn: lambda({ Provider: true }),
      Version,
      Live,
      Thing: thing({ ServiceToken, Polls: 2 }),
      Crashing,
    });
    expect(stack.status).toBe('ROLLBACK_COMPLETE');
    expect(stack.failures).toEqual([expect.stringMatching(/Crashing.*did not answer.*exit/i)]);
    const source = stack.events.find((event) => event.LogicalResourceId === 'FnStackhandPollSource');
    expect(JSON.parse(source.ResourceProperties).FunctionName).toMatch(/:live$/);
  });

  test.each([{}, { EventInvokeConfig: { MaximumRetryAttempts: 0 } }])("rescues SAM's alias, with %j", async (more) => {
    const Properties = { Runtime: 'nodejs24.x', Handler: 'index.handler', CodeUri: 'dist/provider', ...more };
    const Fn = { Type: 'AWS::Serverless::Function', Metadata: { Stackhand: { Provider: true } }, Properties };
    const stack = await deploy(
      `published${Object.keys(more).length}`,
      { Fn, Thing: thing({ ServiceToken: { Ref: 'Fn.Alias' }, Crash: true }) },
      { Transform: ['Stackhand', SAM], Globals: { Function: { AutoPublishAlias: 'live' } } },
    );
    expect(stack.failures).toEqual([expect.stringMatching(/^Thing: .*exit status 7/)]);
    expect(aws.exchanges.at(-1)?.request.ServiceToken).toMatch(/:live$/);
  });

  test('gains and loses AutoPublishAlias when the template declares the config of $LATEST, as the manual says', async () => {
    const template = (more: object, declared = {}) => {
      const Properties = { Runtime: 'nodejs24.x', Handler: 'index.handler', CodeUri: 'dist/provider', ...more };
      const Fn = { Type: 'AWS::Serverless::Function', Metadata: { Stackhand: { Provider: true } }, Properties };
      return { Transform: ['Stackhand', SAM], Resources: { Fn, Thing: thing(), ...declared } };
    };
    const FnEventInvokeConfig = {
      Type: 'AWS::Lambda::EventInvokeConfig',
      Properties: { FunctionName: { Ref: 'Fn' }, Qualifier: '$LATEST' },
    };
    const stack = await aws.deploy({ name: 'republished', folder, template: template({}) });
    for (const more of [{ AutoPublishAlias: 'live' }, {}]) {
      await stack.update({ folder, template: template(more, { FnEventInvokeConfig }) });
      expect([stack.status, stack.failures]).toEqual(['UPDATE_COMPLETE', []]);
    }
  });

  test('serves and rescues requests that come by SNS', async () => {
    const Fn = {
      Type: 'AWS::Serverless::Function',
      Metadata: { Stackhand: { Provider: true } },
      Properties: {
        Runtime: 'nodejs24.x',
        Handler: 'index.handler',
        CodeUri: 'dist/provider',
        Events: { Requests: { Type: 'SNS', Properties: { Topic: { Ref: 'Topic' } } } },
      },
    };
    const ServiceToken = { Ref: 'Topic' };
    const Crashing = { ...thing({ ServiceToken, Crash: true }), DependsOn: 'Thing' };
    const stack = await deploy(
      'topic',
      { Topic: { Type: 'AWS::SNS::Topic' }, Fn, Thing: thing({ ServiceToken }), Crashing },
      { Transform: ['Stackhand', SAM] },
    );
    expect(stack.status).toBe('ROLLBACK_COMPLETE');
    expect(stack.failures).toEqual([expect.stringMatching(/Crashing.*did not answer.*exit/i)]);
  });

  test("works with a role from outside, once that has the error's statements", async () => {
    const Fn = (marks: object) =>
      lambda(marks, { FunctionName: 'outside', Role: { 'Fn::ImportValue': 'outside-role' } });
    const refused = await deploy('refused', { Fn: Fn({ Provider: true }) });
    const Statement = JSON.parse(/RoleHasStatements to true: (\[.*\])/.exec(refused.failures.join())[1]);
    const Policies = [{ PolicyName: 'wiring', PolicyDocument: { Statement } }];
    const Outputs = { Arn: { Value: arnOf('Role'), Export: { Name: 'outside-role' } } };
    await aws.deploy({
      name: 'roles',
      template: { Resources: { Role: { ...Role, Properties: { ...Role.Properties, Policies } } }, Outputs },
    });
    const stack = await deploy('outside', {
      Fn: Fn({ Provider: true, RoleHasStatements: true }),
      Thing: thing({ Polls: 2 }),
    });
    expect([stack.status, stack.failures]).toEqual(['CREATE_COMPLETE', []]);
  });

  test('takes over from a deployed copy of provider.yaml, as the manual says', async () => {
    const template = await readTemplateFile(packagePath('templates/provider.yaml'));
    const provider = await aws.deploy({ name: 'copy', folder, template });
    const using = (Polls: number) => ({
      Resources: { Thing: thing({ ServiceToken: { 'Fn::ImportValue': 'stackhand-provider' }, Polls }) },
    });
    const app = await aws.deploy({ name: 'user', template: using(0) });

    const { Polls, PollSource, ...Resources } = template.Resources;
    delete Resources.Role.Properties.Policies;
    delete Resources.Function.Properties.Environment;
    Resources.Function.Metadata = { Stackhand: { Provider: true } };
    await provider.update({ folder, template: { ...template, Transform: 'Stackhand', Resources } });
    await app.update({ template: using(2) });
    for (const stack of [provider, app]) expect([stack.status, stack.failures]).toEqual(['UPDATE_COMPLETE', []]);
  });
});

describe('Rescue: true', () => {
  const foreign = (ZipFile: string) => lambda({ Rescue: true }, { Code: { ZipFile }, Timeout: 2 });

  test.each([
    ['import', "require('missing-module');", /missing-module/],
    [
      'timeout',
      "exports.handler = async (event) => { if (event.RequestType === 'Create') await new Promise((resolve) => setTimeout(resolve, 9000)); throw new Error('too late'); };",
      /timed out/,
    ],
  ])("gives CloudFormation Lambda's error at once, and the stack rolls back: %s", async (name, code, cause) => {
    const startedAt = aws.now();
    const stack = await deploy(name, { Role, Fn: foreign(code), Thing: thing() });
    expect(stack.status).toBe('ROLLBACK_COMPLETE');
    expect(stack.failures[0]).toMatch(cause);
    expect(aws.now() - startedAt).toBeLessThan(60_000);
  });

  test('fails no request that waits its turn for more than 15 minutes', async () => {
    const Fn = foreign(`exports.handler = async (event, context) => {
      await new Promise((resolve) => setTimeout(resolve, 600_000));
      await require('cfn-response').send(event, context, 'SUCCESS', {}, 'real');
    };`);
    Fn.Properties.Timeout = 900;
    // The account runs ten invocations at once, so the last request waits for 20 minutes.
    const things = Object.fromEntries(Array.from({ length: 21 }, (_, index) => [`Thing${index}`, thing()]));
    expect((await deploy('throttled', { Role, Fn, ...things })).failures).toEqual([]);
  });

  test('does not make stackhand drift invoke the function, although rescue has recorded its resource', async () => {
    const Fn = foreign(`exports.handler = async (event, context) => {
      if (event.ResourceProperties.Crash) throw new Error('crashed');
      await require('cfn-response').send(event, context, 'SUCCESS', {}, 'real');
    };`);
    await deploy('swept', { Role, Fn, Thing: thing() });
    const stack = await deploy('swept', { Role, Fn, Thing: thing({ Crash: true }) });
    expect(stack.status).toBe('UPDATE_ROLLBACK_COMPLETE');
    await aws.settle();
    const callCount = aws.calls.length;
    const { stdout, code } = await stackhand(['drift', 'swept'], { env: aws.environment });
    expect(stdout).toContain('its provider keeps no record of it');
    expect(code).toBe(0);
    const actions = aws.calls.slice(callCount).map(({ action }) => action);
    expect(actions.filter((action) => action.startsWith('lambda:'))).toEqual(['lambda:GetFunctionConfiguration']);
  });

  test('leaves the response of a function that throws after it has responded', async () => {
    const Fn = foreign(`exports.handler = async ({ ResponseURL, StackId, RequestId, LogicalResourceId }) => {
      const response = { Status: 'SUCCESS', PhysicalResourceId: 'real', StackId, RequestId, LogicalResourceId };
      await fetch(ResponseURL, { method: 'PUT', body: Buffer.from(JSON.stringify(response)) });
      throw new Error('afterwards');
    };`);
    const stack = await deploy('responded', { Role, Fn, Thing: thing() });
    await aws.settle();
    expect(stack.status).toBe('CREATE_COMPLETE');
    expect(aws.exchanges.findLast(({ stackId }) => stackId === stack.id).answers).toMatchObject([
      { Status: 'SUCCESS' },
    ]);
  });
});
