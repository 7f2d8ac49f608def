// A stack's id, which seals its records, is known to whoever can list stacks. Attributes may be NoEcho, so those of an
// operation are sealed again by its RequestId, which only the request and the provider's log hold.

import type { Operation, ResourceRecord } from './record.ts';
import { seal, unseal } from './seal.ts';

/** Opens the confidential parts of the operations that have this token. */
export interface RequestKey {
  token: string;
  secret: string;
}

interface Parts {
  answered?: Record<string, unknown>;
  gathered?: Record<string, unknown>;
  state?: unknown;
}

export function concealed(record: ResourceRecord, key: RequestKey | undefined): ResourceRecord {
  const conceal = (operation: Operation): Operation => {
    const { token, answer, result, wait } = operation;
    if (token !== key?.token || !(answer?.Data || result || wait)) return operation;
    return {
      ...operation,
      answer: answer && { ...answer, Data: undefined },
      result: result && { ...result, data: {} },
      wait: wait && { ...wait, state: undefined },
      confidential: seal({ answered: answer?.Data, gathered: result?.data, state: wait?.state }, key.secret),
    };
  };
  return { ...record, operations: record.operations.map(conceal) };
}

export function revealed(record: ResourceRecord, key: RequestKey | undefined): ResourceRecord {
  const reveal = (operation: Operation): Operation => {
    const { token, answer, result, wait, confidential } = operation;
    if (token !== key?.token || !confidential) return operation;
    const { answered, gathered = {}, state } = unseal<Parts>(confidential, key.secret);
    return {
      ...operation,
      answer: answer && { ...answer, Data: answered },
      result: result && { ...result, data: gathered },
      wait: wait && { ...wait, state },
      confidential: undefined,
    };
  };
  return { ...record, operations: record.operations.map(reveal) };
}
