type Fields = Record<string, unknown>;

/** All that one provider knows about one logical id of one stack. */
export interface ResourceRecord {
  /** The record has seen a Create, so an id that it lacks was never issued or is deleted already. */
  complete: boolean;
  things: Thing[];
  /** Oldest first. */
  operations: Operation[];
  leases: Lease[];
}

/** Something real that has a physical id. */
export interface Thing {
  id: string;
  type: string;
  /**
   * `making`: named, but not yet answered with SUCCESS. `live`: CloudFormation has been told of it.
   * `abandoned`: a replacement that CloudFormation turned back from, which others may use until the clean-up.
   * `stray`: nothing refers to it, and no Delete will name it. `deleting`: its removal has begun.
   */
  state: 'making' | 'live' | 'abandoned' | 'stray' | 'deleting';
  /** The operation that made it. Absent when it is older than the record. */
  madeBy?: string;
  adopted?: boolean;
  /** The id that it was made to replace, until a request shows that CloudFormation took it. */
  replaces?: string;
  /** As applied: prepared, with secret references unresolved. */
  props: Fields;
  /** Of the request's properties that gave `props`. */
  digest: string;
  /** The digest before the last update: a rollback returns to it. */
  earlierDigest?: string;
  /** `props` are a request's old properties, which may never have been applied. */
  assumed?: boolean;
  /** An update began and did not succeed. */
  dirty?: boolean;
  data?: Fields;
}

/** One request, however often it is delivered. */
export interface Operation {
  id: string;
  /** The request's token. A retried deployment may repeat it. */
  token: string;
  kind: string;
  /** The physical id that the request named. */
  target?: string;
  type: string;
  digest: string;
  oldDigest: string;
  /** When its response URL was signed, if the URL says. */
  signedAt?: number;
  startedAt: number;
  /** By the digest of each response URL: the poll that is due next. The request itself is turn 0. */
  turns: Record<string, number>;
  /** The properties of a `create` whose result is not known. */
  creating?: Fields;
  /** A later request has taken its place. */
  superseded?: boolean;
  /** An invented id stood for a Create that has not arrived yet. */
  awaitsCreate?: boolean;
  /** Sealed for this request alone, as is `answer`. */
  wait?: string;
  answer?: string;
  failed?: boolean;
}

/** Held by a running invocation, which renews it. One that lapses shows a crash. */
export interface Lease {
  by: string;
  until: number;
  operation?: string;
  /** Its holder is deleting something, which nobody should make again just now. */
  removing?: boolean;
}

export function blankRecord(): ResourceRecord {
  return { complete: false, things: [], operations: [], leases: [] };
}
