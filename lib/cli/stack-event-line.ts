import type { StackEvent } from '@aws-sdk/client-cloudformation';
import { isFailure } from '../cfn/index.ts';
import { paint, safeLine, statusStyle } from './terminal.ts';

const STATUS_WIDTH = 27;
const MIN_ID_WIDTH = 16;
const MAX_ID_WIDTH = 40;

/** `prefix` tells the resources of a nested stack apart. */
export type StackEventFormatter = (event: Partial<StackEvent>, prefix?: string) => string;

/** Formats each stack event as a line of a live listing. The column of logical ids widens to the longest one so far. */
export function createStackEventFormatter(stream: NodeJS.WriteStream): StackEventFormatter {
  let idWidth = MIN_ID_WIDTH;
  return (event, prefix = '') => {
    const status = safeLine(event.ResourceStatus ?? event.HookStatus ?? '');
    const reason = safeLine(event.ResourceStatusReason ?? event.HookStatusReason ?? '');
    const id = safeLine(prefix + (event.LogicalResourceId ?? ''));
    idWidth = Math.min(Math.max(idWidth, id.length), MAX_ID_WIDTH);
    return [
      paint('dim', event.Timestamp?.toISOString().slice(11, 19) ?? '', stream),
      paint(statusStyle(status), status.padEnd(STATUS_WIDTH), stream),
      id.padEnd(idWidth),
      paint('dim', safeLine(event.ResourceType ?? ''), stream),
      reason && paint(isFailure(status) ? 'red' : 'dim', reason, stream),
    ]
      .join('  ')
      .trimEnd();
  };
}
