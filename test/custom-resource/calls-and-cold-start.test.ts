// What a request costs: the calls that it makes one after another, and the code that a cold start loads.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { expect, test } from 'vitest';
import { createMemoryStateStore } from '../../lib/aws/index.ts';
import { createProviderWith } from '../../lib/custom-resource/handler.ts';
import { packagePath } from '../../lib/platform/index.ts';
import { folderWith, run, stackhand } from '../support/cli.ts';
import { createFakeService } from './support/provider.ts';
import { contextFor, requestTo } from './support/requests.ts';

const ORIGIN = 'https://cloudformation.invalid';

test.each([
  ['with find', {}],
  ['without find', { find: undefined }],
])(
  'on a cold start, a Create, an Update and a Delete make at most 8, 4 and 6 calls in a row (%s)',
  async (_title, hooks) => {
    const store = createMemoryStateStore();
    // A call is one further in the row than the furthest that had ended when it began.
    let depth = 0;
    const counted =
      (call) =>
      async (...args) => {
        const own = depth + 1;
        await new Promise(setImmediate);
        depth = Math.max(depth, own);
        return call(...args);
      };
    const countCalls = async (type: string, properties: object, more = {}) => {
      depth = 0;
      let key: Promise<string> | undefined;
      let result: unknown;
      const services = {
        store: { ...store, get: counted(store.get), put: counted(store.put) },
        readLedgerKey: () => (key ??= counted(() => 'key')()),
        enqueue: counted(() => {}),
        readStackStatus: counted(() => 'UPDATE_IN_PROGRESS'),
        readDeploymentOutcome: counted(() => 'kept'),
        deliverResponse: ({ Status }) => (result = [Status, depth]),
        trustedOrigins: ORIGIN,
        writeLog() {},
      };
      await createProviderWith(() => services, [definition])(requestTo(ORIGIN, type, properties, more), contextFor());
      return result;
    };
    const definition = { type: 'Custom::Thing', ...createFakeService().type, ...hooks };
    const [before, after] = [{ Name: 'a' }, { Name: 'a', Size: '2' }];
    expect(await countCalls('Create', before)).toEqual(['SUCCESS', 6]);
    expect(await countCalls('Update', after, { PhysicalResourceId: 'a', OldResourceProperties: before })).toEqual([
      'SUCCESS',
      4,
    ]);
    expect(await countCalls('Delete', after, { PhysicalResourceId: 'a' })).toEqual(['SUCCESS', 4]);
  },
);

const PROVIDER = `import { createProvider } from 'stackhand';
export const handler = createProvider([{ type: 'Custom::Thing', create: () => ({ id: 'a' }) }]);
export function explode() {
  throw new Error('here');
}`;

test('the ledger’s clients have loaded when the import of a built provider ends, and only if it has a ledger', async () => {
  const cwd = folderWith({ 'provider.ts': PROVIDER });
  expect((await stackhand(['build', 'provider.ts'], { cwd })).code).toBe(0);
  const program = `const loaded = [];
    process.getBuiltinModule('node:module').registerHooks({ load: (url, context, next) => (loaded.push(url), next(url, context)) });
    await import('./dist/provider/index.mjs');
    console.log(loaded.flatMap((url) => /\\/(s3|secrets-manager|sqs|ssm|compile)-\\w+.mjs/.exec(url)?.[1] ?? []).sort().join());`;
  const listLoaded = async (env: object) =>
    (await run(process.execPath, ['--input-type=module', '--eval', program], { cwd, env })).stdout;
  const lambda = { AWS_LAMBDA_FUNCTION_NAME: 'things' };
  expect(await listLoaded(lambda)).toBe('\n');
  const ledger = { STACKHAND_STATE_BUCKET: 'state', STACKHAND_LEDGER_KEY: 'key' };
  expect(await listLoaded({ ...lambda, ...ledger })).toBe('s3,secrets-manager\n');
});

test('--source-map lets a stack trace name the source, and a later build leaves no map behind', async () => {
  const cwd = folderWith({ 'provider.ts': PROVIDER, 'dist/provider/own.mjs.map': 'mine' });
  const { stdout } = await stackhand(['build', 'provider.ts', '--source-map'], { cwd });
  expect(stdout).toContain('--enable-source-maps');
  const program = `import('./dist/provider/index.mjs').then(({ explode }) => explode())`;
  const { stderr } = await run(process.execPath, ['--enable-source-maps', '--eval', program], { cwd });
  expect(stderr).toContain('provider.ts:4:9');
  expect((await stackhand(['build', 'provider.ts', '--sourcemap'], { cwd })).code).toBe(0);
  await stackhand(['build', 'provider.ts'], { cwd });
  const out = join(cwd, 'dist/provider');
  expect(readdirSync(out).filter((name) => name.endsWith('.map'))).toEqual(['own.mjs.map']);
  expect(readFileSync(join(out, 'index.mjs'), 'utf8')).not.toContain('sourceMappingURL');
});

test('another bundler finds no parser of templates in the main entry, and nothing that CommonJS lacks', async () => {
  const { warnings, metafile } = await build({
    entryPoints: [packagePath('lib/index.ts')],
    bundle: true,
    format: 'cjs',
    platform: 'node',
    external: ['@aws-sdk/*'],
    metafile: true,
    write: false,
    logLevel: 'silent',
  });
  expect(warnings).toEqual([]);
  expect(Object.keys(metafile.inputs).filter((file) => /js-yaml|jsonata|lib\/platform/.test(file))).toEqual([]);
});
