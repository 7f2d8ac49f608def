import { setTimeout as sleep } from 'node:timers/promises';
import { type Rehearsal, rehearse } from '../lib/rehearsal/index.ts';
import { senderIds, signalAll, urlOf, waitTemplate } from '../test/support/signals.ts';
import { median, type Row, timeMs } from './measure.ts';

const TARGET_MS = 3000;
const AT_ONCE = 5;
/** Pauses before the last signal, which spread it over the two seconds between polls. */
const PAUSES_MS = [3000, 3400, 3800, 4200, 4600];

interface Run {
  answeredMs: number;
  s3Calls: number;
}

/** No time is skipped between the last signal and the answer. */
async function runWait(rehearsal: Rehearsal, senders: number, pauseMs: number): Promise<Run> {
  const firstCall = rehearsal.calls.length;
  const stack = await rehearsal.deploy({ template: waitTemplate({ Count: senders }), wait: false });
  const url = await urlOf(stack);
  const ids = senderIds(senders);
  await signalAll(url, ids.slice(1), AT_ONCE);
  await sleep(pauseMs);
  const answeredMs = await timeMs(async () => {
    await signalAll(url, ids.slice(0, 1), 1);
    await stack.reached('Ready', 'CREATE_COMPLETE');
  });
  await stack.finished();
  const s3Calls = rehearsal.calls.slice(firstCall).filter(({ action }) => action.startsWith('s3:')).length;
  return { answeredMs, s3Calls };
}

export async function measure(): Promise<Row[]> {
  await using rehearsal = await rehearse({ install: { parts: ['signals'] } });
  const answers: number[] = [];
  for (const pauseMs of PAUSES_MS) answers.push((await runWait(rehearsal, 2, pauseMs)).answeredMs);
  const small = await runWait(rehearsal, 100, 0);
  const large = await runWait(rehearsal, 1000, 0);

  const slowest = Math.max(...answers);
  const [fewer, more] = [small.s3Calls / 100, large.s3Calls / 1000];
  return [
    {
      what: 'last signal to answer, 2 senders',
      measured: `median ${Math.round(median(answers))} ms, slowest ${Math.round(slowest)} ms of ${answers.length}`,
      target: 'within 3 s',
      met: slowest <= TARGET_MS,
    },
    {
      what: 'last signal to answer, 1,000 senders',
      measured: `${Math.round(large.answeredMs)} ms`,
      target: 'within 3 s',
      met: large.answeredMs <= TARGET_MS,
    },
    {
      what: 'S3 calls per sender, polls included',
      measured: `${fewer.toFixed(1)} with 100 senders, ${more.toFixed(1)} with 1,000`,
      target: 'linear: no more with 1,000',
      met: more <= fewer,
    },
  ];
}
