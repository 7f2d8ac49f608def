import { once } from 'node:events';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { folderWith, stackhand, stackhandProcess, startStackhand } from '../support/cli.ts';

const template = (extra = '') => `
Transform: AWS::Serverless-2016-10-31
Parameters:
  Names: { Type: CommaDelimitedList, Default: ada }
Resources:
  Provider:
    Type: AWS::Serverless::Function
    Properties: { Runtime: nodejs24.x, Handler: index.handler, CodeUri: provider.ts, Timeout: 30 }
  Database:
    Type: AWS::RDS::DBInstance
  Team:
    Type: Custom::Team
    Properties: { ServiceToken: !GetAtt Provider.Arn, Names: !Ref Names }
Outputs:
  Team: { Value: !GetAtt Team.Members }
  Host: { Value: !GetAtt Database.Endpoint.Address }
${extra}`;

const PROVIDER = `
import { createProvider, defineResource } from 'stackhand';
const members = (names: string[]) => {
  if (names.includes('nobody')) throw new Error('nobody \\u001b[2J cannot join');
  return { Members: names.join(' and ') };
};
export const handler = createProvider([
  defineResource({
    type: 'Custom::Team',
    schema: { type: 'object', properties: { Names: { type: 'array', items: { type: 'string' } } }, required: ['Names'] },
    create: ({ props }) => ({ id: 'team', data: members(props.Names) }),
    update: ({ props }) => ({ data: members(props.Names) }),
  }),
]);`;

function rehearseIn(files: Record<string, string | Buffer>, line: string) {
  const cwd = folderWith({ 'app.yaml': template(), 'provider.ts': PROVIDER, ...files });
  return stackhand(['rehearse', ...line.split(' ')], { cwd });
}

test('it creates, updates and deletes, bundling TypeScript on the way', async () => {
  const { stdout, code } = await rehearseIn(
    { 'v2.yaml': template('  Version: { Value: two }') },
    'app.yaml -p Names=bo --update Names=bo,cy --update v2.yaml --attribute Database.Endpoint.Address=db.test --json',
  );
  const { passed, operations, standIns } = JSON.parse(stdout);
  expect(operations).toMatchObject([
    { operation: 'create', stack: 'app', status: 'CREATE_COMPLETE', outputs: { Team: 'bo', Host: 'db.test' } },
    { operation: 'update', status: 'UPDATE_COMPLETE', outputs: { Team: 'bo and cy' } },
    { operation: 'update', changed: true, outputs: { Team: 'bo and cy', Version: 'two' } },
    { operation: 'delete', status: 'DELETE_COMPLETE' },
  ]);
  expect(standIns).toEqual([{ path: ['app', 'Database'], type: 'AWS::RDS::DBInstance' }]);
  expect({ passed, code }).toEqual({ passed: true, code: 0 });
});

test('an update that changes nothing is no failure', async () => {
  const plain = 'Parameters: { Size: { Type: Number, Default: 1 } }\nResources: { Queue: { Type: AWS::SQS::Queue } }';
  const { stdout, code } = await stackhandProcess(['rehearse', 'app.yaml', '--update', 'Size=1'], {
    cwd: folderWith({ 'app.yaml': plain }),
  });
  expect(stdout).toContain('update app: no changes');
  expect(code).toBe(0);
});

test('every --parameters counts, the later over the earlier and -p over all', async () => {
  const files = {
    'app.yaml': `
      Parameters: { A: { Type: String }, B: { Type: String }, C: { Type: String } }
      Resources: { Queue: { Type: AWS::SQS::Queue } }
      Outputs: { All: { Value: !Sub "\${A} \${B} \${C}" } }`,
    'one.yaml': 'A: 1.10\nB: one\nC: one',
    'two.env': 'B=two\nC=two',
  };
  const { stdout } = await rehearseIn(files, 'app.yaml -p C=flag --parameters one.yaml --parameters two.env --json');
  expect(JSON.parse(stdout).operations[0].outputs).toEqual({ All: '1.10 two flag' });
});

