// The options and the output that `install`, `plan`, `apply` and `delete` share.
import type { Command } from 'commander';
import { isFailure } from '../../cfn/index.ts';
import type { DeployProgress, DeploySessionOptions } from '../../deploy/index.ts';
import { DEFAULT_NAMESPACE } from '../../platform/index.ts';
import { type AwsOptions, clientConfig, withAwsOptions } from '../options.ts';
import { createStackEventFormatter, type StackEventFormatter } from '../stack-event-line.ts';
import { note, paint, print, safeJson, safeLine, warn } from '../terminal.ts';

export interface SessionFlags extends AwsOptions {
  namespace: string;
  json?: boolean;
}

export function withSessionOptions(command: Command): Command {
  return withAwsOptions(command)
    .option('--namespace <name>', 'which install of the platform', DEFAULT_NAMESPACE)
    .option('--json', 'print the result as JSON');
}

const ERASE_LINE = '\r\u001b[2K';
let hasTransientLine = false;

/** Erases the transient line, if the terminal shows one. */
export function clearProgress(): void {
  if (hasTransientLine) process.stderr.write(ERASE_LINE);
  hasTransientLine = false;
}

/** Shows a line that the next one overwrites. Nothing is written when standard error is not a terminal. */
function showTransientLine(text: string): void {
  const { stderr } = process;
  if (!stderr.isTTY) return;
  stderr.write(paint('dim', text.slice(0, (stderr.columns || 80) - 1), stderr));
  hasTransientLine = true;
}

function showProgress(progress: DeployProgress, everyEvent: boolean, formatEvent: StackEventFormatter): void {
  const { stderr } = process;
  clearProgress();
  if (progress.kind === 'event') {
    const { event, prefix } = progress;
    if (everyEvent || isFailure(event.ResourceStatus)) note(formatEvent(event, prefix));
    else showTransientLine(safeLine(`  ${event.LogicalResourceId} ${event.ResourceStatus}`));
  } else if (progress.kind === 'warning') warn(progress.message);
  else if (progress.kind === 'done') note(`${paint('green', '✓', stderr)} ${safeLine(progress.message)}`);
  else if (progress.minor) showTransientLine(safeLine(progress.message));
  else note(safeLine(progress.message));
}

/** Without `everyEvent`, only failures stay on the screen, and a stack's other events are transient lines. */
export function toSessionOptions(flags: SessionFlags, { everyEvent = true } = {}): DeploySessionOptions {
  const formatEvent = createStackEventFormatter(process.stderr);
  return {
    clientConfig: clientConfig(flags),
    namespace: flags.namespace,
    onProgress: (progress) => showProgress(progress, everyEvent, formatEvent),
  };
}

/** Wraps a command's action, so that an error is not printed at the end of a transient line. */
export function withProgressCleared<Args extends unknown[]>(action: (...args: Args) => Promise<void>): typeof action {
  return (...args) => action(...args).finally(clearProgress);
}

/** Prints a result as JSON if that was asked for, and otherwise as text. */
export function printResult({ json }: SessionFlags, result: object, text: () => string): void {
  clearProgress();
  const output = json ? safeJson(result) : text();
  if (output) print(output);
}
