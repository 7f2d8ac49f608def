// What the benchmarks of providers run against, on 127.0.0.1: an HTTPS server that plays AWS, and Lambda's runtime.
import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import { createMemoryStateStore } from '../../lib/aws/index.ts';

/** Writes `cert.pem` to the folder, for NODE_EXTRA_CA_CERTS. */
export function createCertificate(folder: string): { key: Buffer; cert: Buffer } {
  const subject = '-subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1';
  const args = `req -x509 -newkey rsa:2048 -nodes -days 1 -keyout key.pem -out cert.pem ${subject}`;
  execFileSync('openssl', args.split(' '), { cwd: folder, stdio: 'ignore' });
  return { key: readFileSync(join(folder, 'key.pem')), cert: readFileSync(join(folder, 'cert.pem')) };
}

/** Loads the handler, and then runs it for each message. The CDK ignores a URL's port, so every request gets the server's. */
const RUNTIME = `const https = require('node:https');
const [{ port }, request] = [new URL(process.env.AWS_ENDPOINT_URL), https.request];
https.request = (target, ...rest) => request(target instanceof URL ? target : { ...target, port }, ...rest);
const context = { functionName: 'users', awsRequestId: '1', getRemainingTimeInMillis: () => 60000 };
process.stdout;
import(process.argv[1]).then((loaded) => {
  const handler = loaded[process.argv[2]] ?? loaded.default[process.argv[2]];
  process.on('message', async (event) => process.send({ result: await handler(event, context) }));
});`;

/** A Lambda function with one execution environment, which starts at the first invocation after `stop`. */
export class BenchFunction {
  readonly #args: string[];
  readonly #env: Record<string, string>;
  #child: ChildProcess | undefined;

  constructor(file: string, handler: string, env: Record<string, string>) {
    this.#args = ['--eval', RUNTIME, file, handler];
    this.#env = env;
  }

  async invoke(event: object): Promise<unknown> {
    this.#child ??= spawn(process.execPath, this.#args, {
      env: this.#env,
      stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
    });
    this.#child.send(event);
    const [reply] = await once(this.#child, 'message', { signal: AbortSignal.timeout(60_000) });
    return reply.result;
  }

  async stop(): Promise<void> {
    if (this.#child?.kill()) await once(this.#child, 'exit');
    this.#child = undefined;
  }
}

export interface BenchAws {
  origin: string;
  /** The functions that Lambda's Invoke reaches, by name. */
  functions: Map<string, BenchFunction>;
  /** Resolves when the next response to CloudFormation has arrived, with the number of other calls since this one. */
  awaitResponse(): Promise<{ at: number; body: string; calls: number }>;
  close(): void;
}

/** S3's objects with conditional writes, one secret, SSM's writes, Lambda's Invoke, and response URLs. Each call is delayed. */
export async function startAws(folder: string, delayMs: number): Promise<BenchAws> {
  const store = createMemoryStateStore();
  const functions = new Map<string, BenchFunction>();
  let arrival = Promise.withResolvers<{ at: number; body: string; calls: number }>();
  let calls = 0;

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<unknown> {
    const body = await text(request);
    await setTimeout(delayMs);
    const path = String(request.url).split('?')[0] ?? '';
    if (path === '/response') {
      arrival.resolve({ at: performance.now(), body, calls });
      return response.end();
    }
    calls++;
    if (request.headers['x-amz-target']?.includes('AmazonSSM')) return response.end('{}');
    if (request.headers['x-amz-target']) return response.end(JSON.stringify({ SecretString: 'a key for the ledger' }));
    const invoked = functions.get(/^\/2015-03-31\/functions\/(\w+)\//.exec(path)?.[1] ?? '');
    if (invoked) return response.end(JSON.stringify((await invoked.invoke(JSON.parse(body))) ?? null));

    const refuse = (status: number, code: string): unknown =>
      response.writeHead(status).end(`<Error><Code>${code}</Code></Error>`);
    if (request.method === 'GET') {
      const object = await store.get(path);
      return object ? response.writeHead(200, { etag: object.etag }).end(object.body) : refuse(404, 'NoSuchKey');
    }
    const ifMatch = request.headers['if-match'];
    const etag = await store.put(path, body, ifMatch ? { ifMatch } : { ifAbsent: true });
    return etag ? response.writeHead(200, { etag }).end() : refuse(412, 'PreconditionFailed');
  }

  const server = createServer(createCertificate(folder), serve);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    origin: `https://127.0.0.1:${(server.address() as AddressInfo).port}`,
    functions,
    awaitResponse() {
      calls = 0;
      arrival = Promise.withResolvers();
      return arrival.promise;
    },
    close: () => void server.close(),
  };
}