test('what YAML reads otherwise than it was typed gets a warning that names its place', async () => {
  const files = {
    'app.yaml': 'Resources:\n  A: { Type: AWS::SQS::Queue }\n  A: { Type: AWS::SQS::Queue }',
    'v2.yaml': `Resources: { B: { Type: AWS::CloudFormation::Stack, Properties: { TemplateURL: child.yaml } } }
Outputs: { V: { Value: 1.10 } }`,
    'child.yaml':
      'Parameters: { Account: { Type: String, Default: 012345678901 } }\nResources: { A: { Type: AWS::SQS::Queue } }',
  };
  const { stdout, stderr, code } = await rehearseIn(files, 'app.yaml --update v2.yaml --update v2.yaml --json');
  const warnings = [/app\.yaml:3.*duplicate key/, /v2\.yaml:2.*1\.10 is read as/, /child\.yaml:1.*012345678901/];
  expect(JSON.parse(stdout).notices).toEqual(
    warnings.map((warning) => ({ kind: 'warning', message: expect.stringMatching(warning) })),
  );
  for (const warning of warnings) expect(stderr).toMatch(warning);
  expect(code).toBe(0);
});

test('Metadata that asks for wiring gets one warning if the Transform is missing', async () => {
  const marked = 'Resources: { A: { Type: AWS::SQS::Queue, Metadata: { Stackhand: { Rescue: true } } } }';
  const { stderr } = await rehearseIn({ 'app.yaml': marked }, 'app.yaml');
  expect(stderr.match(/^.*has no effect/gm)).toEqual([expect.stringContaining('app.yaml:1:')]);
});

test('an update packages the code that its parameters name', async () => {
  const source = (word) => `export const handler = async ({ ResponseURL, StackId, RequestId, LogicalResourceId }) => {
    const response = { Status: 'SUCCESS', StackId, RequestId, LogicalResourceId, PhysicalResourceId: 'id', Data: { Word: '${word}' } };
    await fetch(ResponseURL, { method: 'PUT', body: Buffer.from(JSON.stringify(response)) });
  };`;
  const files = {
    'src/one.ts': source('one'),
    'src/two.ts': source('two'),
    'app.yaml': `
      Transform: AWS::Serverless-2016-10-31
      Parameters: { Entry: { Type: String } }
      Resources:
        Provider: { Type: AWS::Serverless::Function, Properties: { Runtime: nodejs24.x, Handler: !Ref Entry, CodeUri: src, Timeout: 30 } }
        Word: { Type: Custom::Word, Properties: { ServiceToken: !GetAtt Provider.Arn, Entry: !Ref Entry } }
      Outputs: { Word: { Value: !GetAtt Word.Word } }`,
  };
  const { stdout } = await rehearseIn(files, 'app.yaml -p Entry=one.handler --update Entry=two.handler --json');
  expect(JSON.parse(stdout).operations.map(({ outputs }) => outputs.Word)).toEqual(['one', 'two', undefined]);
});

test('SIGTERM ends it while it matches a slow AllowedPattern', async () => {
  // The look-ahead needs the backtracking engine, and each of these thousands of elements matches only after much of it.
  const slow = {
    Type: 'CommaDelimitedList',
    AllowedPattern: '(?!x)(?:([a-z]+-?)+!|[a-z]+_)',
    Default: Array(170)
      .fill(`${'a'.repeat(21)}_`)
      .join(),
  };
  const Parameters = Object.fromEntries(Array.from({ length: 100 }, (_, index) => [`P${index}`, slow]));
  // The duplicate key's warning is the last thing that is printed before the stack is created.
  const text = `Parameters: ${JSON.stringify(Parameters)}\nResources: {}\nResources: { A: { Type: AWS::SQS::Queue } }`;
  const { child, ended } = startStackhand(['rehearse', 'app.yaml'], { cwd: folderWith({ 'app.yaml': text }) });
  onTestFinished(() => void child.kill('SIGKILL'));
  await once(child.stderr, 'data');
  await sleep(1000);
  child.kill('SIGTERM');
  expect(await ended).toMatchObject({ code: 143, stderr: expect.stringContaining('duplicate key') });
});

