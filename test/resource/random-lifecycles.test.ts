import { expect, test, vi } from 'vitest';
import { playLifecycle } from './simulation/lifecycle.ts';

vi.mock('../../lib/aws/http.ts');

const FAULTS = { duplicates: 0.2, kills: 0.2, cancellations: 0.3, puts: 0.2 };
const ONLY_PUTS = { ...FAULTS, duplicates: 0, kills: 0, cancellations: 0 };
// LIFECYCLES=20000 plays more of them.
const LIFECYCLES = Number(process.env.LIFECYCLES ?? 1000);

async function play(lifecycles: number, settings: object) {
  const tally = {};
  const count = (what) => Object.assign(tally, { [what]: (tally[what] ?? 0) + 1 });
  const bad = [];
  for (let seed = 1; seed <= lifecycles; seed++) {
    const { problems, story } = await playLifecycle(seed, { ...settings, count });
    if (problems.length > 0) bad.push({ seed, problems, story });
    if (problems.length > 0 && process.env.DUMP) (await import('node:fs')).writeFileSync(`${process.env.DUMP}/${settings.ledger}-${settings.faults.kills}-${seed}`, story);
  }
  if (process.env.DUMP) console.log(tally, bad.length, bad.slice(0,40).map(({ seed, problems }) => `${seed}: ${problems}`).join('\n'));
  return { tally, problems: bad.map(({ seed, problems }) => `${seed}: ${problems}`), story: bad[0]?.story };
}

test('1,000 lives with duplicates, kills, cancellations and failing PUTs end with no hang, leak or wrongful delete', async () => {
  const { problems, story, tally } = await play(LIFECYCLES, { ledger: true, faults: FAULTS });
  expect(problems, story).toEqual([]);
  for (const what of ['duplicates', 'kills', 'cancellations', 'failed PUTs', 'rescues', 'rollbacks']) {
    expect(tally[what], what).toBeGreaterThan(200);
  }
  expect(tally.SUCCESS).toBeGreaterThan(2 * tally.FAILED);
}, 900_000);

test('without the ledger, so do lives with rollbacks and failing PUTs in one process', async () => {
  const { problems, story } = await play(200, { ledger: false, warm: true, faults: ONLY_PUTS });
  expect(problems, story).toEqual([]);
}, 300_000);

test('without the ledger, a cold start may refuse a rollback, but it destroys nothing', async () => {
  const { problems } = await play(200, { ledger: false, faults: ONLY_PUTS });
  expect(problems.filter((problem) => !problem.endsWith(': wedged in Update'))).toEqual([]);
}, 300_000);

test('without the ledger, the other faults still hang nothing, but they do leak', async () => {
  const { problems } = await play(100, { ledger: false, faults: FAULTS });
  expect(problems.join()).toContain('leak');
  expect(problems.join()).not.toContain('hang');
});
