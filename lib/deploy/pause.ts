import { setTimeout } from 'node:timers/promises';

const FIRST_MS = 100;
const LONGEST_MS = 3000;

/** Pauses that grow, so that quick work is seen at once and slow work leaves CloudFormation's rate limit alone. */
export function growingPause(): () => Promise<void> {
  let ms = FIRST_MS;
  return async () => {
    await setTimeout(ms);
    ms = Math.min(ms * 1.3, LONGEST_MS);
  };
}
