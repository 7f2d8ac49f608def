// A deployed Python provider gets rescue, and then moves to Stackhand as docs/migrating.md says.
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { SSM } from '@aws-sdk/client-ssm';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { packagePath } from '../../lib/platform/index.ts';
import { type Rehearsal, rehearse } from '../../lib/rehearsal/public.ts';
import { folderWith, stackhand } from '../support/cli.ts';
import { blockWith } from '../support/docs.ts';
import { linkPackage } from '../support/project.ts';

let aws: Rehearsal;
beforeAll(async () => {
  aws = await rehearse({ python: packagePath('.tools/bin/python') });
});
afterAll(() => aws.close());

const PROVIDER = `import os, time
import boto3, cfnresponse

def handler(event, context):
    name, value = (event['ResourceProperties'][key] for key in ('Name', 'Value'))
    if value == 'raise':
        raise KeyError('no such team')
    if value == 'exit':
        os._exit(3)
    if value == 'hang':
        time.sleep(1000)
    if event['RequestType'] == 'Delete':
        boto3.client('ssm').delete_parameter(Name=name)
    else:
        boto3.client('ssm').put_parameter(Name=name, Value=value, Type='String', Overwrite=True)
    cfnresponse.send(event, context, cfnresponse.SUCCESS, {}, event.get('PhysicalResourceId'))
`;

/** conda-forge lacks crhelper, so this makes ids as it does. See docs/assumptions.md#settled-assumptions. */
const LIKE_CRHELPER = PROVIDER.replace('import os,', 'import os, random, string,').replace(
  "event.get('PhysicalResourceId')",
  `$& or '%s_%s_%s' % (event['StackId'].split('/')[1], event['LogicalResourceId'],
        ''.join(random.choices(string.ascii_uppercase + string.digits, k=8)))`,
);
const WITH_OWN_IDS = PROVIDER.replace("event.get('PhysicalResourceId')", "$& or 'setting-%d' % time.time()");

const inPython = (InlineCode: string) => ({
  Metadata: { Stackhand: { Rescue: true } },
  Properties: { Runtime: 'python3.13', InlineCode },
});

function deploy(name: string, { Metadata, Properties }, setting: object, folder?: string) {
  const Policies = [{ Statement: [{ Effect: 'Allow', Action: 'ssm:*', Resource: '*' }] }];
  const Resources = {
    Fn: {
      Type: 'AWS::Serverless::Function',
      Metadata,
      Properties: { Handler: 'index.handler', Timeout: 30, Policies, ...Properties },
    },
    Setting: { Type: 'Custom::Setting', Properties: { ServiceToken: { 'Fn::GetAtt': ['Fn', 'Arn'] }, ...setting } },
  };
  return aws.deploy({ name, folder, template: { Transform: ['Stackhand', 'AWS::Serverless-2016-10-31'], Resources } });
}

test.each([
  ['import', 'import no_such_module', /Runtime.ImportModuleError.*no_such_module/],
  ['raise', PROVIDER, /KeyError.*no such team/],
  ['exit', PROVIDER, /Runtime.ExitError/],
  ['hang', PROVIDER, /timed out/],
])("Rescue gives CloudFormation Lambda's error, and the stack rolls back: %s", async (Value, code, cause) => {
  const startedAt = aws.now();
  const stack = await deploy(Value, inPython(code), { Name: `/${Value}`, Value });
  expect([stack.status, stack.failures[0]]).toEqual(['ROLLBACK_COMPLETE', expect.stringMatching(cause)]);
  expect(aws.now() - startedAt).toBeLessThan(5 * 60_000);
});

test.each([
  ['cfn-response', PROVIDER, /\[\$LATEST\]/],
  ['like-crhelper', LIKE_CRHELPER, /^like-crhelper_Setting_[A-Z0-9]{8}$/],
  ['own-ids', WITH_OWN_IDS, /^setting-\d+$/],
])('a rescued provider is ported: swap, update, rollback, delete (%s)', async (name, code, idPattern) => {
  const folder = folderWith({ 'provider.ts': blockWith('docs/migrating.md', 'Custom::Setting') });
  linkPackage(folder);
  symlinkSync(packagePath('node_modules/@aws-sdk'), join(folder, 'node_modules/@aws-sdk'));
  expect((await stackhand(['build', 'provider.ts'], { cwd: folder })).code).toBe(0);
  const ported = {
    Metadata: { Stackhand: { Provider: true } },
    Properties: { Runtime: 'nodejs24.x', CodeUri: 'dist/provider' },
  };
  const readValue = async () =>
    (await new SSM(aws.clientConfig).getParameters({ Names: ['/ported'] })).Parameters?.[0]?.Value;
  const change = async (provider, Value: unknown) => {
    const { status, resources } = await deploy(name, provider, { Name: '/ported', Value }, folder);
    return [status, resources.Setting.physicalId, await readValue()];
  };

  const [, id] = await change(inPython(code), 'one');
  expect(id).toMatch(idPattern);
  expect(await change(inPython(code), 'raise')).toEqual(['UPDATE_ROLLBACK_COMPLETE', id, 'one']);
  expect(await change(inPython(code), 'two')).toEqual(['UPDATE_COMPLETE', id, 'two']);
  expect(await change(ported, 'two')).toEqual(['UPDATE_COMPLETE', id, 'two']);
  expect(await change(ported, 'one')).toEqual(['UPDATE_COMPLETE', id, 'one']);
  expect(await change(ported, ['no text'])).toEqual(['UPDATE_ROLLBACK_COMPLETE', id, 'one']);
  const stack = await deploy(name, ported, { Name: '/ported', Value: 'three' }, folder);
  expect([(await stack.delete()).status, await readValue()]).toEqual(['DELETE_COMPLETE', undefined]);
});
