import type { StackEvent } from '@aws-sdk/client-cloudformation';
import { createStackEventFormatter } from '../stack-event-line.ts';
import { paint, print, safeLine, table } from '../terminal.ts';

/** Shows the demo's progress. */
export interface DemoReporter {
  /** Announces the next step. */
  step(title: string): void;
  event(event: StackEvent): void;
  /** Shows what a step observed, as rows of a table. */
  facts(rows: string[][]): void;
  /** Shows a message that reached the webhook. */
  message(lines: string[]): void;
}

const INDENT = '   ';

export function createTerminalReporter(): DemoReporter {
  const formatEvent = createStackEventFormatter(process.stdout);
  let steps = 0;
  return {
    step: (title) => print(`\n${paint('bold', `${++steps}. ${title}`)}`),
    event: (event) => print(INDENT + formatEvent(event)),
    facts(rows) {
      const painted = rows.map((row) =>
        row.map((cell, column) => (column ? safeLine(cell) : paint('magenta', safeLine(cell)))),
      );
      print(table(painted, INDENT));
    },
    message([title = '', ...rest]) {
      const framed = (edge: string, text: string): string => `${INDENT}${paint('magenta', edge)} ${text}`.trimEnd();
      print(framed('┌', paint('dim', 'received by the webhook')));
      print(framed('│', paint('bold', safeLine(title))));
      for (const line of rest) print(framed('│', safeLine(line)));
      print(framed('└', ''));
    },
  };
}
