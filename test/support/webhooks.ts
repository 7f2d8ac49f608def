import { once } from 'node:events';
import { createServer, type OutgoingHttpHeaders } from 'node:http';
import { text } from 'node:stream/consumers';

type Reply = { status: number; headers?: OutgoingHttpHeaders; body?: string };

/** Webhooks on loopback, one for each name. `replies[name]` answers for it, and may take its time. */
export async function startWebhooks(now: () => number = Date.now) {
  const posts = [];
  const replies: Record<string, (count: number) => Reply | Promise<Reply>> = {};
  const postsTo = (name: string) => posts.filter((post) => post.name === name);
  const server = createServer(async (request, response) => {
    const name = request.url.split('/').at(-1);
    const body = await text(request);
    const post = { name, headers: request.headers, body, json: JSON.parse(body), time: now(), status: undefined };
    posts.push(post);
    const reply = (await replies[name]?.(postsTo(name).length)) ?? { status: 200, body: 'ok' };
    post.status = reply.status;
    response.writeHead(reply.status, reply.headers).end(reply.body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    posts,
    postsTo,
    replies,
    /** Its path holds a word that must appear in no log. */
    urlOf: (name: string) => `http://127.0.0.1:${server.address().port}/PLANTED-PATH/${name}`,
    close: () => void server.close().closeAllConnections(),
  };
}

export const SIGNING_KEY = `whsec_${Buffer.from('a key of at least twenty-four bytes').toString('base64')}`;
