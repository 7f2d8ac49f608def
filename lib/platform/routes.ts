import { packJson, unpackJson } from './packed-json.ts';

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

export function encodeRoutes(routes: Route[]): string {
  return packJson(routes, MAX_ROUTES_BYTES);
}

export function decodeRoutes(text: string): Route[] {
  return unpackJson(text);
}
