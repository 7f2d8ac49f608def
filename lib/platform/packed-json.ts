import { gunzipSync, gzipSync } from 'node:zlib';

/** A map or a list as JSON, which can be read in the console, unless it takes gzip and Base64 to fit into `bytes`. */
export function packJson(value: object, bytes: number): string {
  const json = JSON.stringify(value);
  return Buffer.byteLength(json) <= bytes ? json : gzipSync(json, { level: 9 }).toString('base64');
}

export function unpackJson<Value>(text: string): Value {
  return JSON.parse(/^[[{]/.test(text) ? text : gunzipSync(Buffer.from(text, 'base64')).toString());
}
