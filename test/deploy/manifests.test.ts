import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { guessStackName, readSource } from '../../lib/deploy/source.ts';
import { InputError } from '../../lib/input/errors.ts';
import { parseDocuments } from '../../lib/input/files/index.ts';
import { findSchemaIssues } from '../../lib/input/index.ts';
import { packagePath } from '../../lib/platform/package-root.ts';
import { writeTemplate } from '../../lib/template/public.ts';
import { longForm } from '../../lib/template/short-forms.ts';
import { folderWith } from '../support/cli.ts';
import { blockWith } from '../support/docs.ts';

const SITE = blockWith('docs/manifests.md', '# site.yaml');

const manifest = (kind: string, name: string, spec = '{}', metadata = '') =>
  `apiVersion: stackhand/v1\nkind: ${kind}\nmetadata: { name: ${name}${metadata} }\nspec: ${spec}\n---\n`;
const object = (name: string, more = 'Body: x') => manifest('S3Object', name, `{ Bucket: assets, Key: k, ${more} }`);

async function read(files: Record<string, string | Buffer>, paths = ['.']) {
  const folder = folderWith(files);
  const warnings: string[] = [];
  const relative = (text: string) => text.replaceAll(`${folder}/`, '');
  try {
    const given = paths.map((path) => join(folder, path));
    const { template } = await readSource(given, 'stackhand', (warning) => warnings.push(relative(warning)));
    return { template, warnings };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return { errors: relative(error.message).split('\n'), warnings };
  }
}

