// The life of messages in one queue. Delays, visibility and retention follow the rehearsal's clock.

import { randomUUID } from 'node:crypto';
import { hold } from '../core/causes.ts';
import type { Parcel, World } from '../core/world.ts';

export interface Message extends Parcel {
  id: string;
  sentAt: number;
  receives: number;
  firstReceivedAt?: number;
  sequenceNumber?: string;
  /** The ARN of the queue that gave up on it. */
  source?: string;
  receipt?: string;
  state?: 'delayed' | 'visible' | 'in flight';
  cancelTimer?: () => void;
  releaseCause?: () => void;
}

export interface Queue {
  world: World;
  name: string;
  arn: string;
  url: string;
  attributes: Record<string, string>;
  tags: Map<string, string>;
  /** Oldest first. */
  messages: Set<Message>;
  /** Told when a message may have become available. */
  watchers: Set<() => void>;
  /** How many event source mappings read it. */
  consumers: number;
  /** For a FIFO queue: what was sent, by deduplication id. */
  sent: Map<string, Message>;
  redrive(): { target: Queue; maxReceives: number } | undefined;
}

export const isFifo = (queue: Queue): boolean => queue.name.endsWith('.fifo');

/** After the caller's own work, so that the messages of one batch arrive together. */
function wake(queue: Queue): void {
  const tell = (): void => {
    for (const watcher of [...queue.watchers]) watcher();
  };
  if (queue.watchers.size > 0) queue.world.clock.busy(Promise.resolve().then(tell));
}

/** A message keeps its cause alive only while a function is due to get it, and not in a queue that nobody reads. */
function holdCause(queue: Queue, message: Message): void {
  const release = message.releaseCause;
  message.releaseCause = queue.consumers > 0 ? hold(message.cause) : undefined;
  release?.();
}

export function hide(queue: Queue, message: Message, ms: number, state: Message['state'] = 'in flight'): void {
  const show = (): void => {
    message.state = 'visible';
    wake(queue);
  };
  message.cancelTimer?.();
  message.state = state;
  if (ms > 0) message.cancelTimer = queue.world.clock.after(ms, show);
  else show();
}

export function add(queue: Queue, original: Message, delayMs: number): void {
  const message = { ...original, cancelTimer: undefined, releaseCause: undefined, receipt: undefined };
  queue.messages.add(message);
  holdCause(queue, message);
  hide(queue, message, delayMs, 'delayed');
}

export function remove(queue: Queue, message: Message): void {
  queue.messages.delete(message);
  message.cancelTimer?.();
  message.releaseCause?.();
  if (isFifo(queue)) wake(queue);
}

export function purge(queue: Queue): void {
  for (const message of queue.messages) remove(queue, message);
}

function* retained(queue: Queue): Generator<Message> {
  const oldest = queue.world.clock.now() - Number(queue.attributes.MessageRetentionPeriod) * 1000;
  for (const message of queue.messages) {
    if (message.sentAt < oldest) remove(queue, message);
    else yield message;
  }
}

export function count(queue: Queue, state: Message['state']): number {
  let total = 0;
  for (const message of retained(queue)) if (message.state === state) total++;
  return total;
}

export const countVisible = (queue: Queue): number => count(queue, 'visible');

export function receive(queue: Queue, limit: number, seconds = Number(queue.attributes.VisibilityTimeout)): Message[] {
  const redrive = queue.redrive();
  const blockedGroups = new Set<string | undefined>();
  const received: Message[] = [];
  for (const message of retained(queue)) {
    if (received.length === limit) break;
    if (message.state !== 'visible' || blockedGroups.has(message.groupId)) {
      if (isFifo(queue)) blockedGroups.add(message.groupId);
    } else if (redrive && message.receives >= redrive.maxReceives) {
      add(redrive.target, { ...message, source: queue.arn }, 0);
      remove(queue, message);
    } else {
      message.receives++;
      message.firstReceivedAt ??= queue.world.clock.now();
      message.receipt = `receipt-${randomUUID()}`;
      hide(queue, message, seconds * 1000);
      received.push(message);
    }
  }
  return received;
}

/** Registers an event source mapping. Returns a function that undoes it. */
export function consume(queue: Queue, watcher: () => void): () => void {
  const change = (by: number): void => {
    queue.consumers += by;
    for (const message of queue.messages) holdCause(queue, message);
  };
  queue.watchers.add(watcher);
  change(1);
  return () => {
    if (queue.watchers.delete(watcher)) change(-1);
  };
}
