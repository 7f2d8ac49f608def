// One invocation's access to a record. A lease in the record keeps other invocations from working on the same logical
// id at the same time. It is renewed in the background, so it expires within seconds of a crash.

import { type Log, messageOf } from '../../aws/index.ts';
import { sleep } from '../deadline.ts';
import { checkIdempotency, type IdempotencyResult, type IncomingRequest } from './arrival.ts';
import { randomId } from './crypto.ts';
import type { Ledger } from './ledger.ts';
import { createEmptyRecord, type Lease, type RequestRecord, type ResourceRecord } from './record.ts';

const LEASE_MS = 6000;
const RENEWAL_INTERVAL_MS = 1500;
const FIRST_WAIT_MS = 50;
const MAX_WAIT_MS = 1000;

type Edit<Result = unknown> = (record: ResourceRecord, lease: Lease) => Result;

export class LeasedRecord {
  readonly ledger: Ledger;
  readonly incoming: IncomingRequest;
  readonly leaseId: string;
  /** As last read or written. */
  record: ResourceRecord = createEmptyRecord();
  /** The entry of the request that this invocation works on, as last read or written. */
  requestRecord: RequestRecord;
  /** The invocation has called `release`. A change after that takes the lease again, and must release it itself. */
  wasReleased = false;

  readonly #log: Log;
  readonly #superseded = new AbortController();
  #isHeld = false;
  #renewalTimer: NodeJS.Timeout | undefined;
  #lastWrite: Promise<unknown> = Promise.resolve();
  #deferredEdits: Edit[] = [];
  #changeCount = 0;

  constructor(ledger: Ledger, incoming: IncomingRequest, invocationId: string, log: Log) {
    this.ledger = ledger;
    this.incoming = incoming;
    this.leaseId = `${invocationId}/${ledger.isShared ? randomId() : 'private'}`;
    this.requestRecord = incoming.asNew;
    this.#log = log;
  }

  /** Aborted once the record shows that CloudFormation has stopped waiting for this request. */
  get supersededSignal(): AbortSignal {
    return this.#superseded.signal;
  }

  /** Takes the lease if the request is to run. While other invocations are in the way, tries again until the deadline. */
  async acquire(leaseWaitDeadline: number): Promise<IdempotencyResult> {
    const firstExpiries = new Map<string, number>();
    const renewed = new Set<string>();
    for (let waitMs = FIRST_WAIT_MS; ; waitMs = Math.min(2 * waitMs, MAX_WAIT_MS)) {
      const result = await this.#write((record) => {
        const now = Date.now();
        return checkIdempotency(record, this.incoming, { id: this.leaseId, now, expiresAt: now + LEASE_MS, renewed });
      });
      this.requestRecord = result.requestRecord;
      this.#observe(this.record);
      if (result.action === 'run') this.#keepRenewing();
      if (result.action !== 'wait' || Date.now() + waitMs >= leaseWaitDeadline) return result;

      // With no time left to see a renewal, assume one: going on is better than failing the request.
      const isOutOfTime = Date.now() + 4 * waitMs >= leaseWaitDeadline;
      for (const { id, expiresAt } of result.blockers) {
        if (!firstExpiries.has(id)) firstExpiries.set(id, expiresAt);
        if (isOutOfTime || firstExpiries.get(id) !== expiresAt) renewed.add(id);
      }
      await sleep(waitMs);
    }
  }

  /** Changes the record, and takes or renews the lease. */
  change<Result>(edit: Edit<Result>): Promise<Result> {
    this.#changeCount++;
    this.#keepRenewing();
    return this.#write((record) => edit(record, this.#renew(record)));
  }

  /**
   * Saves a call to S3 by making the change part of the next write, at the latest the lease's next renewal. Use it only
   * where a crash just before the change is handled anyway.
   */
  changeWithNextWrite(edit: Edit): void {
    this.#changeCount++;
    this.#keepRenewing();
    this.#deferredEdits.push(edit);
    edit(this.record, this.#renew(this.record));
  }

  async refresh(): Promise<void> {
    await this.#write(() => {});
  }

  /** Gives the lease up, and makes a last change in the same write. */
  async release(edit?: (record: ResourceRecord) => void): Promise<void> {
    this.wasReleased = true;
    if (!this.#isHeld) return;
    this.#stopRenewing();
    await this.#write((record) => {
      this.#removeLease(record);
      edit?.(record);
    });
  }

  /** As `change`, and gives the lease up in the same write unless the changed record shows that it is still needed. */
  changeAndRelease<Result>(edit: Edit<Result>, isNeeded: (record: ResourceRecord) => boolean): Promise<Result> {
    const changed = this.change((record, lease) => {
      const result = edit(record, lease);
      if (!isNeeded(record)) this.#removeLease(record);
      return result;
    });
    const changeCount = this.#changeCount;
    const written = changed.then((result) => {
      // A hook that ran past its deadline may have made a change during the write, and so taken the lease again.
      if (changeCount === this.#changeCount && !isNeeded(this.record)) this.#stopRenewing();
      return result;
    });
    // A renewal that is waiting for its turn must see that the lease has been given up.
    this.#lastWrite = written.catch(() => {});
    return written;
  }

  /** Writes run one at a time, or a renewal would conflict with this invocation's own work. */
  #write<Result>(edit: (record: ResourceRecord) => Result): Promise<Result> {
    const written = this.#lastWrite.then(async () => {
      const deferred = [...this.#deferredEdits];
      const { result, record } = await this.ledger.change((record) => {
        for (const earlierEdit of deferred) earlierEdit(record, this.#renew(record));
        return { result: edit(record), record };
      });
      this.#deferredEdits.splice(0, deferred.length);
      for (const laterEdit of this.#deferredEdits) laterEdit(record, this.#renew(record));
      this.#observe(record);
      return result;
    });
    this.#lastWrite = written.catch(() => {});
    return written;
  }

  #observe(record: ResourceRecord): void {
    this.record = record;
    this.requestRecord = record.requests.find(({ id }) => id === this.requestRecord.id) ?? this.requestRecord;
    if (this.requestRecord.superseded) this.#superseded.abort();
  }

  #renew(record: ResourceRecord): Lease {
    let lease = record.leases.find(({ id }) => id === this.leaseId);
    if (!lease) {
      lease = { id: this.leaseId, requestRecordId: this.requestRecord.id, expiresAt: 0 };
      record.leases.push(lease);
    }
    // A lease that was renewed a moment ago is left alone, so that an edit which changes nothing writes nothing.
    const expiresAt = Date.now() + LEASE_MS;
    if (lease.expiresAt < expiresAt - RENEWAL_INTERVAL_MS / 2) lease.expiresAt = expiresAt;
    return lease;
  }

  #removeLease(record: ResourceRecord): void {
    record.leases = record.leases.filter(({ id }) => id !== this.leaseId);
  }

  #stopRenewing(): void {
    this.#isHeld = false;
    clearTimeout(this.#renewalTimer);
    this.#renewalTimer = undefined;
  }

  #keepRenewing(): void {
    this.#isHeld = true;
    if (this.#renewalTimer || !this.ledger.isShared) return;
    this.#renewalTimer = setTimeout(async () => {
      await this.#write((record) => this.#isHeld && this.#renew(record)).catch((error) =>
        this.#log.warn('the lease was not renewed', { error: messageOf(error) }),
      );
      this.#renewalTimer = undefined;
      if (this.#isHeld) this.#keepRenewing();
    }, RENEWAL_INTERVAL_MS).unref();
  }
}
