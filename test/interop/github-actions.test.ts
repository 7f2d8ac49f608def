import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parseDocument } from '../../lib/input/files/index.ts';
import { packagePath } from '../../lib/platform/index.ts';
import { sharedAccount } from '../deploy/support.ts';
import { folderWith, run } from '../support/cli.ts';

const WORKFLOW = packagePath('templates/examples/github-actions/stackhand.yml');
const account = sharedAccount();

test('actionlint finds nothing in the example workflow', async () => {
  expect(await run(packagePath('.tools/bin/actionlint'), [WORKFLOW])).toMatchObject({ code: 0, stdout: '' });
});

test("the workflow's steps deploy the change set that was reviewed, and nothing else", async () => {
  const { env, jobs } = parseDocument(readFileSync(WORKFLOW, 'utf8')).value;
  const cwd = folderWith({ 'package.json': '{}', 'node_modules/.bin/.keep': '' });
  symlinkSync(packagePath('bin/stackhand.js'), join(cwd, 'node_modules/.bin/stackhand'));
  const play = (job: string, name: string) =>
    run('bash', ['-e', '-c', jobs[job].steps.find((step) => step.name === name).run], {
      cwd,
      env: {
        ...account.aws.environment,
        npm_config_offline: 'true',
        STACK: env.STACK,
        TEMPLATE: env.TEMPLATE,
        RUNNER_TEMP: cwd,
      },
    });
  const plan = async (TableName: string, DisplayName: string) => {
    const Resources = {
      Orders: { Type: 'AWS::DynamoDB::Table', Properties: { TableName } },
      News: { Type: 'AWS::SNS::Topic', Properties: { DisplayName } },
    };
    writeFileSync(join(cwd, env.TEMPLATE), JSON.stringify({ Resources }));
    return [(await play('plan', 'Plan')).code, readFileSync(join(cwd, 'plan.md'), 'utf8')];
  };

  expect(await plan('orders', 'a')).toEqual([0, expect.stringContaining('### Create `app`: 2 to add')]);
  expect(await play('apply', 'Apply')).toMatchObject({ code: 0, stdout: expect.stringContaining('CREATE_COMPLETE') });

  expect(await plan('orders', 'a')).toEqual([0, '### No changes to `app`\n']);
  expect(await play('apply', 'Apply')).toMatchObject({ code: 0, stdout: 'The plan had no changes\n' });

  expect(await plan('renamed', 'a')).toEqual([1, expect.stringContaining('Stopped by --fail-on data-loss')]);

  // Another pull request is merged between this one's plan and its merge.
  expect(await plan('orders', 'b')).toEqual([0, expect.stringContaining('`a` → `b`')]);
  const reviewed = readFileSync(join(cwd, 'plan.json'));
  await plan('orders', 'c');
  expect(await play('apply', 'Apply')).toMatchObject({ code: 0, stdout: expect.stringContaining('UPDATE_COMPLETE') });
  writeFileSync(join(cwd, 'plan.json'), reviewed);
  expect(await play('apply', 'Apply')).toMatchObject({ code: 1, stderr: expect.stringContaining('plan again') });
});
