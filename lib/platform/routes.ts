import { gunzipSync, gzipSync } from 'node:zlib';

/** Where a secret is kept: an SSM parameter or a Secrets Manager secret, by name or ARN. */
export type SecretReference = { ssm: string } | { secret: string };

/** One entry of `routes` in stackhand.yaml. A report takes the route if it passes every filter that is given. */
export interface Route {
  name: string;
  type: 'slack' | 'teams' | 'webhook';
  url: SecretReference;
  /** For `webhook`. */
  signingKey?: SecretReference;
  accounts?: string[];
  regions?: string[];
  stacks?: string[];
  tags?: Record<string, string>;
  kinds?: string[];
  /** Without it: failures and drift. */
  severities?: string[];
}

/** What is left of a function's 4 KB of environment beside its other settings. */
export const MAX_ROUTES_BYTES = 3200;

/** JSON, which can be read in the console, unless it takes gzip and Base64 to fit. */
export function encodeRoutes(routes: Route[]): string {
  const json = JSON.stringify(routes);
  return Buffer.byteLength(json) <= MAX_ROUTES_BYTES ? json : gzipSync(json, { level: 9 }).toString('base64');
}

export function decodeRoutes(text: string): Route[] {
  return JSON.parse(text.startsWith('[') ? text : gunzipSync(Buffer.from(text, 'base64')).toString());
}
