// npm run test:aws takes the demo's steps in the account and region that the SDK's usual settings name, and then gives
// a verdict on each assumption at the top of docs/assumptions.md. It installs the platform under a namespace of its
// own, so that an install already there is not touched, and removes all that it made.

import { randomBytes } from 'node:crypto';
import { messageOf } from '../lib/aws/log.ts';
import { createTerminalReporter } from '../lib/cli/demo/reporter.ts';
import { runDemo } from '../lib/cli/demo/steps.ts';
import { demoConfig } from '../lib/cli/demo/target.ts';
import { createStackEventFormatter } from '../lib/cli/stack-event-line.ts';
import { note, paint, print, safe } from '../lib/cli/terminal.ts';
import { type DeployProgress, install, openSession, remove } from '../lib/deploy/index.ts';
import { openProbeAccount, supportStackName } from './test-aws/probe-account.ts';
import { ProbeStack } from './test-aws/probe-stack.ts';
import { PROBES } from './test-aws/probes.ts';
import { deleteStack } from './test-aws/stacks.ts';
import { formatVerdict, notChecked, runProbe } from './test-aws/verdicts.ts';
import { deployWebhook } from './test-aws/webhook.ts';

const namespace = `test-${randomBytes(4).toString('hex')}`;
const names = { namespace, stackName: `${namespace}-demo` };
const webhookStack = `${namespace}-webhook`;
const clientConfig = { maxAttempts: 8 };
const formatEvent = createStackEventFormatter(process.stderr);
const options = { namespace, clientConfig, onProgress };
const session = openSession(options);

function onProgress(progress: DeployProgress): void {
  if (progress.kind !== 'event') note(safe(progress.message));
  else if (progress.event.ResourceStatus?.endsWith('FAILED')) note(formatEvent(progress.event));
}

async function attempt(what: string, work: () => Promise<unknown>): Promise<void> {
  try {
    await work();
  } catch (error) {
    note(`${paint('red', `${what} failed:`, process.stderr)} ${safe(messageOf(error))}`);
    process.exitCode = 1;
  }
}

async function printVerdicts(): Promise<void> {
  print(paint('bold', '\nThe assumptions at the top of docs/assumptions.md'));
  // Some probes fail a resource on purpose, so their session reports no events.
  const account = await openProbeAccount(openSession({ namespace, clientConfig })).catch((error) => {
    for (const name of Object.keys(PROBES)) print(formatVerdict(name, notChecked(error)));
    throw error;
  });
  if (account.emulator) {
    print(`${account.emulator} is not AWS. A verdict here shows only that the probe runs, and settles nothing.`);
  }
  for (const [name, probe] of Object.entries(PROBES)) {
    const stack = new ProbeStack(account, name);
    const result = await runProbe(probe, account, stack);
    print(formatVerdict(name, result));
    const isFailure = account.emulator ? result.verdict === 'not checked' : result.verdict !== 'holds';
    if (isFailure) process.exitCode = 1;
    await attempt(`Deleting ${stack.name}`, () => stack.delete());
  }
  print();
}

print(`Testing under the namespace ${namespace}. If this is cut short, delete the stacks ${names.stackName},`);
print(`${webhookStack} and ${namespace}-probe-*, forcing the deletion if a Custom::Probe fails. Then run:`);
print(`stackhand install --remove --purge --namespace ${namespace}\n`);

await attempt('The test', async () => {
  const messages = await deployWebhook(session, webhookStack);
  await install({ ...options, config: demoConfig(names), testRoutes: false });
  await runDemo({ ...names, clientConfig, messages }, createTerminalReporter());
});
// The probes run after a failed demo too, because a verdict may explain that failure.
await attempt('Probing', printVerdicts);
for (const name of [names.stackName, webhookStack, supportStackName(namespace)]) {
  await attempt(`Deleting ${name}`, () => deleteStack(session, name));
}
await attempt('Removing the platform', () => remove({ ...options, purge: true }));

if (!process.exitCode) print(paint('green', 'Every step went as it should, and all that was made is removed.'));
