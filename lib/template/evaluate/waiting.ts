// Evaluation is synchronous, which keeps it fast. A function that must wait abandons the resource or output being
// evaluated, and that one is evaluated again when the answer is there.
import { messageOf } from '../../aws/log.ts';
import { Fault, refuse } from '../errors.ts';
import type { Run } from './scope.ts';

const MAX_WAITS = 1000;

class Pending {
  readonly done: Promise<unknown>;

  constructor(done: Promise<unknown>) {
    this.done = done;
  }
}

/** The result of `start`, which is called once for each key. */
export function waitFor<Result>(run: Run, key: string, start: () => Promise<Result>): Result {
  const outcome = run.outcomes.get(key);
  if (outcome && 'error' in outcome) throw new Fault(messageOf(outcome.error), { cause: outcome.error });
  if (outcome) return outcome.value as Result;
  if (run.outcomes.size >= MAX_WAITS) refuse(`a template may make at most ${MAX_WAITS} different includes and queries`);
  throw new Pending(
    start().then(
      (value) => run.outcomes.set(key, { value }),
      (error) => run.outcomes.set(key, { error }),
    ),
  );
}

/** Does `work` for each item in order. It must be safe to repeat after being cut short. */
export async function settleEach<Item>(run: Run, items: Iterable<Item>, work: (item: Item) => void): Promise<void> {
  for (const item of items) {
    for (const spent = run.spent; ; run.spent = spent) {
      try {
        work(item);
        break;
      } catch (thrown) {
        if (!(thrown instanceof Pending)) throw thrown;
        await thrown.done;
      }
    }
  }
}

export async function settle<Result>(run: Run, work: () => Result): Promise<Result> {
  let result: Result | undefined;
  await settleEach(run, [work], () => {
    result = work();
  });
  return result as Result;
}
