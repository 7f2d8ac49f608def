// A provider with the wiring that Stackhand ships, beside the CDK's provider framework and a hand-written provider: from
// the invocation, which on a cold start spawns each function's process, until the response has arrived.
import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { buildProvider } from '../lib/bundle/provider.ts';
import { buildProviderVariables } from '../lib/platform/index.ts';
import { cdkOnEvent, handWrittenLifecycle, stackhandLifecycle, WORK } from './cold-start/contenders.ts';
import { BenchFunction, startAws } from './cold-start/loopback.ts';
import { median, type Row } from './measure.ts';
import { peer } from './peers.ts';

const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 31);
const DELAY_MS = 20;
const CDK_RUNTIME = 'custom-resources/lib/provider-framework/runtime/framework.js';
const [FLOOR, CDK, OURS] = ['hand-written', "the CDK's framework", 'Stackhand'];

function createLifecycle(origin: string): Record<string, unknown>[] {
  const Name = randomUUID().slice(0, 8);
  const ServiceToken = 'arn:aws:lambda:us-east-1:123456789012:function:users';
  const [before, after] = ['sh', 'bash'].map((Shell) => ({ ServiceToken, Name, Shell }));
  return [
    { RequestType: 'Create', ResourceProperties: before },
    { RequestType: 'Update', PhysicalResourceId: Name, ResourceProperties: after, OldResourceProperties: before },
    { RequestType: 'Delete', PhysicalResourceId: Name, ResourceProperties: after },
  ].map((fields) => ({
    ...fields,
    ServiceToken,
    ResponseURL: `${origin}/response?X-Amz-Signature=${randomUUID()}`,
    StackId: `arn:aws:cloudformation:us-east-1:123456789012:stack/app/${Name}`,
    RequestId: randomUUID(),
    LogicalResourceId: 'User',
    ResourceType: 'Custom::User',
  }));
}

/** Each contender's functions. CloudFormation invokes the first. */
async function deployContenders(
  folder: string,
  origin: string,
  work: string,
): Promise<Record<string, [BenchFunction, BenchFunction?]>> {
  // Every contender's own code is bundled and minified with its SDK client, which is the fastest way to ship it.
  const bundle = async (name: string, source: string): Promise<string> => {
    const [entry, outDir] = [join(folder, `${name}.mjs`), join(folder, name)];
    writeFileSync(entry, `${work}\n${source}`);
    await buildProvider({ entry, outDir });
    return join(outDir, 'index.mjs');
  };
  const env = {
    NODE_NO_WARNINGS: '1',
    NODE_EXTRA_CA_CERTS: join(folder, 'cert.pem'),
    AWS_LAMBDA_FUNCTION_NAME: 'users',
    AWS_ENDPOINT_URL: origin,
    AWS_REGION: 'us-east-1',
    AWS_ACCESS_KEY_ID: 'bench',
    AWS_SECRET_ACCESS_KEY: 'bench',
    AWS_EC2_METADATA_DISABLED: 'true',
  };
  const wiring = buildProviderVariables('stackhand', {
    stateBucket: 'state',
    queueUrl: `${origin}/123456789012/polls`,
  });
  // The CDK does not bundle the SDK. It loads these two clients from Lambda's runtime, and here from the peers.
  for (const name of ['@aws-sdk/client-lambda', '@aws-sdk/client-sfn']) peer(name);
  return {
    [FLOOR]: [new BenchFunction(await bundle('hand-written', handWrittenLifecycle), 'handler', env)],
    [CDK]: [
      new BenchFunction(join(dirname(peer('aws-cdk-lib')), CDK_RUNTIME), 'onEvent', {
        ...env,
        USER_ON_EVENT_FUNCTION_ARN: 'onEvent',
      }),
      new BenchFunction(await bundle('on-event', cdkOnEvent), 'handler', env),
    ],
    [OURS]: [
      new BenchFunction(await bundle('provider', stackhandLifecycle), 'handler', {
        ...env,
        ...wiring,
        STACKHAND_TRUSTED_ORIGINS: origin,
      }),
    ],
  };
}

export async function measure(): Promise<Row[]> {
  const rows = [];
  for (const [title, work] of Object.entries(WORK)) rows.push(...(await measureWork(title, work)));
  return rows;
}

async function measureWork(title: string, work: string): Promise<Row[]> {
  const folder = mkdtempSync(join(tmpdir(), 'stackhand-bench-'));
  const aws = await startAws(folder, DELAY_MS);
  const samples: { step: string; name: string; ms: number; calls: number }[] = [];
  let contenders: Awaited<ReturnType<typeof deployContenders>> = {};
  const stopAll = (): Promise<unknown> =>
    Promise.all(
      Object.values(contenders)
        .flat()
        .map((each) => each?.stop()),
    );
  try {
    contenders = await deployContenders(folder, aws.origin, work);
    // The contenders take turns, so that a busy moment slows them all alike.
    for (let round = 0; round < ROUNDS; round++) {
      for (const [name, [entry, onEvent]] of Object.entries(contenders)) {
        if (onEvent) aws.functions.set('onEvent', onEvent);
        for (const start of ['cold', 'warm']) {
          for (const request of createLifecycle(aws.origin)) {
            if (start === 'cold') await stopAll();
            const startedAt = performance.now();
            const [{ at, body, calls }] = await Promise.all([aws.awaitResponse(), entry.invoke(request)]);
            if (JSON.parse(body).Status !== 'SUCCESS') throw new Error(`${name} responded ${body}`);
            samples.push({ step: `${start} ${request.RequestType}`, name, ms: at - startedAt, calls });
          }
        }
      }
    }
  } finally {
    await stopAll();
    aws.close();
    rmSync(folder, { recursive: true, force: true });
  }

  return [...Map.groupBy(samples, ({ step }) => step)].flatMap(([step, ofStep]) => {
    const medianOf = (name: string, key: 'ms' | 'calls'): number =>
      median(ofStep.filter((sample) => sample.name === name).map((sample) => sample[key]));
    return [FLOOR, CDK, OURS].map((name) => ({
      what: `${title}, ${step}: ${name}`,
      measured: `${medianOf(name, 'ms').toFixed(0)} ms, ${(medianOf(name, 'ms') / medianOf(CDK, 'ms')).toFixed(2)} times the CDK's, ${medianOf(name, 'calls')} calls first`,
      ...(name === OURS &&
        step.startsWith('cold') && {
          target: "no slower than the CDK's",
          met: medianOf(OURS, 'ms') <= medianOf(CDK, 'ms'),
        }),
    }));
  });
}
