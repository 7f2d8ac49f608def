// stackhand/cdk against the real CDK, which is too large to be a development dependency.
import { cpSync, globSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { S3 } from '@aws-sdk/client-s3';
import { SSM } from '@aws-sdk/client-ssm';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { packagePath } from '../../lib/platform/index.ts';
import { type Rehearsal, rehearse } from '../../lib/rehearsal/public.ts';
import { run, stackhand } from '../support/cli.ts';
import { blockWith } from '../support/docs.ts';
import { validatorFindings } from '../support/validate.ts';

const cwd = mkdtempSync(join(tmpdir(), 'stackhand-cdk-'));
let aws: Rehearsal;

async function succeed(program: string, args: string[], env = {}) {
  const { code, stdout, stderr } = await run(program, args, { cwd, env: { npm_config_local_prefix: '', ...env } });
  expect(code, stdout + stderr).toBe(0);
  return stdout + stderr;
}

const tsc = (...args: string[]) => succeed(process.execPath, [packagePath('node_modules/typescript/bin/tsc'), ...args]);

const IMPORTS = `
import { App, CfnOutput, CustomResource, Duration, NestedStack, Stack } from 'aws-cdk-lib';
import * as iam from 'aws-cdk-lib/aws-iam';
import * as lambda from 'aws-cdk-lib/aws-lambda';
import { SqsDestination } from 'aws-cdk-lib/aws-lambda-destinations';
import { NodejsFunction } from 'aws-cdk-lib/aws-lambda-nodejs';
import { Queue } from 'aws-cdk-lib/aws-sqs';
import * as cr from 'aws-cdk-lib/custom-resources';
import { Construct } from 'constructs';
import { Provider } from 'stackhand/cdk';
const app = new App({ context: { '@aws-cdk/aws-lambda:useCdkManagedLogGroup': true } });
const stack = new Stack(app, 'App');
const runtime = lambda.Runtime.NODEJS_24_X;
const inline = (scope, id, more = {}) =>
  new lambda.Function(scope, id, { runtime, handler: 'index.handler', code: lambda.Code.fromInline('throw new Error("no settings")'), ...more });
`;

/** Synthesises an app whose stack is `stack`, and returns its assembly. */
async function synthesize(name: string, body: string) {
  writeFileSync(join(cwd, `${name}.mjs`), IMPORTS + body);
  const printed = await succeed(process.execPath, [`${name}.mjs`], { CDK_OUTDIR: `${name}.out` });
  expect(printed).not.toMatch(/deprecated/i);
  const template = join(cwd, `${name}.out`);
  const read = (pattern = 'App.template.json') =>
    JSON.parse(readFileSync(join(template, globSync(pattern, { cwd: template })[0]), 'utf8'));
  return { template, read, printed };
}

const idsOfType = (template, type: string) =>
  Object.keys(template.Resources).filter((id) => template.Resources[id].Type === type);

beforeAll(async () => {
  cpSync(packagePath('templates/examples/cdk'), cwd, { recursive: true });
  await succeed('npm', ['pack', '--ignore-scripts', packagePath()]);
  await succeed('npm', [
    'install',
    '--prefer-offline',
    '--no-audit',
    '--no-fund',
    ...globSync('*.tgz', { cwd }).map((file) => `./${file}`),
  ]);
  const built = await stackhand(['build', packagePath('templates/examples/provider/provider.ts')], { cwd });
  expect(built.code, built.stderr).toBe(0);
  aws = await rehearse();
});

afterAll(async () => {
  await aws?.close();
  rmSync(cwd, { recursive: true, force: true });
});

test("the construct's source and the example type-check", async () => {
  cpSync(packagePath('lib'), join(cwd, 'source/lib'), { recursive: true });
  cpSync(packagePath('tsconfig.json'), join(cwd, 'source/tsconfig.json'));
  await tsc('--noEmit', '--project', 'source/lib/cdk', '--typeRoots', packagePath('node_modules/@types'));
  await tsc(...'--noEmit --strict --skipLibCheck --module nodenext app.ts'.split(' '));
});

test('a CommonJS app can import it where an ES module cannot be required, as in Jest and TypeScript 5.6', async () => {
  writeFileSync(join(cwd, 'common.cts'), "export { Provider, type ProviderProps } from 'stackhand/cdk';");
  await tsc(...'--noEmit --strict --skipLibCheck --module node16 common.cts'.split(' '));
  expect(
    await succeed(process.execPath, [
      '--no-experimental-require-module',
      '--input-type=commonjs',
      '--print',
      "Object.keys(require('stackhand/cdk')).join()",
    ]),
  ).toContain('Provider');
});

test('the example deploys, and is rescued from a crash', async () => {
  await succeed(process.execPath, ['app.ts'], { CDK_OUTDIR: 'cdk.out' });
  expect(
    validatorFindings(JSON.parse(readFileSync(join(cwd, 'cdk.out/App.template.json'), 'utf8')), ['ERROR', 'FATAL']),
  ).toEqual([]);
  const stack = await aws.deploy({ template: join(cwd, 'cdk.out'), name: 'example' });
  expect([stack.failures, stack.outputs]).toEqual([[], { Version: '1' }]);

  aws.inject({ kind: 'kill', function: 'app-provider', times: 1 });
  expect((await stack.delete()).failures.join()).toContain('The provider app-provider did not answer');
  expect((await stack.delete()).status).toBe('DELETE_COMPLETE');
});

test("a NodejsFunction with a generated name runs the README's provider, with the ledger and a long wait", async () => {
  const source = blockWith('README.md', '// provider.ts').replace(
    "type: 'Custom::ApiKey',",
    '$& ready: ({ state = 0 }) => ({ done: state === 3, state: state + 1, retryInSeconds: 30 }),',
  );
  writeFileSync(join(cwd, 'provider.ts'), source);
  const { template } = await synthesize(
    'nodejs',
    `const handler = new NodejsFunction(stack, 'Handler', { entry: 'provider.ts', runtime });
    handler.addToRolePolicy(new iam.PolicyStatement({ actions: ['ssm:*'], resources: ['*'] }));
    const { serviceToken } = new Provider(stack, 'Provider', { handler });
    new CustomResource(stack, 'Key', { serviceToken, resourceType: 'Custom::ApiKey', properties: { Name: '/keys/cdk' } });`,
  );
  const stack = await aws.deploy({ template, name: 'nodejs' });
  expect(stack.failures).toEqual([]);
  expect(JSON.stringify(aws.calls)).toMatch(/\/Key\/nodejs-Handler[\w-]+\.json/);
  expect((await stack.delete()).status).toBe('DELETE_COMPLETE');
});

test('rescueOnly answers for a function that crashes at import, and changes nothing in the function', async () => {
  const { template, read } = await synthesize(
    'rescue',
    `const { serviceToken } = new Provider(stack, 'Provider', { handler: inline(stack, 'Handler'), rescueOnly: true });
    new CustomResource(stack, 'Thing', { serviceToken });`,
  );
  const [handler] = idsOfType(read(), 'AWS::Lambda::Function');
  expect(Object.keys(read().Resources[handler].Properties)).toEqual(['Code', 'Handler', 'Role', 'Runtime']);
  expect(idsOfType(read(), 'AWS::SQS::Queue')).toEqual([]);
  const stack = await aws.deploy({ template, name: 'rescue' });
  expect(stack.status).toBe('ROLLBACK_COMPLETE');
  expect(stack.failures[0]).toMatch(/did not answer.*no settings/);
});

test('serviceToken brings its dependencies to the same stack, a nested stack and another stack', async () => {
  const { read } = await synthesize(
    'users',
    `const handler = inline(stack, 'Handler', { timeout: Duration.minutes(5), retryAttempts: 2, onSuccess: new SqsDestination(new Queue(stack, 'Done')) });
    const { serviceToken } = new Provider(stack, 'Provider', { handler, namespace: 'blue' });
    for (const scope of [stack, new NestedStack(stack, 'Nested'), new Stack(app, 'Other')]) new CustomResource(scope, 'Thing', { serviceToken });`,
  );
  const template = read();
  const [[config], [source], [nested]] = [
    'Lambda::EventInvokeConfig',
    'Lambda::EventSourceMapping',
    'CloudFormation::Stack',
  ].map((type) => idsOfType(template, `AWS::${type}`));
  for (const user of ['Thing', nested]) expect(template.Resources[user].DependsOn).toEqual([config, source]);
  expect(template.Resources[idsOfType(template, 'AWS::Lambda::Function')[0]].Properties).toMatchObject({
    RecursiveLoop: 'Allow',
    Tags: [{ Key: 'stackhand:namespace', Value: 'blue' }],
  });
  // Stacks of one name in two regions may share an imported role.
  expect(JSON.stringify(template.Resources[template.Resources[config].DependsOn[0]].Properties.PolicyName)).toContain(
    'AWS::StackId',
  );
  expect(read('manifest.json').artifacts.Other.dependencies).toContain('App');
  expect(template.Resources[config]).toMatchObject({
    DependsOn: [expect.stringMatching(/^ProviderPolicy/)],
    Properties: {
      MaximumRetryAttempts: 0,
      DestinationConfig: { OnSuccess: {}, OnFailure: { Destination: { 'Fn::ImportValue': 'blue-rescue' } } },
    },
  });
  expect(
    idsOfType(template, 'AWS::SQS::Queue').map((id) => template.Resources[id].Properties?.VisibilityTimeout),
  ).toEqual([undefined, 300]);
});

test("the wiring follows the handler's condition, and a resource without that condition still waits for it", async () => {
  const { template } = await synthesize(
    'conditional',
    `import { CfnCondition, CfnParameter, Fn } from 'aws-cdk-lib';
    const condition = new CfnCondition(stack, 'On', { expression: Fn.conditionEquals(new CfnParameter(stack, 'Use').valueAsString, 'own') });
    const code = lambda.Code.fromInline("exports.handler = (event, context) => require('cfn-response').send(event, context, 'SUCCESS', {}, 'id');");
    const handler = inline(stack, 'Handler', { code });
    const { serviceToken } = new Provider(stack, 'Provider', { handler });
    const other = inline(stack, 'Other', { code }).functionArn;
    const optional = new CustomResource(stack, 'Optional', { serviceToken });
    new CustomResource(stack, 'Always', { serviceToken: Fn.conditionIf('On', serviceToken, other).toString() });
    for (const each of [handler, handler.node.findChild('LogGroup'), optional]) each.node.defaultChild.cfnOptions.condition = condition;`,
  );
  const off = await aws.deploy({ template, name: 'off', parameters: { Use: 'other' } });
  expect([off.status, Object.keys(off.resources).filter((id) => id.startsWith('Provider'))]).toEqual([
    'CREATE_COMPLETE',
    [],
  ]);
  const on = await aws.deploy({ template, name: 'on', parameters: { Use: 'own' } });
  const ids = on.events.map((event) => event.LogicalResourceId);
  expect(on.failures).toEqual([]);
  expect(ids.indexOf('Always')).toBeGreaterThan(ids.findLastIndex((id) => /PollSource|InvokeConfig/.test(id)));
});

test("a dependency on the handler makes no cycle, and an aspect's settings count", async () => {
  const { read } = await synthesize(
    'later',
    `import { Aspects } from 'aws-cdk-lib';
    const handler = inline(stack, 'Handler');
    new Provider(stack, 'Provider', { handler }).node.addDependency(handler, new Queue(stack, 'Earlier'));
    Aspects.of(stack).add({ visit: (node) => node instanceof lambda.CfnFunction && (node.reservedConcurrentExecutions = 1) });`,
  );
  const source = read().Resources[idsOfType(read(), 'AWS::Lambda::EventSourceMapping')[0]];
  expect(source.DependsOn).toContainEqual(expect.stringMatching(/^Earlier/));
  expect(source.Properties).not.toHaveProperty('ScalingConfig');
  expect(validatorFindings(read(), ['ERROR', 'FATAL'])).toEqual([]);
});

test('what cannot work is refused at synthesis, with the cure', async () => {
  const { printed } = await synthesize(
    'refused',
    `const arn = 'arn:aws:lambda:us-east-1:123456789012:function:other';
    const role = iam.Role.fromRoleName(stack, 'Role', 'shared', { mutable: false });
    const cases = {
      Imported: { handler: lambda.Function.fromFunctionArn(stack, 'A', arn) },
      Elsewhere: { handler: inline(new Stack(app, 'Other'), 'B') },
      Python: { handler: inline(stack, 'C', { runtime: lambda.Runtime.PYTHON_3_13 }) },
      Destination: { handler: inline(stack, 'D', { onFailure: new SqsDestination(new Queue(stack, 'Failed')) }) },
      Immutable: { handler: inline(stack, 'E', { role, functionName: 'mine' }) },
      Named: { handler: inline(stack, 'F', { functionName: 'on-event' }), replacesCdkProvider: true },
      Accepted: { handler: inline(stack, 'G', { role }), roleHasStatements: true },
    };
    for (const [id, props] of Object.entries(cases)) {
      try {
        new Provider(stack, id, props);
      } catch (error) {
        console.log(error.message);
        stack.node.tryRemoveChild(id);
        stack.node.tryRemoveChild(props.handler.node.id);
      }
    }`,
  );
  expect(printed.split('\n').filter((line) => line.startsWith('App/'))).toEqual([
    expect.stringMatching(/^App\/Imported: handler must be a lambda.Function/),
    expect.stringMatching(/^App\/Elsewhere: .*stack of its handler, Other/),
    expect.stringMatching(/^App\/Python: .*set rescueOnly/),
    expect.stringMatching(/^App\/Destination: .*remove its onFailure/),
    expect.stringMatching(/^App\/Immutable: .*set roleHasStatements: \[.*ledger\/\*\/mine\.json/),
    expect.stringMatching(/^App\/Named: .*would change the ServiceToken/),
  ]);
});

test('a copy of the example construct deploys, and can be exchanged for Provider', async () => {
  cpSync(packagePath('test/interop/fixtures/copied-construct.ts'), join(cwd, 'copied-construct.ts'));
  const code = "code: lambda.Code.fromAsset('dist/provider'), functionName: 'copied'";
  const use = (Value: string) => `
    provider.handler.addToRolePolicy(new iam.PolicyStatement({ actions: ['ssm:*'], resources: ['*'] }));
    const properties = { Name: '/copied', Value: '${Value}' };
    const password = new CustomResource(stack, 'Password', { serviceToken: provider.serviceToken, resourceType: 'Custom::SecureParameter', properties });
    password.node.addDependency(provider);`;
  const copy = await synthesize(
    'copy',
    `import { StackhandProvider } from './copied-construct.ts';
    const provider = new StackhandProvider(stack, 'Provider', { ${code} }); ${use('first')}`,
  );
  const moved = await synthesize(
    'moved',
    `const scope = new Construct(stack, 'Provider');
    const handler = new lambda.Function(scope, 'Function', { ${code}, runtime, handler: 'index.handler' });
    const provider = new Provider(scope, 'Wiring', { handler }); ${use('second')}`,
  );
  const stack = await aws.deploy({ template: copy.template, name: 'copy' });
  await stack.update({ template: moved.template });
  expect([stack.status, stack.failures]).toEqual(['UPDATE_COMPLETE', []]);
  expect(
    (await new SSM(aws.clientConfig).getParameter({ Name: '/copied', WithDecryption: true })).Parameter?.Value,
  ).toBe('second');
});

describe('replacesCdkProvider', () => {
  // The handler gives no physical id, so the CDK's framework uses the id of the Create request.
  const ON_EVENT = `import { SSM } from '@aws-sdk/client-ssm';
export async function onEvent({ RequestType, ResourceProperties: { Name, Value } }) {
  if (Value === 'bad') throw new Error('a bad value');
  if (RequestType === 'Delete') return void (await new SSM().deleteParameter({ Name }));
  await new SSM().putParameter({ Name, Value, Type: 'String', Overwrite: true });
  return { Data: { Value } };
}
let checks = 0;
export async function isComplete() {
  return ++checks % 3 === 0 ? { IsComplete: true, Data: { Checked: 'yes' } } : { IsComplete: false };
}`;
  const PORTED = `import { fromCdkHandlers } from 'stackhand';
import { onEvent } from './on-event.ts';
export const handler = fromCdkHandlers({ onEvent });`;

  const app = (name: string, handlerProps: string, provider: string, attribute = 'Value') => `
    import { CfnParameter } from 'aws-cdk-lib';
    const scope = new Construct(stack, 'Database');
    const handler = new NodejsFunction(scope, 'OnEvent', { runtime, timeout: Duration.minutes(1), ${handlerProps} });
    handler.addToRolePolicy(new iam.PolicyStatement({ actions: ['ssm:*'], resources: ['*'] }));
    const { serviceToken } = ${provider};
    const properties = { Name: '/${name}', Value: new CfnParameter(stack, 'Value').valueAsString };
    const thing = new CustomResource(stack, 'Thing', { serviceToken, properties });
    for (const [id, value] of Object.entries({ Token: serviceToken, Id: thing.ref, Stored: thing.getAttString('${attribute}') })) new CfnOutput(stack, id, { value });`;
  const readValue = async (name: string) =>
    (await new SSM(aws.clientConfig).getParameters({ Names: [`/${name}`] })).Parameters?.[0]?.Value;

  test("takes the place of one with isComplete, as the manual's provider.ts, and its state machine goes", async () => {
    writeFileSync(join(cwd, 'handlers.ts'), ON_EVENT);
    writeFileSync(join(cwd, 'waiting.ts'), blockWith('docs/migrating.md', '// provider.ts'));
    const synthesizeOld = (name: string, more: string) =>
      synthesize(
        name,
        app(
          'waits',
          "entry: 'handlers.ts', handler: 'onEvent'",
          `new cr.Provider(scope, 'Provider', { onEventHandler: handler, ${more} })`,
        ),
      );
    const synthesizeNew = (name: string, attribute: string) =>
      synthesize(
        name,
        app(
          'waits',
          "entry: 'waiting.ts'",
          "new Provider(scope, 'Provider', { handler, replacesCdkProvider: true })",
          attribute,
        ),
      );
    // The rehearsal runs no state machine, so the old provider gets its isComplete once the resource exists.
    const first = await synthesizeOld('waits-first', '');
    const before = await synthesizeOld(
      'waits-before',
      "isCompleteHandler: new NodejsFunction(scope, 'IsComplete', { runtime, entry: 'handlers.ts', handler: 'isComplete' })",
    );
    const stack = await aws.deploy({ template: first.template, name: 'waits', parameters: { Value: 'one' } });
    const { Token, Id } = stack.outputs;
    const update = async ({ template }, Value: string) => {
      await stack.update({ template, parameters: { Value } });
      return [stack.status, stack.outputs, await readValue('waits')];
    };
    const unchanged = ['UPDATE_COMPLETE', { Token, Id, Stored: 'one' }, 'one'];
    expect(await update(before, 'one')).toEqual(unchanged);
    expect(await update(await synthesizeNew('waits-after', 'Value'), 'one')).toEqual(unchanged);
    const deleted = stack.events.filter(({ ResourceStatus }) => ResourceStatus === 'DELETE_COMPLETE');
    const deletedTypes = deleted.map(({ ResourceType }) => ResourceType);
    expect(deletedTypes).toContain('AWS::StepFunctions::StateMachine');
    expect(deletedTypes.filter((type) => type === 'AWS::Lambda::Function')).toHaveLength(4);

    const checked = await synthesizeNew('waits-checked', 'Checked');
    expect(await update(checked, 'two')).toEqual(['UPDATE_COMPLETE', { Token, Id, Stored: 'yes' }, 'two']);
    expect(await update(checked, 'bad')).toEqual(['UPDATE_ROLLBACK_COMPLETE', { Token, Id, Stored: 'yes' }, 'two']);
    expect([(await stack.delete()).status, await readValue('waits')]).toEqual(['DELETE_COMPLETE', undefined]);
  });

  test.each([
    ['generated', undefined],
    ['named', 'my-provider'],
  ])(
    "takes a deployed cr.Provider's place when its name is %s: swap, update, rollback, delete",
    async (name, providerFunctionName) => {
      writeFileSync(join(cwd, 'on-event.ts'), ON_EVENT);
      writeFileSync(join(cwd, 'ported.ts'), PORTED);
      const options = JSON.stringify({ providerFunctionName });
      const before = await synthesize(
        `${name}-before`,
        app(
          name,
          "entry: 'on-event.ts', handler: 'onEvent'",
          `new cr.Provider(scope, 'Provider', { onEventHandler: handler, ...${options} })`,
        ),
      );
      const after = await synthesize(
        `${name}-after`,
        app(
          name,
          "entry: 'ported.ts'",
          `new Provider(scope, 'Provider', { handler, replacesCdkProvider: true, ...${options} })`,
        ),
      );
      for (const type of ['AWS::Lambda::Function', 'AWS::Logs::LogGroup'])
        expect(idsOfType(after.read(), type)).toEqual(
          idsOfType(before.read(), type).filter((id) => id.includes('frameworkonEvent')),
        );
      expect(JSON.stringify(after.read())).toContain('"STACKHAND_REPLACES_CDK_PROVIDER":"true"');

      const stack = await aws.deploy({ template: before.template, name, parameters: { Value: 'one' } });
      expect(stack.failures).toEqual([]);
      const { Token, Id } = stack.outputs;
      for (const Value of ['one', 'two']) {
        await stack.update({ template: after.template, parameters: { Value } });
        expect([stack.status, stack.failures, await readValue(name)]).toEqual(['UPDATE_COMPLETE', [], Value]);
        expect(stack.outputs).toEqual({ Token, Id, Stored: Value });
      }
      await stack.update({ template: after.template, parameters: { Value: 'bad' } });
      expect([stack.status, stack.outputs.Id, await readValue(name)]).toEqual(['UPDATE_ROLLBACK_COMPLETE', Id, 'two']);
      expect([(await stack.delete()).status, await readValue(name)]).toEqual(['DELETE_COMPLETE', undefined]);
    },
  );
});

test('a Custom::AwsCall takes the place of a retained AwsCustomResource: swap, update, rollback, delete', async () => {
  const calls = `import { CfnParameter, CfnResource, RemovalPolicy } from 'aws-cdk-lib';
    const Name = '/sdk-call';
    const put = { Name, Value: new CfnParameter(stack, 'Value').valueAsString, Type: 'String', Overwrite: true };`;
  const before = await synthesize(
    'sdk-call-before',
    `${calls}
    new cr.AwsCustomResource(stack, 'Old', {
      onUpdate: { service: 'ssm', action: 'PutParameter', parameters: put, physicalResourceId: cr.PhysicalResourceId.of(Name) },
      onDelete: { service: 'ssm', action: 'DeleteParameter', parameters: { Name } },
      policy: cr.AwsCustomResourcePolicy.fromSdkCalls({ resources: ['*'] }),
      installLatestAwsSdk: false,
      removalPolicy: RemovalPolicy.RETAIN,
    });`,
  );
  const synthesizeNew = (name: string, more = '') =>
    synthesize(
      name,
      `${calls}
      stack.addTransform('Stackhand');
      const call = new CfnResource(stack, 'New', {
        type: 'Custom::AwsCall',
        properties: {
          Create: { Service: 'ssm', Action: 'PutParameter', Parameters: put },
          Delete: { Service: 'ssm', Action: 'DeleteParameter', Parameters: { Name } },
          Policy: [{ Action: ['ssm:PutParameter', 'ssm:DeleteParameter'], Resource: '*' }],
        },
      });
      ${more}`,
    );
  const after = await synthesizeNew('sdk-call-after');
  const failing = await synthesizeNew(
    'sdk-call-failing',
    `const { serviceToken } = new Provider(stack, 'Provider', { handler: inline(stack, 'Crashes'), rescueOnly: true });
    new CustomResource(stack, 'Failing', { serviceToken, removalPolicy: RemovalPolicy.RETAIN }).node.addDependency(call);`,
  );
  const readValue = async () =>
    (await new SSM(aws.clientConfig).getParameters({ Names: ['/sdk-call'] })).Parameters?.[0]?.Value;

  const stack = await aws.deploy({ template: before.template, name: 'sdk-call', parameters: { Value: 'one' } });
  expect([stack.failures, await readValue()]).toEqual([[], 'one']);
  const update = async ({ template }, Value: string) => {
    await stack.update({ template, parameters: { Value } });
    return [stack.status, await readValue()];
  };
  expect(await update(after, 'one')).toEqual(['UPDATE_COMPLETE', 'one']);
  expect(await update(after, 'two')).toEqual(['UPDATE_COMPLETE', 'two']);
  expect(await update(failing, 'three')).toEqual(['UPDATE_ROLLBACK_COMPLETE', 'two']);
  expect([(await stack.delete()).status, await readValue()]).toEqual(['DELETE_COMPLETE', undefined]);
});

test("BucketDeployment runs its Python provider, and the AWS CLI of that provider's layer", async () => {
  const { template } = await synthesize(
    'site',
    `import { Bucket } from 'aws-cdk-lib/aws-s3';
    import { BucketDeployment, Source } from 'aws-cdk-lib/aws-s3-deployment';
    const destinationBucket = new Bucket(stack, 'Site', { bucketName: 'site' });
    const sources = [Source.data('index.html', 'hello'), Source.jsonData('app/settings.json', { bucket: destinationBucket.bucketName })];
    new BucketDeployment(stack, 'Files', { destinationBucket, sources, retainOnDelete: false });`,
  );
  await using withPython = await rehearse({ python: packagePath('.tools/bin/python') });
  const s3 = new S3(withPython.clientConfig);
  const stack = await withPython.deploy({ template });
  expect(stack.failures).toEqual([]);
  const read = async (Key: string) => (await s3.getObject({ Bucket: 'site', Key })).Body.transformToString();
  expect([await read('index.html'), await read('app/settings.json')]).toEqual(['hello', '{"bucket":"site"}']);
  expect((await stack.delete()).status).toBe('DELETE_COMPLETE');
});
