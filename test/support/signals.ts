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

/** Signals as each of `ids`, `atOnce` at a time, trying again after a 429 or a 5xx. Resolves to every status seen. */
export async function signalAll(url: string, ids: string[], atOnce: number): Promise<number[]> {
  const statuses: number[] = [];
  const pending = ids.values();
  async function sender(): Promise<void> {
    for (const id of pending) {
      for (let faults = 0; ; await sleep(Math.random() * 1000)) {
        const status = await put(url, id);
        statuses.push(status);
        if (status === 200) break;
        if (status !== 429 && (status < 500 || ++faults === 5)) throw new Error(`${id} was answered ${status}`);
      }
    }
  }
  await Promise.all(Array.from({ length: atOnce }, sender));
  return statuses;
}

export const senderIds = (count: number): string[] => Array.from({ length: count }, (_, index) => `node-${index}`);
