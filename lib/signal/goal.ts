import type { Signal } from './signal.ts';

/** What a wait condition waits for. */
export interface Goal {
  /** How many successes make it pass. */
  needed: number;
  /** How many failures it survives. */
  tolerated: number;
  /** Absent when any sender counts. */
  expected?: ReadonlySet<string>;
}

export type Verdict = { kind: 'passed' } | { kind: 'waiting' } | { kind: 'failed'; failures: Signal[] };

export function goalOf(props: { Count?: number; Expect?: string[]; MinSuccessPercent: number }): Goal {
  const expected = props.Expect && new Set(props.Expect);
  const senders = expected?.size ?? props.Count ?? 1;
  // In floating point, 1.1% of 1000 is a little over 11.
  const needed = Math.ceil(Number(((senders * props.MinSuccessPercent) / 100).toFixed(9)));
  return { needed, tolerated: senders - needed, expected };
}

export function countsFor({ expected }: Goal, { id }: Signal): boolean {
  return expected?.has(id) ?? true;
}

/** Replays signals in their order of arrival, so that the verdict does not depend on when a poll happened to look. */
export function judge(goal: Goal, signals: Signal[]): Verdict {
  const failures: Signal[] = [];
  let successes = 0;
  for (const signal of signals.filter((each) => countsFor(goal, each))) {
    if (successes >= goal.needed) break;
    if (signal.status === 'SUCCESS') successes++;
    else if (failures.push(signal) > goal.tolerated) return { kind: 'failed', failures };
  }
  return { kind: successes >= goal.needed ? 'passed' : 'waiting' };
}
