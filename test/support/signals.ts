import { setTimeout as sleep } from 'node:timers/promises';
import { sendHttp } from '../../lib/aws/http.ts';
import type { RehearsedStack } from '../../lib/rehearsal/api.ts';

const ServiceToken = { 'Fn::ImportValue': 'stackhand-waits' };

export const handleResource = (properties: object = {}) => ({
  Type: 'Custom::WaitHandle',
  Properties: { ServiceToken, ...properties },
});

export const conditionResource = (properties: object = {}, handle = 'Handle') => ({
  Type: 'Custom::WaitCondition',
  Properties: { ServiceToken, Handle: { Ref: handle }, Timeout: 600, ...properties },
});

/** The resources `Handle` and `Ready`. */
export const waitTemplate = (condition: object = {}, handle: object = {}) => ({
  Resources: { Handle: handleResource(handle), Ready: conditionResource(condition) },
});

/** The URL of a handle, once the stack's running operation has issued it. */
export async function urlOf(stack: RehearsedStack, handle = 'Handle'): Promise<string> {
  await stack.reached(handle, stack.status.startsWith('CREATE') ? 'CREATE_COMPLETE' : 'UPDATE_COMPLETE');
  return String(stack.resource(handle).attributes.Url);
}

/** One request as cfn-signal makes it. Resolves to the status. */
export async function put(url: string, UniqueId: string, fields: object = {}): Promise<number> {
  const body = JSON.stringify({ Status: 'SUCCESS', Reason: '', Data: '', UniqueId, ...fields });
  return (await sendHttp(url, { method: 'PUT', headers: { 'content-type': '' }, body, timeoutMs: 60_000 })).status;
}

/** cfn-signal's longest pause before its second to fifth attempt. */
const PAUSES_MS = [1000, 3000, 7000, 15_000];

/**
 * Signals as cfn-signal does: five attempts on a broken connection, a 404, a 408 or a 5xx, and one on any other status,
 * 409 and 429 included. Resolves to the status of each attempt, with 0 for no reply. A 503, which cfn-signal would try
 * for ever, is one that the endpoint must never give.
 */
export async function cfnSignal(url: string, id: string): Promise<number[]> {
  const statuses: number[] = [];
  for (;;) {
    const status = await put(url, id).catch(() => 0);
    const longestPause = PAUSES_MS[statuses.push(status) - 1];
    const passing = [0, 404, 408].includes(status) || (status >= 500 && status !== 503);
    if (!passing || !longestPause) return statuses;
    await sleep(Math.random() * longestPause);
  }
}

/** Runs `cfnSignal` as each of `ids`, `atOnce` at a time. Throws if one gives up. Resolves to every status seen. */
export async function signalAll(url: string, ids: string[], atOnce: number): Promise<number[]> {
  const seen: number[] = [];
  const pending = ids.values();
  async function sender(): Promise<void> {
    for (const id of pending) {
      const statuses = await cfnSignal(url, id);
      if (statuses.at(-1) !== 200) throw new Error(`${id} gave up after ${statuses.join(', ')}`);
      seen.push(...statuses);
    }
  }
  await Promise.all(Array.from({ length: atOnce }, sender));
  return seen;
}

export const senderIds = (count: number): string[] => Array.from({ length: count }, (_, index) => `node-${index}`);
