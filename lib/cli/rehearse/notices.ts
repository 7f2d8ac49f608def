import type { LogLine, Notice } from '../../rehearsal/index.ts';
import { note, paint, safe, safeLine } from '../terminal.ts';

export function showNotice({ kind, message }: Notice): void {
  note(`${paint('yellow', `${kind}:`, process.stderr)} ${safe(message)}`);
}

export function showLog(line: LogLine): void {
  note(paint('dim', `[${safeLine(line.function)}] ${safe(line.text.trimEnd())}`, process.stderr));
}
