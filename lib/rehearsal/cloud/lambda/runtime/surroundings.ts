// Makes the function's process see the rehearsal's time and reach the rehearsal's gateway.

import { subscribe } from 'node:diagnostics_channel';
import type { ClientRequest, RequestOptions } from 'node:http';
import { syncBuiltinESMExports } from 'node:module';
import { urlToHttpOptions } from 'node:url';
import { report } from './channel.ts';
import { SANDBOX_HEADER } from './messages.ts';

export function shiftTime(skippedMs: () => number): void {
  const realNow = Date.now;
  Date.now = () => realNow() + skippedMs();
  globalThis.Date = new Proxy(Date, {
    construct: (target, given, derived) => Reflect.construct(target, given.length > 0 ? given : [Date.now()], derived),
    apply: (target) => new target(Date.now()).toString(),
  });
}

/** Logs take the same channel as results, so that an invocation's lines are all in when it ends. */
export function captureOutput(): void {
  for (const stream of [process.stdout, process.stderr]) {
    stream.write = (chunk: string | Uint8Array, ...rest: unknown[]): boolean => {
      report({ kind: 'log', text: Buffer.from(chunk).toString() });
      const done = rest.at(-1);
      if (typeof done === 'function') process.nextTick(done);
      return true;
    };
  }
}

export function labelRequests(gateway: URL, label: string): void {
  subscribe('http.client.request.created', (message) => {
    const { request } = message as { request: ClientRequest };
    if (!request.headersSent && request.getHeader('host') === gateway.host) request.setHeader(SANDBOX_HEADER, label);
  });
  subscribe('undici:request:create', (message) => {
    const { request } = message as { request: { origin: unknown; addHeader(name: string, value: string): void } };
    if (URL.parse(String(request.origin))?.origin === gateway.origin) request.addHeader(SANDBOX_HEADER, label);
  });
}

/** Most providers answer with `node:https` on port 443 whatever the URL says. The gateway speaks plain HTTP. */
export function redirectHttps(gateway: URL): void {
  const http = process.getBuiltinModule('node:http');
  const https = process.getBuiltinModule('node:https');
  for (const method of ['request', 'get'] as const) {
    const original = https[method];
    https[method] = (...given: unknown[]): ClientRequest => {
      const parts = given.map((part) => (typeof part === 'string' ? new URL(part) : part));
      const options: RequestOptions = Object.assign(
        {},
        ...parts.map((part) => (part instanceof URL ? urlToHttpOptions(part) : typeof part === 'object' && part)),
      );
      const [host, port = options.port || 443] = String(options.hostname ?? options.host).split(':');
      if (host !== gateway.hostname || !['443', gateway.port].includes(String(port))) {
        return Reflect.apply(original, https, given);
      }
      const plain = { ...options, protocol: 'http:', host, hostname: host, port: gateway.port, agent: false };
      return http[method](plain, given.find((part) => typeof part === 'function') as undefined);
    };
  }
  syncBuiltinESMExports();
}
