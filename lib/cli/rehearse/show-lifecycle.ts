// Prints the operations of `stackhand rehearse` as they happen, and their summary.

import type { StackEvent } from '@aws-sdk/client-cloudformation';
import { isCustomResource, isStacksOwn } from '../../cfn/index.ts';
import {
  type LifecycleListener,
  type LogLine,
  listStackTree,
  type Notice,
  type PlayedLifecycle,
  type RehearsedOperation,
  type Scenario,
  type StandInResource,
} from '../../rehearsal/index.ts';
import { createStackEventFormatter } from '../stack-event-line.ts';
import { note, paint, print, safe, safeLine, statusStyle, table } from '../terminal.ts';
import { showLog } from './notices.ts';
import type { AccountFlags } from './options.ts';

const LOG_LINES_ON_FAILURE = 20;
const NAMES_PER_TYPE = 8;

/** Prints each operation as it happens. With `json`, it prints to standard error. */
export function createLifecyclePrinter(
  scenario: Scenario,
  { json, logs }: { json?: boolean; logs?: boolean },
): LifecycleListener {
  const { rehearsal, emulator } = scenario;
  const [write, stream] = json ? [note, process.stderr] : [print, process.stdout];
  const formatEvent = createStackEventFormatter(stream);
  const prefixes = new Map<string, string>();
  let root = { name: '', id: '' };
  let logsBefore = 0;

  rehearsal.onEvent((event: StackEvent) => {
    const { StackId = '', StackName } = event;
    if (StackName === root.name) root.id = StackId;
    // A nested stack's own status events are skipped, because its parent has an event for each.
    if (!root.id || (StackId !== root.id && isStacksOwn(event))) return;
    if (!prefixes.has(StackId)) {
      for (const { stackId, path } of listStackTree(emulator, root.id)) prefixes.set(stackId, [...path, ''].join('/'));
    }
    write(`  ${formatEvent(event, prefixes.get(StackId) ?? `${StackName}/`)}`);
  });

  return {
    begins(operation, name) {
      root = { name, id: '' };
      logsBefore = rehearsal.logs.length;
      write(paint('bold', `${operation.replace(/^./, (first) => first.toUpperCase())} ${safeLine(name)}`, stream));
    },
    ends({ succeeded, changed, outputs }) {
      const rows = Object.entries(outputs).map(([name, value]) => [`Output ${name}`, safeLine(value)]);
      if (!changed) write(succeeded ? '  No updates are to be performed.' : '  CloudFormation refused the call.');
      else if (rows.length > 0) write(table(rows, '  '));
      const lastLines =
        succeeded || logs ? [] : distinct(rehearsal.logs.slice(logsBefore)).slice(-LOG_LINES_ON_FAILURE);
      if (lastLines.length > 0) note('The last that functions logged (--logs shows all):');
      for (const line of lastLines) showLog(line);
      write('');
    },
  };
}

/** Drops repeats, because each of Lambda's retries logs the same lines. */
function distinct(lines: LogLine[]): LogLine[] {
  return [...new Map(lines.map((line) => [`${line.function} ${line.text}`, line])).values()];
}

/** CloudFormation's reasons for a failure that an account with the right contents would not have. */
const MISSING_FROM_ACCOUNT =
  /No export named|No transform named|there is no stack \S+ with an output|NoSuch(Bucket|Key)|specified key does not exist|S3 object does not exist|Unable to fetch parameters|\] cannot be found|can't find the specified secret|Function not found|Topic does not exist/;

/** The flags that would make some of the stand-ins real. */
function suggestFlags(standIns: StandInResource[], { python, moto }: AccountFlags): string[] {
  const types = standIns.map(({ type }) => type).filter((type) => !isCustomResource(type));
  const hasFunction = types.includes('AWS::Lambda::Function');
  const hasOther = types.some((type) => !/^AWS::(Lambda|CloudFormation|CDK|Serverless)::/.test(type));
  return [
    ...(hasFunction && !python ? ['--python runs Python functions.'] : []),
    ...(hasOther && !moto ? ['--moto creates the types that moto has.'] : []),
  ];
}

export function showSummary(
  { operations, standIns, notices, leaked = [] }: PlayedLifecycle & { notices: readonly Notice[] },
  flags: AccountFlags,
): void {
  if (standIns.length > 0) {
    const rows = [...Map.groupBy(standIns, ({ type }) => type)].map(([type, group]) => {
      const names = group.map(({ path }) => path.slice(1).join('/'));
      const more = names.length > NAMES_PER_TYPE ? ` and ${names.length - NAMES_PER_TYPE} more` : '';
      return [safeLine(type), safeLine(names.slice(0, NAMES_PER_TYPE).join(', ')) + more];
    });
    print(
      `${paint('bold', 'Stand-ins')}: nothing was made for these, and their attributes were invented (see --attribute)`,
    );
    print(table(rows, '  '));
    print(
      suggestFlags(standIns, flags)
        .map((line) => `  ${line}\n`)
        .join(''),
    );
  }
  print(paint('bold', 'Result'));
  for (const result of operations) showResult(result);
  if (!flags.stubMissing && operations.some(({ failures }) => MISSING_FROM_ACCOUNT.test(failures.join())))
    print('  If your account holds what is missing, deploy it with --before TEMPLATE, or add --stub-missing.');
  for (const name of leaked) print(`  ${paint('red', 'leaked')}: ${safeLine(name)}`);
  const counts = [...Map.groupBy(notices, ({ kind }) => kind)].map(([kind, group]) => `${group.length} ${kind}`);
  if (counts.length > 0) print(`  ${paint('yellow', 'notices')}: ${counts.join(', ')} (above, on standard error)`);
}

function showResult({ operation, stack, status, succeeded, changed, failures }: RehearsedOperation): void {
  const idle = succeeded && !changed;
  print(
    `  ${operation} ${safeLine(stack)}: ${idle ? 'no changes' : paint(succeeded ? statusStyle(status) : 'red', status)}`,
  );
  for (const failure of idle ? [] : failures) print(`    ${safe(failure).replaceAll('\n', '\n    ')}`);
}
