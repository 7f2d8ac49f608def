import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { sendHttp } from '../../lib/aws/http.ts';

async function serve(handle) {
  const server = createServer(handle).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

test('the length counts bytes, and no content type is made up', async () => {
  const url = await serve(async (request, response) => {
    const { 'content-length': length, 'content-type': type } = request.headers;
    response.end(JSON.stringify({ length, type, body: await text(request) }));
  });
  const reply = await sendHttp(url, { method: 'PUT', body: 'größe' });
  expect(JSON.parse(reply.body)).toEqual({ length: '7', body: 'größe' });
});

test('a redirect is handed back, not followed', async () => {
  const url = await serve((_, response) => response.writeHead(307, { location: '/elsewhere' }).end());
  expect((await sendHttp(url, { method: 'GET' })).status).toBe(307);
});

test('an error names the host, and neither the path nor the query', async () => {
  const url = await serve(() => {});
  await expect(sendHttp(`${url}/token?signature=1`, { method: 'PUT', timeoutMs: 50 })).rejects.toThrow(
    new RegExp(`^PUT to ${new URL(url).host} failed: no reply within 50 ms$`),
  );
});

test('a reply past the limit is refused', async () => {
  const url = await serve((_, response) => response.end('x'.repeat(101)));
  await expect(sendHttp(url, { method: 'GET', maxReplyBytes: 100 })).rejects.toThrow('longer than 100 bytes');
});