test('--before supplies what the account would hold', async () => {
  const files = {
    'app.yaml': 'Resources: { Queue: { Type: AWS::SQS::Queue } }\nOutputs: { Vpc: { Value: !ImportValue vpc } }',
    'net.yaml':
      'Resources: { Vpc: { Type: AWS::EC2::VPC } }\nOutputs: { Id: { Value: !Ref Vpc, Export: { Name: vpc } } }',
  };
  expect((await rehearseIn(files, 'app.yaml')).stdout).toContain('No export named vpc');
  const { stdout, code } = await rehearseIn(files, 'app.yaml --before net.yaml --attribute Vpc.Ref=vpc-1');
  expect(stdout).toMatch(/Output Vpc +vpc-1/);
  expect(code).toBe(0);
});

test('a failure ends the updates, is explained as text, and still deletes the stack', async () => {
  const { stdout, stderr, code } = await rehearseIn({}, 'app.yaml --update Names=nobody --update Names=cy');
  expect(stdout).toMatch(
    /update app: UPDATE_ROLLBACK_COMPLETE\n +Team: .*nobody .* cannot join.*\n +delete app: DELETE_COMPLETE/,
  );
  expect(stdout).toMatch(/Stand-ins.*\n +AWS::RDS::DBInstance +Database/);
  expect(stdout + stderr).not.toContain('\u001b');
  expect(code).toBe(1);
});

test.each([
  ['returns', 'export const handler = async () => {};', /got no answer: .* returned/],
  ['dies', 'export const handler = async () => process.exit(1);', /got no answer: .* crashed/],
])('a provider that %s without answering is reported, not waited for', async (_, source, notice) => {
  const { stderr, code } = await rehearseIn({ 'provider.ts': source }, 'app.yaml');
  expect(stderr).toMatch(notice);
  expect(code).toBe(1);
});

test('a script and a parameter file are read however they were saved', async () => {
  const utf16 = (text: string) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`, 'utf16le');
  const { stdout } = await rehearseIn(
    {
      'app.yaml': utf16(template()),
      'values.json': utf16('[{"ParameterKey": "Names",\n"ParameterValue": "zoë"}]'),
      'script.yaml': utf16('AWS::RDS::*:\n  fail: { delete: deletion protection is on }\n'),
    },
    'app.yaml --parameters values.json --script script.yaml --json',
  );
  expect(JSON.parse(stdout).operations).toMatchObject([
    { outputs: { Team: 'zoë' } },
    { status: 'DELETE_FAILED', failures: ['Database: deletion protection is on'] },
  ]);
});

test.each([
  [{}, 'missing.yaml', /missing\.yaml/],
  [{}, 'app.yaml -p Nmaes=x', /no parameter Nmaes \(did you mean Names\?\)/],
  [{}, 'app.yaml --update Size=2', /no parameter Size/],
  [{}, 'app.yaml --attribute Database=x', /write Resource\.Attribute=VALUE/],
  [{}, 'app.yaml --account 12', /12 digits/],
  [{ 's.yaml': 'Database:\n  fial: {}' }, 'app.yaml --script s.yaml', /s\.yaml:2.*fail/],
  [
    { 'app.yaml': template().replace('provider.ts', 'gone') },
    'app.yaml',
    /Resources\.Provider\.Properties\.CodeUri: there is nothing at gone/,
  ],
  [{ 'provider.ts': 'export const = 1' }, 'app.yaml', /provider\.ts:1/],
])('unusable input exits with 2: %j %s', async (files, line, message) => {
  const { stdout, stderr, code } = await rehearseIn(files, line);
  expect(stderr).toMatch(message);
  expect({ stdout, code }).toEqual({ stdout: '', code: 2 });
});

test('local says so when its port is taken', async () => {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  const port = String(server.address().port);
  const { stderr, code } = await stackhand(['local', '--port', port]);
  expect(stderr).toContain(port);
  expect(code).toBe(2);
});

test('the column of types stays in line after a long logical id', async () => {
  const chain = `Resources:
  AQueueWithAVeryLongLogicalId: { Type: AWS::SQS::Queue }
  Short: { Type: AWS::SQS::Queue, DependsOn: AQueueWithAVeryLongLogicalId }`;
  const { stdout } = await rehearseIn({ 'app.yaml': chain }, 'app.yaml');
  const columns = stdout.split('\n').map((line) => line.indexOf('AWS::SQS::Queue'));
  expect(new Set(columns.filter((column) => column >= 0)).size).toBe(1);
});
