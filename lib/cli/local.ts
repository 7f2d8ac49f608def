import type { Command } from 'commander';
import { startRehearsal, watchProbe } from '../rehearsal/index.ts';
import { exitOnInterrupt } from './interrupt.ts';
import { integerBetween, withExamples } from './options.ts';
import { showLog, showNotice } from './rehearse/notices.ts';
import {
  type AccountFlags,
  findConfigFile,
  OPEN_GRANT_NOTE,
  toRehearseOptions,
  withAccountOptions,
} from './rehearse/options.ts';
import { readScripts } from './rehearse/scripts.ts';
import { createStackEventFormatter } from './stack-event-line.ts';
import { note, print } from './terminal.ts';

interface Flags extends AccountFlags {
  port: number;
  install: boolean;
  script?: string;
  strict?: boolean;
}

export function configure(command: Command): void {
  command
    .option('--port <port>', 'the port on 127.0.0.1; 0 picks a free one', integerBetween(0, 65_535), 4580)
    .option('--no-install', 'start with an empty account')
    .option('--strict', 'fail a custom resource that would be a stand-in')
    .option('--script <file>', 'attributes, failures and signals for resources; see docs/reference/rehearsal.md');
  withExamples(withAccountOptions(command), [
    'stackhand local --port 4580',
    'aws --endpoint-url http://127.0.0.1:4580 cloudformation describe-stacks',
  ]).action(serve);
}

async function serve(flags: Flags): Promise<void> {
  const scripts = await readScripts(flags.script, {});
  exitOnInterrupt();
  const options = {
    ...toRehearseOptions(flags),
    port: flags.port,
    install: flags.install,
    strict: flags.strict,
  };
  const { rehearsal, emulator } = await startRehearsal(options, { requireCode: true });
  if (flags.probe)
    await watchProbe(rehearsal, emulator).catch(async (error) => {
      await rehearsal.close();
      throw error;
    });
  for (const [target, script] of scripts) rehearsal.script(target, script);
  for (const notice of rehearsal.notices) showNotice(notice);
  rehearsal.onNotice(showNotice);
  if (flags.logs) rehearsal.onLog(showLog);
  const formatEvent = createStackEventFormatter(process.stderr);
  rehearsal.onEvent((event) => {
    const prefix = event.LogicalResourceId === event.StackName ? '' : `${event.StackName}/`;
    note(formatEvent(event, prefix));
  });

  print(`Listening on ${rehearsal.endpoint}`);
  const settings = Object.entries(rehearsal.environment).map(([name, value]) => `${name}=${value}`);
  note(`To use it: export ${settings.join(' ')}`);
  note(`Give the AWS CLI --endpoint-url ${rehearsal.endpoint} too: without it, version 1 can send SQS calls to AWS.`);
  if (flags.install && !findConfigFile(flags)) note(OPEN_GRANT_NOTE);
  note('Everything here is gone when this stops (Ctrl-C).');
}
