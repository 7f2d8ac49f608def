import { createHmac } from 'node:crypto';
import { Undeliverable } from './errors.ts';

// At least 24 bytes, as Standard Webhooks asks.
const KEY = /^whsec_([A-Za-z0-9+/]{32,}={0,2})$/;

/**
 * The headers of a Standard Webhooks signature. `keys` holds one key or, while one is being replaced,
 * several with white space between them. Each signs.
 */
export function signatureHeaders(keys: string, id: string, body: string, now: number): Record<string, string> {
  const timestamp = String(Math.floor(now / 1000));
  const signatures = keys.split(/\s+/).map((key) => {
    const encoded = KEY.exec(key)?.[1];
    if (!encoded) throw new Undeliverable('the signing key is not whsec_ followed by 24 or more bytes in Base64');
    const hmac = createHmac('sha256', Buffer.from(encoded, 'base64'));
    return `v1,${hmac.update(`${id}.${timestamp}.${body}`).digest('base64')}`;
  });
  return { 'webhook-id': id, 'webhook-timestamp': timestamp, 'webhook-signature': signatures.join(' ') };
}
