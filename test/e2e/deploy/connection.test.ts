import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { folderWith, stackhand } from '../../support/cli.ts';
import { startLocal } from '../../support/local.ts';

const APP = `
Transform: Stackhand
Resources:
  File:
    Type: Custom::S3Object
    Properties: { Bucket: !Ref Bucket, Key: a, Body: a }
  Bucket: { Type: AWS::S3::Bucket }
Outputs:
  Arn: { Value: !GetAtt File.Arn }
`;

/** A folder with its own shared configuration, and an environment in which nothing else says where to go. */
function home(files: Record<string, string>, endpoint = 'http://127.0.0.1:9') {
  const cwd = folderWith({ config: '', ...files });
  const env = {
    AWS_CONFIG_FILE: join(cwd, 'config'),
    AWS_SHARED_CREDENTIALS_FILE: join(cwd, 'credentials'),
    AWS_ENDPOINT_URL: endpoint,
    AWS_REGION: undefined,
    AWS_DEFAULT_REGION: undefined,
    AWS_PROFILE: undefined,
    AWS_ACCESS_KEY_ID: undefined,
    AWS_SECRET_ACCESS_KEY: undefined,
  };
  return (line: string, more = {}) => stackhand(line.split(' '), { cwd, env: { ...env, ...more } });
}

test('a profile takes each command through stackhand local, in another partition, with a boundary and a key', async () => {
  const local = await startLocal(['--no-install', '--region', 'cn-north-1']);
  onTestFinished(async () => void (await local.stop()));
  const run = home(
    {
      config: '[profile china]\nregion = cn-north-1\naws_access_key_id = test\naws_secret_access_key = test\n',
      'app.yaml': APP,
      'stackhand.yaml': JSON.stringify({
        permissionsBoundary: 'arn:aws-cn:iam::aws:policy/AdministratorAccess',
        topicKey: 'arn:aws-cn:kms:cn-north-1:123456789012:key/1234abcd-12ab-34cd-56ef-1234567890ab',
        grants: [{ stacks: ['app'], buckets: ['app-*'] }],
      }),
    },
    local.endpoint,
  );
  const json = async (line: string) => {
    const { code, stdout, stderr } = await run(`${line} --profile china --json`);
    expect(code, stdout + stderr).toBe(0);
    return JSON.parse(stdout);
  };

  expect((await run('plan -f app.yaml --profile china')).stderr).toContain('Run: stackhand install macro\n');
  expect((await json('install')).exports['stackhand-resources']).toMatch(/^arn:aws-cn:lambda:cn-north-1:/);
  const { changeSet } = await json('plan -f app.yaml');
  expect((await json(`apply --change-set ${changeSet.id} --yes`)).outputs.Arn).toMatch(/^arn:aws-cn:s3:::app-/);
  expect((await json('delete app --yes')).status).toBe('DELETE_COMPLETE');
  expect((await json('install --remove')).removed).toContain('stackhand-core');
  expect(local.output.stderr).not.toMatch(/^(denied|unsupported):/m);
});

test.each([
  ['no region', 'delete app', {}, 'Add --region'],
  ['no credentials', 'delete app --region eu-west-1', {}, 'stackhand local'],
  [
    'an endpoint that is down',
    'delete app --region eu-west-1',
    { AWS_ACCESS_KEY_ID: 'test', AWS_SECRET_ACCESS_KEY: 'test' },
    'AWS_ENDPOINT_URL is set, and nothing answers there',
  ],
])('with %s, the error says what to do', async (_, line, env, cure) => {
  expect(await home({})(line, env)).toMatchObject({ code: 1, stderr: expect.stringContaining(cure) });
});