describe('translation', () => {
  test('respells a SecureString reference for a custom resource, and not for a native one', async () => {
    const reference = '"{{resolve:ssm-secure:/token}}"';
    const native = manifest('AWS::RDS::DBInstance', 'db', `{ MasterUserPassword: ${reference} }`);
    const { Resources } = (await read({ 'a.yaml': object('file', `Body: ${reference}`) + native })).template;
    expect(Resources.file.Properties.Body).toBe('{{stackhand:ssm-secure:/token}}');
    expect(Resources.db.Properties.MasterUserPassword).toBe('{{resolve:ssm-secure:/token}}');
  });

  test("keeps a decimal's spelling, and starts a nested path at the manifest's folder", async () => {
    const job = manifest('AWS::Glue::Job', 'job', '{ GlueVersion: 4.0, Command: { ScriptLocation: job.py } }');
    const { template, warnings } = await read({ 'in/a.yaml': job + manifest('Parameter', 'v', '{ Default: 8.0 }') });
    expect(writeTemplate(template)).toMatch(/"Default":8\.0.*"GlueVersion":4\.0.*\/in\/job\.py"/);
    expect(warnings).toEqual([]);
  });

  test("the manual's manifests make one template", async () => {
    expect((await read({ 'site.yaml': SITE })).template).toEqual({
      AWSTemplateFormatVersion: '2010-09-09',
      Resources: {
        assets: { Type: 'AWS::S3::Bucket', Properties: {} },
        siteConfig: {
          Type: 'Custom::S3Object',
          Properties: {
            ServiceToken: { 'Fn::ImportValue': 'stackhand-resources' },
            Bucket: { Ref: 'assets' },
            Key: 'config.json',
            Json: { theme: 'dark' },
          },
        },
      },
      Outputs: { config: { Value: { 'Fn::GetAtt': ['siteConfig', 'Arn'] } } },
    });
  });

  const documents = SITE.split('---\n');
  const values = parseDocuments(SITE, { tag: longForm }).map(({ value }) => value);
  test.each<[string, Record<string, string | Buffer>]>([
    ['a BOM and CRLF', { 'a.yaml': `\uFEFF${SITE.replaceAll('\n', '\r\n')}` }],
    ['UTF-16', { 'a.yml': Buffer.from(`\uFEFF${SITE}`, 'utf16le') }],
    ['empty documents', { 'a.yaml': `---\n# none\n---\n${SITE}---\n`, 'b.yaml': '' }],
    ['another order, in subfolders', Object.fromEntries(documents.map((text, n) => [`${9 - n}/m.YAML`, text]))],
    ['a JSON list', { 'a.json': JSON.stringify(values) }],
    ['a Kubernetes List', { 'a.json': JSON.stringify({ apiVersion: 'v1', kind: 'List', items: values }) }],
    ["a project's other files", { 'a.yaml': SITE, 'tsconfig.json': '{ // x\n}', 'node_modules/x/a.yaml': SITE }],
  ])('%s make no difference', async (_, files) => {
    expect(JSON.stringify(await read(files))).toBe(JSON.stringify(await read({ 'site.yaml': SITE })));
  });

  test('a file that is named twice, or a folder that links to itself, is read once', async () => {
    const folder = folderWith({ 'site.yaml': SITE });
    symlinkSync(folder, join(folder, 'loop'));
    const { template } = await readSource([folder, join(folder, 'site.yaml')], 'stackhand', () => {});
    expect(Object.keys(template.Resources ?? {})).toEqual(['assets', 'siteConfig']);
  });

  test('names in Fn::Sub are translated, but not its own variables, escapes or pseudo parameters', async () => {
    const body =
      'Body: !Sub ["${my-env} ${my-file.Arn} ${!my-env} ${own-name} ${AWS::Region}", { own-name: !Ref my-env }]';
    const { template } = await read({
      'a.yaml': manifest('Parameter', 'my-env') + object('my-file') + object('b', body),
    });
    expect(template?.Parameters).toEqual({ myEnv: { Type: 'String' } });
    expect(template?.Resources?.b?.Properties?.Body).toEqual({
      'Fn::Sub': ['${myEnv} ${myFile.Arn} ${!my-env} ${own-name} ${AWS::Region}', { 'own-name': { Ref: 'myEnv' } }],
    });
  });

  test("metadata becomes the resource's attributes", async () => {
    const metadata =
      ', dependsOn: [my-file], deletionPolicy: Retain, labels: { app: web }, annotations: { Owner: ops }';
    const { template } = await read({ 'a.yaml': object('my-file') + manifest('WaitHandle', 'gate', '', metadata) });
    expect(template?.Resources?.gate).toEqual({
      Type: 'Custom::WaitHandle',
      DependsOn: ['myFile'],
      DeletionPolicy: 'Retain',
      UpdateReplacePolicy: 'Retain',
      Metadata: { Owner: 'ops', Labels: { app: 'web' } },
      Properties: { ServiceToken: { 'Fn::ImportValue': 'stackhand-waits' } },
    });
  });

  test('a spec is validated as the provider will see it', async () => {
    const wait = '{ Handle: "{{resolve:ssm:handle}}", Timeout: 60, Count: "3", ServiceTimeout: 120 }';
    const { errors, warnings } = await read({
      'a.yaml': object('a', 'Body: 1.10') + manifest('WaitCondition', 'w', wait),
    });
    expect(errors).toBeUndefined();
    expect(warnings).toEqual([expect.stringMatching(/^a.yaml:4:\d+: spec.Body: 1.10 is read as the number 1.1/)]);
  });
});

describe('errors', () => {
  test('each is listed with its file and line, as in the manual', async () => {
    const { errors } = await read({ 'site.yaml': SITE.replace('Key:', 'Kye:'), 'z.yaml': manifest('S3Objct', 'z') });
    expect(errors).toEqual([
      'site.yaml:11:1: spec: Key is required',
      blockWith('docs/manifests.md', 'spec.Kye').replace('error: ', '').trim(),
      'z.yaml:2:1: kind: there is no kind S3Objct (did you mean S3Object?)',
    ]);
  });

  test.each([
    [object('a').replace('/v1', '/v2'), 'a.yaml:1:1: apiVersion: must be "stackhand/v1"'],
    [object('a.b'), 'metadata.name: write up to 200 ASCII letters'],
    [object('a') + object('a'), 'a.yaml:8:13: metadata.name: the name a is taken at a.yaml:3'],
    [object('a-b') + object('aB'), 'gives the same logical id as a-b'],
    [object('a').replace('---\n', '') + object('b'), 'Is a --- missing?'],
    [object('file') + object('b', 'Body: !Ref fil'), 'spec.Body: no manifest is named fil (did you mean file?)'],
    [object('a', 'Body: !Ref b') + object('b', 'Body: !Sub "${a}"'), 'these wait for each other: a -> b -> a'],
    [object('a', 'Body: !If [c, x, y]'), 'a manifest cannot use Fn::If'],
    [object('a', 'Body: [x]'), 'spec.Body: must be string'],
    [object('a', 'Body: x, ServiceTimeout: 7200'), 'spec.ServiceTimeout: must be <= 3600'],
    [object('a') + manifest('Parameter', 'p', '{}', ', deletionPolicy: Retain'), 'a Parameter has no deletionPolicy'],
    [manifest('AWS::S3::Buckit', 'a'), 'AWS has no resource type AWS::S3::Buckit'],
    [manifest('Parameter', 'a'), 'the manifests describe no resource'],
    [manifest('Provider', 'a', '{ source: gone.ts }'), 'a.yaml:4:9: spec.source: gone.ts could not be loaded'],
    [`${object('a')}just text`, 'a.yaml:6:1: must be object'],
    ['', 'there are no manifests'],
  ])('%#: %s', async (text, message) => {
    expect((await read({ 'a.yaml': text })).errors?.join('\n')).toContain(message);
  });

  test('a template does not mix with manifests', async () => {
    const files = { 'a.yaml': object('a'), 't.yaml': 'Resources: {}' };
    expect((await read(files, ['a.yaml', 't.yaml'])).errors).toEqual([
      't.yaml is a template, which -f takes only on its own',
    ]);
    expect((await read(files)).warnings).toEqual([expect.stringContaining('t.yaml is a template')]);
  });
});

describe("a user's own kinds", () => {
  const USERS = blockWith('docs/manifests.md', '# users.yaml');
  const provider = (more = '') => `
    import { createProvider, defineResource } from ${JSON.stringify(packagePath('lib/index.ts'))};
    const schema = {
      type: 'object',
      definitions: { flag: { type: 'boolean' } },
      properties: { Name: { type: 'string' }, Admin: { $ref: '#/definitions/flag' } },
    } as const;
    export const handler = createProvider([defineResource({ type: 'Custom::User', schema, create: () => ({ id: 'x' }), ${more} })]);`;

  test("take their service token from the provider's export", async () => {
    const { template } = await read({ 'users.yaml': USERS, 'provider.ts': provider() });
    expect(template?.Resources?.ada).toEqual({
      Type: 'Custom::User',
      Properties: { ServiceToken: { 'Fn::ImportValue': 'stackhand-provider' }, Name: 'ada', Admin: true },
    });
  });

  test('are checked by their own schema, which only warns if a prepare hook comes first', async () => {
    const faulty = USERS.replace('Admin: true', 'Admin: sometimes');
    const message = 'users.yaml:15:3: spec.Admin: must be boolean';
    expect((await read({ 'users.yaml': faulty, 'provider.ts': provider() })).errors).toEqual([message]);
    const prepared = await read({ 'users.yaml': faulty, 'provider.ts': provider('prepare: ({ props }) => props') });
    expect(prepared.warnings).toEqual([expect.stringContaining(message)]);
  });
});

describe('the schemas for editors', () => {
  const listErrors = (name: string, value: unknown) =>
    findSchemaIssues(JSON.parse(readFileSync(packagePath('dist/schemas', name), 'utf8')), value).map(({ path }) =>
      path.join('.'),
    );

  test("accept the manual's manifests and point at a wrong property", () => {
    const check = (text: string) =>
      parseDocuments(text, { tag: longForm }).flatMap(({ value }) => listErrors('manifest.json', value));
    expect(check(SITE)).toEqual([]);
    expect(check(object('a', 'Body: x, Typo: 1'))).toEqual(['spec.Typo']);
  });

  test('cover stackhand.yaml', () => {
    expect(listErrors('stackhand.json', { logRetentionDays: 2, alarms: 'ops@example.com' })).toEqual([
      'logRetentionDays',
    ]);
  });
});

test.each([
  ['infra/my_app.prod.yaml', 'my-app-prod'],
  ['infra/shop/template.yaml', 'shop'],
])('the stack of %s is %s', (path, name) => {
  expect(guessStackName([path])).toBe(name);
});

test.each([[['-']], [['a.yaml', 'b.yaml']], [['2024.yaml']]])('%j names no stack', (paths) => {
  expect(() => guessStackName(paths)).toThrow('--stack NAME');
});

test.each([
  [object('a', 'Json: { list: [1, null] }'), /^a.yaml:4:\d+: spec.Json.list\[1\]: CloudFormation takes no null/],
  [manifest('AWS::SQS::Queue', 'a', '\n  Tags:'), /^a.yaml:5:3: spec.Tags: CloudFormation takes no null/],
  [manifest('AWS::SQS::Queue', 'a', '{}', ', deletionPolicy: Snapshot'), /^a.yaml:3:.*has no snapshots/],
  [manifest('AWS::SQS::Queue', 'a', '{}', ', dependsOn: [p]'), /^a.yaml:3:.*p is a Parameter/],
  [object('a', 'Body: !GetAtt p.Value'), /^a.yaml:4:.*p is a Parameter/],
  [object('a', 'Body: !Sub "${p} ${p.Value}"'), /^a.yaml:4:.*p is a Parameter/],
])('what CloudFormation would refuse is a error with a place: %s', async (text, error) => {
  const { errors } = await read({ 'a.yaml': text + manifest('Parameter', 'p') });
  expect(errors).toEqual([expect.stringMatching(error)]);
});
