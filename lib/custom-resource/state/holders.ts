// The index of which logical ids hold a physical id, across all stacks. Two can, as when a logical id is renamed or two
// resources swap their names. Each physical id has one object in the state bucket.

import { changeRecord, type StateStore, type StoredObject, type WriteCondition } from '../../aws/index.ts';
import { decodeObject, encodeObject, holdersKey, type RecordName } from './codec.ts';
import { decrypt, encrypt, hashJson } from './crypto.ts';

export interface HeldId {
  type: string;
  id: string;
}

/** The properties that a logical id last applied to a physical resource. */
export interface AppliedProperties {
  stackId: string;
  logicalId: string;
  id: string;
  props: Record<string, unknown>;
  /** The properties are a request's old ones, which `prepare` has not seen. */
  propsAssumed?: boolean;
  appliedAt: number;
  /** No template declares the resource any more: it was adopted and then removed, or it was retained. */
  released?: boolean;
}

export interface Holder {
  logicalId: string;
  /** Undefined for another stack, unless the ledger has a key. */
  stackId: string | undefined;
  since: number;
}

export interface HolderIndex {
  /** Starts the read that the next change of this id's holders would otherwise have to wait for. */
  prefetch(held: HeldId): void;
  /** The other holders, and what the last holder of an adopted resource left in it. */
  read(held: HeldId): Promise<{ others: Holder[]; left?: AppliedProperties }>;
  /** Resolves to the other holders. Whoever held the first id before `absentAt`, when nothing had it, is dropped from all. */
  hold(ids: HeldId[], absentAt?: number): Promise<Holder[]>;
  /** Resolves to the other holders. If there are none, `left` is kept for whoever adopts the resource next. */
  release(held: HeldId, left?: AppliedProperties | 'unchanged'): Promise<Holder[]>;
}

interface StoredHolders {
  /** `stack` is the stack's id, encrypted under the ledger's key. */
  holders: { owner: string; logicalId: string; since: number; stack?: string }[];
  /** Encrypted under the ledger's key or, without one, under the stack's id. */
  left?: string;
}

export const NO_HOLDERS: HolderIndex = {
  prefetch() {},
  read: async () => ({ others: [] }),
  hold: async () => [],
  release: async () => [],
};

export function openHolderIndex(store: StateStore, name: RecordName, readKey?: () => Promise<string>): HolderIndex {
  const { stackId, logicalId, provider } = name;
  const owner = hashJson(stackId, logicalId);
  const prefetched = new Map<string, Promise<StoredObject | undefined>>();
  const parse = (key: string, body: string | undefined): StoredHolders =>
    body === undefined ? { holders: [] } : decodeObject<StoredHolders>(key, body);

  function listOthers({ holders }: StoredHolders, secret: string | undefined): Holder[] {
    return holders
      .filter((holder) => holder.owner !== owner)
      .map((holder) => ({
        logicalId: holder.logicalId,
        since: holder.since,
        stackId: holder.owner === hashJson(stackId, holder.logicalId) ? stackId : tryDecrypt(holder.stack, secret),
      }));
  }

  async function change(
    { type, id }: HeldId,
    edit: (others: StoredHolders, secret: string | undefined) => StoredHolders,
    { isLikelyNew = false } = {},
  ): Promise<Holder[]> {
    const key = holdersKey(provider, type, id);
    const secret = await readKey?.();
    let after: StoredHolders = { holders: [] };
    const rewrite = (body: string | undefined): string | undefined => {
      const { holders, left } = parse(key, body);
      after = edit({ holders: holders.filter((holder) => holder.owner !== owner), left }, secret);
      return body !== undefined || after.holders.length > 0 ? encodeObject(after) : undefined;
    };
    // A conditional write proves that the object is still as it was prefetched, or is absent, and saves the read.
    const expected = await prefetched.get(key);
    prefetched.delete(key);
    const first = (expected || isLikelyNew) && rewrite(expected?.body);
    const condition: WriteCondition = expected ? { ifMatch: expected.etag } : { ifAbsent: true };
    if (!first || !(await store.put(key, first, condition))) await changeRecord(store, key, rewrite);
    return listOthers(after, secret);
  }

  return {
    prefetch({ type, id }) {
      const key = holdersKey(provider, type, id);
      // If the read fails, the change reads the object again.
      prefetched.set(
        key,
        store.get(key).catch(() => undefined),
      );
    },

    async read({ type, id }) {
      const key = holdersKey(provider, type, id);
      const [object, secret] = await Promise.all([store.get(key), readKey?.()]);
      const stored = parse(key, object?.body);
      return { others: listOthers(stored, secret), left: tryDecrypt(stored.left, secret ?? stackId) };
    },

    async hold(ids, absentAt = 0) {
      const stale = new Set<string>();
      const others = [];
      for (const held of ids) {
        const isAbsent = absentAt > 0 && held === ids[0];
        const addOwn = ({ holders, left }: StoredHolders, secret: string | undefined): StoredHolders => {
          for (const holder of holders) if (isAbsent && holder.since < absentAt) stale.add(holder.owner);
          const own = { owner, logicalId, since: Date.now(), stack: secret && encrypt(stackId, secret) };
          return {
            holders: [...holders.filter((holder) => !stale.has(holder.owner)), own],
            left: isAbsent ? undefined : left,
          };
        };
        others.push(...(await change(held, addOwn, { isLikelyNew: true })));
      }
      return others;
    },

    release: (held, left) =>
      change(held, (stored, secret) => {
        if (left === 'unchanged') return stored;
        const { holders } = stored;
        return { holders, left: left && holders.length === 0 ? encrypt(left, secret ?? stackId) : undefined };
      }),
  };
}

/** What another stack encrypted without the ledger's key, or under an earlier key, counts as absent. */
function tryDecrypt<Value>(encrypted: string | undefined, secret: string | undefined): Value | undefined {
  try {
    return encrypted && secret ? decrypt<Value>(encrypted, secret) : undefined;
  } catch {
    return undefined;
  }
}
