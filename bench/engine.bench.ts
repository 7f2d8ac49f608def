import { rehearse } from '../lib/rehearsal/index.ts';
import { medians, type Row, timeMs } from './measure.ts';

const LIMIT = 12;

/** For resource number `n`, the number of the one that it refers to. */
const SHAPES: Record<string, (n: number) => number> = {
  independent: () => -1,
  'in a chain': (n) => n - 1,
};

function templateOf(count: number, needs: (n: number) => number): object {
  const resources = Array.from({ length: count }, (_, n) => {
    const Value = needs(n) < 0 ? 'text' : { Ref: `R${needs(n)}` };
    return [`R${n}`, { Type: 'AWS::SSM::Parameter', Properties: { Type: 'String', Value } }];
  });
  return { Resources: Object.fromEntries(resources) };
}

export async function measure(): Promise<Row[]> {
  const rehearsal = await rehearse({ install: false });
  const life = (template: object) => (): Promise<number> =>
    timeMs(async () => {
      const stack = await rehearsal.deploy({ template });
      if (stack.status !== 'CREATE_COMPLETE') throw new Error(stack.failures.join('\n'));
      await stack.delete();
    });
  try {
    const rows: Row[] = [];
    for (const [shape, needs] of Object.entries(SHAPES)) {
      const { small, large } = await medians(15, {
        small: life(templateOf(50, needs)),
        large: life(templateOf(500, needs)),
      });
      rows.push({
        what: `Create and delete 500 SSM parameters against 50, ${shape}, in a running rehearsal`,
        measured: `${(large / small).toFixed(1)} times (${large.toFixed(0)} ms against ${small.toFixed(0)} ms)`,
        target: `at most ${LIMIT} times`,
        met: large / small <= LIMIT,
      });
    }
    return rows;
  } finally {
    await rehearsal.close();
  }
}
